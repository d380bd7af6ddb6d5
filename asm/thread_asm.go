//go:build (amd64 || arm64) && !purego

package asm

import "unsafe"

// Pause tells the processor that the caller is spinning. It takes some tens of
// nanoseconds.
func Pause()

// G returns the runtime's record of the calling goroutine, or nil in a build
// without assembly. The runtime reuses these records, and never frees or moves one.
func G() unsafe.Pointer

// Goroutine returns a nonzero number that no other live goroutine has.
func Goroutine() uint64 { return uint64(uintptr(G())) }
