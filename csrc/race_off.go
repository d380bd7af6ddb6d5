//go:build !race

package csrc

import "unsafe"

// reading and writing return the address of xs for a kernel that does so.

func annotateRead[T Number](xs []T) unsafe.Pointer  { return getAddress(xs) }
func annotateWrite[T Number](xs []T) unsafe.Pointer { return getAddress(xs) }
