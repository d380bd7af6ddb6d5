//go:build !(linux || windows || darwin || dragonfly || freebsd || netbsd || openbsd)

package numa

// readTotalMemory returns 0, for unknown.
func readTotalMemory() uint64 { return 0 }
