//go:build darwin || dragonfly || freebsd || netbsd || openbsd

package numa

import "golang.org/x/sys/unix"

// readTotalMemory returns the bytes of physical memory, or 0 if they are unknown.
func readTotalMemory() uint64 {
	for _, name := range []string{"hw.memsize", "hw.physmem64", "hw.physmem"} {
		if size, err := unix.SysctlUint64(name); err == nil {
			return size
		}
	}
	return 0
}
