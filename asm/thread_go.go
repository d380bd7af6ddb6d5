//go:build !(amd64 || arm64) || purego

package asm

import "unsafe"

// Pause tells the processor that the caller is spinning. Go has no way to say
// so: here it only costs a call.
//
//go:noinline
func Pause() {}

// G returns the runtime's record of the calling goroutine, or nil in a build
// without assembly.
func G() unsafe.Pointer { return nil }

// Goroutine returns a nonzero number that no other live goroutine has.
func Goroutine() uint64 { return GoroutineID() }
