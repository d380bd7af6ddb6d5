//go:build race

package csrc

import (
	"runtime"
	"unsafe"
)

// The race detector cannot see into C, so it is told what a kernel will touch.

func annotateRead[T Number](xs []T) unsafe.Pointer {
	runtime.RaceReadRange(getAddress(xs), len(xs)*sizeOf[T]())
	return getAddress(xs)
}

func annotateWrite[T Number](xs []T) unsafe.Pointer {
	runtime.RaceWriteRange(getAddress(xs), len(xs)*sizeOf[T]())
	return getAddress(xs)
}
