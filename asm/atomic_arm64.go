//go:build !purego && !race

package asm

import "golang.org/x/sys/cpu"

// hasLSE tells compareAndSwap to use ARMv8.1's single instruction, which holds
// up under contention where an exclusive load and store do not.
var hasLSE = cpu.ARM64.HasATOMICS //nolint:unused // read by atomic_arm64.s
