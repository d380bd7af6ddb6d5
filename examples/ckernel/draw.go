//go:build cgo && !purego

package main

// #include "mandelbrot.h"
import "C"

import (
	"image"
	"runtime"
	"unsafe"

	"github.com/forkjoin/forkjoin/pool/par"
)

// draw renders the set on the pool's workers. Rows through its middle cost far
// more than the rest, and the loop balances them.
func draw(size int) (*image.Gray, error) {
	img := image.NewGray(image.Rect(0, 0, size, size))

	// C may read a Go pointer out of a struct only while it is pinned.
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&img.Pix[0])

	canvas := C.canvas{pixels: (*C.uint8_t)(&img.Pix[0]), size: C.size_t(size)}
	par.RangeC(size, C.draw_rows, unsafe.Pointer(&canvas))
	return img, nil
}
