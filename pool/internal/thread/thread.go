// Package thread is what the scheduler asks of operating system threads.
package thread

import (
	"strings"
	"unicode"
)

// Title joins name and suffix into a name that the kernel accepts: at most 15
// bytes of printable text. It shortens name rather than suffix.
func Title(name, suffix string) string {
	const limit = 15
	name = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '_'
		}
		return r
	}, name)
	maxNameLength := max(0, limit-len(suffix))
	return strings.ToValidUTF8(name[:min(len(name), maxNameLength)], "") + suffix
}
