//go:build linux && (!amd64 || purego)

package asm

// CPU returns the kernel's number for the CPU that runs the caller, or -1 if
// the system won't say. An unpinned thread may have moved by the time it returns.
func CPU() int { return getcpu() }
