//go:build !(cgo && !purego && unix && (amd64 || arm64))

package csrc

import "unsafe"

const haveC = false

func best() Kernel { return Go }

// Without C, kernelFor returns no kernel to call these on.

const noC = "csrc: built without C kernels"

func (cKernel) sum(unsafe.Pointer, int, bool) int64                 { panic(noC) }
func (cKernel) dot(unsafe.Pointer, unsafe.Pointer, int, bool) int64 { panic(noC) }
func (cKernel) extreme(unsafe.Pointer, int, order, bool) int64      { panic(noC) }
func (cKernel) partition(unsafe.Pointer, int, order, int64) int     { panic(noC) }
func (cKernel) sort(unsafe.Pointer, int, order, int)                { panic(noC) }
