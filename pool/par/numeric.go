package par

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/forkjoin/forkjoin/csrc"
)

// Number is any integer or floating-point type.
type Number = csrc.Number

// On slices shorter than these csrc runs a plain loop, and calling it would show.
const (
	minKernelSum  = 256
	minKernelScan = 96
)

// getNumericBlockLength is the length of the blocks that a reduction hands to csrc:
// enough to amortize a cgo call. Changing it, or getMinParallelLength, changes how
// float sums round.
func getNumericBlockLength[T Number]() int { return 256 << 10 / int(unsafe.Sizeof(T(0))) }

// getMinParallelLength is the shortest slice to share. Less fits one core's cache
// and takes a few microseconds, about what it costs to involve another core.
func getMinParallelLength[T Number]() int { return 4 * getNumericBlockLength[T]() }

// Sum returns the sum of xs. Integers wrap around. Floats are added in an order
// fixed by len(xs), which is not left to right, so the result may round
// differently from a plain loop's. Its bits are the same on every machine and
// for any number of workers.
func Sum[T Number](xs []T) T {
	if len(xs) < minKernelSum {
		var sum T
		for _, x := range xs {
			sum += x
		}
		if sum == sum { // csrc chooses among NaNs
			return sum
		}
	}
	if len(xs) < getMinParallelLength[T]() {
		return csrc.Sum(xs)
	}
	return reduceNumbers(xs, func(lo, hi int) T { return csrc.Sum(xs[lo:hi]) }, addNumbers)
}

// Dot returns the sum of xs[i]*ys[i], each product rounded and then added as by
// [Sum]. It panics if the lengths differ.
func Dot[T Number](xs, ys []T) T {
	if len(xs) != len(ys) {
		panic(fmt.Sprintf("par.Dot: lengths %d and %d must be equal", len(xs), len(ys)))
	}
	if len(xs) < minKernelSum {
		var sum T
		for i, x := range xs {
			sum += T(x * ys[i]) //nolint:unconvert // converting forbids a fused multiply-add
		}
		if sum == sum {
			return sum
		}
	}
	if len(xs) < getMinParallelLength[T]() {
		return csrc.Dot(xs, ys)
	}
	return reduceNumbers(xs, func(lo, hi int) T { return csrc.Dot(xs[lo:hi], ys[lo:hi]) }, addNumbers)
}

// Min returns the least element of xs, as [slices.Min] does: a NaN if there is
// one, and -0 rather than +0. It panics if xs is empty.
func Min[T Number](xs []T) T {
	if len(xs) == 0 {
		panic("par.Min: empty slice")
	}
	if len(xs) < minKernelScan {
		return slices.Min(xs)
	}
	if len(xs) < getMinParallelLength[T]() {
		return csrc.Min(xs)
	}
	return reduceNumbers(xs, func(lo, hi int) T { return csrc.Min(xs[lo:hi]) }, func(a, b T) T { return min(a, b) })
}

// Max returns the greatest element of xs, as [slices.Max] does: a NaN if there
// is one, and +0 rather than -0. It panics if xs is empty.
func Max[T Number](xs []T) T {
	if len(xs) == 0 {
		panic("par.Max: empty slice")
	}
	if len(xs) < minKernelScan {
		return slices.Max(xs)
	}
	if len(xs) < getMinParallelLength[T]() {
		return csrc.Max(xs)
	}
	return reduceNumbers(xs, func(lo, hi int) T { return csrc.Max(xs[lo:hi]) }, func(a, b T) T { return max(a, b) })
}

// addNumbers is a + b, but with the same NaN on every machine.
func addNumbers[T Number](a, b T) T { return csrc.Sum([]T{a, b}) }

// reduceNumbers runs leaf on whole blocks of xs, each on the node that holds it.
func reduceNumbers[T Number](xs []T, leaf func(lo, hi int) T, merge func(a, b T) T) T {
	return Reduce(len(xs), leaf, merge, Grain(getNumericBlockLength[T]()), Near(xs))
}
