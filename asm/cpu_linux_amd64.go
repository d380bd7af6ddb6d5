//go:build !purego

package asm

import "sync"

// useRDPID is lazy because CPUID traps to the hypervisor in a virtual machine.
var useRDPID = sync.OnceValue(hasRDPID)

func hasRDPID() bool

func rdpid() uint64

// CPU returns the kernel's number for the CPU that runs the caller, or -1 if
// the system won't say. An unpinned thread may have moved by the time it returns.
func CPU() int {
	if useRDPID() {
		return int(rdpid() & 0xfff) // Linux keeps node<<12 | cpu there
	}
	return getcpu()
}
