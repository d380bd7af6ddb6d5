package par

import (
	"math"
	"reflect"
	"strings"
	"unsafe"
)

// makeUninitialized is make([]E, n) for a caller that sets every element before it
// reads or returns any. make clears memory on one thread, which takes longer than
// a cheap loop does on several, and puts every page on that thread's node.
func makeUninitialized[E any](n int) []E {
	// An allocation of this size begins at a page, so it is aligned for any E.
	const minBytes = 64 << 10
	size := int(unsafe.Sizeof(*new(E)))
	if size == 0 || n <= minBytes/size || n > math.MaxInt/size || mayContainPointers(reflect.TypeFor[E]()) {
		return make([]E, n)
	}
	// A Builder is the standard library's way to allocate without clearing.
	var b strings.Builder
	b.Grow(n * size)
	b.WriteByte(0)
	return unsafe.Slice((*E)(unsafe.Pointer(unsafe.StringData(b.String()))), n)
}
