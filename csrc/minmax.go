package csrc

import "slices"

// minScan is the fewest elements that go to C.
const minScan = 96

// The kernels take whole rows. Leaving at least one element to Go spares a case.

// Min returns the least element of xs, as [slices.Min] does: a NaN if there is
// one, and -0 rather than +0. It panics if xs is empty.
func Min[T Number](xs []T) T {
	c, ok := kernelFor[T]()
	if !ok || len(xs) < minScan {
		return slices.Min(xs)
	}
	n, o := inRows[T](len(xs)-1), getOrder[T]()
	return min(getValue[T](c.extreme(annotateRead(xs), n, o, false), o), slices.Min(xs[n:]))
}

// Max returns the greatest element of xs, as [slices.Max] does: a NaN if there
// is one, and +0 rather than -0. It panics if xs is empty.
func Max[T Number](xs []T) T {
	c, ok := kernelFor[T]()
	if !ok || len(xs) < minScan {
		return slices.Max(xs)
	}
	n, o := inRows[T](len(xs)-1), getOrder[T]().nansLast()
	return max(getValue[T](c.extreme(annotateRead(xs), n, o, true), o), slices.Max(xs[n:]))
}
