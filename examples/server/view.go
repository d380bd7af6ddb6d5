package main

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"math"

	"github.com/forkjoin/forkjoin/pool/par"
)

// A view is a square of the complex plane, and how finely to draw it.
type view struct {
	x, y, width      float64
	size, iterations int
}

// stepsPerChunk is about 100 µs of work. Between chunks a worker notices a
// deadline, and lets the rest of the process run.
const stepsPerChunk = 1 << 15

// render returns v as a PNG, or else the reason why ctx ended.
func (v view) render(ctx context.Context) ([]byte, error) {
	img := image.NewGray(image.Rect(0, 0, v.size, v.size))
	piece := max(1, stepsPerChunk/v.iterations)
	err := par.ForErr(ctx, (len(img.Pix)+piece-1)/piece, func(_ context.Context, n int) error {
		for i := n * piece; i < min((n+1)*piece, len(img.Pix)); i++ {
			img.Pix[i] = v.shade(i%v.size, i/v.size)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, img)
	return out.Bytes(), err
}

// shade returns black for a pixel in the set, and else a grey that is lighter
// the longer its orbit takes to escape.
func (v view) shade(column, row int) uint8 {
	offset := func(i int) float64 { return ((float64(i)+0.5)/float64(v.size) - 0.5) * v.width }
	c := complex(v.x+offset(column), v.y-offset(row))
	var z complex128
	for n := range v.iterations {
		if z = z*z + c; real(z)*real(z)+imag(z)*imag(z) > 4 {
			return uint8(32 + 223*math.Sqrt(float64(n)/float64(v.iterations)))
		}
	}
	return 0
}
