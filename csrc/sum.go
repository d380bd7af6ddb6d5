package csrc

import (
	"fmt"
	"math"
)

// Rounding makes a float sum depend on the order of its additions, so every
// kernel keeps to one order. Fewer than minRows elements are added left to
// right. More are cut into rows of rowBytes: each column is added top to
// bottom, foldColumns adds up the columns, and the elements after the last
// whole row follow left to right. Changing either constant changes results.
const (
	rowBytes   = 128
	maxColumns = rowBytes / 4
	minRows    = 256 // in elements; about where rows start to pay on every kernel
)

func columns[T Number]() int { return min(rowBytes/sizeOf[T](), maxColumns) }

// inRows returns how many of n elements make up whole rows.
func inRows[T Number](n int) int { return n &^ (columns[T]() - 1) }

// Sum returns the sum of xs. Integers wrap around. Floats are added in an order
// fixed by len(xs), which is not left to right, so the result may round
// differently from a plain loop's. Its bits are the same on every machine.
func Sum[T Number](xs []T) T {
	var sum T
	if len(xs) >= minRows {
		n := inRows[T](len(xs))
		sum, xs = sumRows(xs[:n]), xs[n:]
	}
	for _, x := range xs {
		sum += x
	}
	return canonicalizeNaN(sum)
}

// Dot returns the sum of xs[i]*ys[i], each product rounded and then added as by
// [Sum]. It panics if the lengths differ.
func Dot[T Number](xs, ys []T) T {
	if len(xs) != len(ys) {
		panic(fmt.Sprintf("csrc.Dot: lengths %d and %d must be equal", len(xs), len(ys)))
	}
	var sum T
	if len(xs) >= minRows {
		n := inRows[T](len(xs))
		sum, xs, ys = dotRows(xs[:n], ys[:n]), xs[n:], ys[n:]
	}
	for i, x := range xs {
		sum += multiplyRounded(x, ys[i])
	}
	return canonicalizeNaN(sum)
}

func multiplyRounded[T Number](x, y T) T {
	return T(x * y) //nolint:unconvert // converting forbids a fused multiply-add
}

// canonicalizeNaN makes all NaNs one. Which NaN an addition yields depends on the
// processor, and on the order in which the compiler wrote the operands.
func canonicalizeNaN[T Number](x T) T {
	if x != x {
		return T(math.NaN())
	}
	return x
}

func sumRows[T Number](xs []T) T {
	if c, ok := kernelFor[T](); ok {
		return fromBits[T](c.sum(annotateRead(xs), len(xs), isFloat[T]()))
	}
	if !isFloat[T]() { // Any order will do, and registers beat columns in memory.
		var sum T
		for ; len(xs) >= 8; xs = xs[8:] {
			sum += (xs[0] + xs[1] + xs[2] + xs[3]) + (xs[4] + xs[5] + xs[6] + xs[7])
		}
		return sum
	}
	var sums [maxColumns]T
	for i := 0; i < len(xs); i += 8 {
		s, x := (*[8]T)(sums[i&(columns[T]()-8):]), (*[8]T)(xs[i:i+8])
		s[0] += x[0]
		s[1] += x[1]
		s[2] += x[2]
		s[3] += x[3]
		s[4] += x[4]
		s[5] += x[5]
		s[6] += x[6]
		s[7] += x[7]
	}
	return foldColumns(&sums)
}

func dotRows[T Number](xs, ys []T) T {
	if c, ok := kernelFor[T](); ok {
		return fromBits[T](c.dot(annotateRead(xs), annotateRead(ys), len(xs), isFloat[T]()))
	}
	var sums [maxColumns]T
	for i := 0; i < len(xs); i += 8 {
		s, x, y := (*[8]T)(sums[i&(columns[T]()-8):]), (*[8]T)(xs[i:i+8]), (*[8]T)(ys[i:i+8])
		s[0] += multiplyRounded(x[0], y[0])
		s[1] += multiplyRounded(x[1], y[1])
		s[2] += multiplyRounded(x[2], y[2])
		s[3] += multiplyRounded(x[3], y[3])
		s[4] += multiplyRounded(x[4], y[4])
		s[5] += multiplyRounded(x[5], y[5])
		s[6] += multiplyRounded(x[6], y[6])
		s[7] += multiplyRounded(x[7], y[7])
	}
	return foldColumns(&sums)
}

// foldColumns adds the upper half of the columns to the lower until one is left.
func foldColumns[T Number](sums *[maxColumns]T) T {
	for half := columns[T]() / 2; half > 0; half /= 2 {
		for c := range half {
			sums[c] += sums[c+half]
		}
	}
	return sums[0]
}
