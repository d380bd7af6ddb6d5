package numa

import "golang.org/x/sys/unix"

// readTotalMemory returns the bytes of physical memory, or 0 if they are unknown.
func readTotalMemory() uint64 {
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return 0
	}
	return uint64(info.Totalram) * uint64(info.Unit) //nolint:unconvert // Totalram is a uint32 on 32-bit systems
}
