// Package cmpsort holds the serial steps of the parallel comparison sorts.
//
// A comparator's result is only ever tested for being negative. No function
// loses or repeats an element, whatever the comparator returns and also when it
// panics.
package cmpsort

import (
	"cmp"
	"reflect"
	"slices"
)

// An Order compares elements. CountAscending is a method so that each kind of
// order can scan a run with the fewest calls.
type Order[E any] interface {
	IsLess(a, b E) bool

	// CountAscending returns the length of the longest sorted prefix of xs.
	CountAscending(xs []E) int

	// ExtendRun is CountAscending, given that xs[:runLen] is sorted and not empty.
	// It may first move elements by a few indices, stably, to lengthen the run.
	ExtendRun(xs []E, runLen int) int
}

// FuncOrder is the order of a three-way comparator.
type FuncOrder[E any] func(a, b E) int

func (compare FuncOrder[E]) IsLess(a, b E) bool { return compare(a, b) < 0 }

func (compare FuncOrder[E]) CountAscending(xs []E) int {
	for i := 1; i < len(xs); i++ {
		if compare(xs[i], xs[i-1]) < 0 {
			return i
		}
	}
	return len(xs)
}

func (compare FuncOrder[E]) ExtendRun(xs []E, runLen int) int { return extendRun(xs, runLen, compare) }

// NaturalOrder is the order of [cmp.Less].
type NaturalOrder[E cmp.Ordered] struct{}

func (NaturalOrder[E]) IsLess(a, b E) bool { return cmp.Less(a, b) }

func (NaturalOrder[E]) CountAscending(xs []E) int {
	// The unrolled loop also stops at a NaN, and leaves the rest to the exact one.
	i := 1
	for ; i+4 <= len(xs); i += 4 {
		group := (*[5]E)(xs[i-1 : i+4])
		isAscending := group[0] <= group[1] && group[1] <= group[2] && group[2] <= group[3] && group[3] <= group[4]
		if !isAscending {
			break
		}
	}
	for ; i < len(xs); i++ {
		if cmp.Less(xs[i], xs[i-1]) {
			return i
		}
	}
	return len(xs)
}

// ExtendRun moves nothing, as sorts without a comparator are faster than insertion.
func (order NaturalOrder[E]) ExtendRun(xs []E, runLen int) int {
	return runLen - 1 + order.CountAscending(xs[runLen-1:])
}

// KeyOrder is the natural order of the elements' keys.
type KeyOrder[E any, K cmp.Ordered] func(E) K

func (key KeyOrder[E, K]) IsLess(a, b E) bool { return cmp.Less(key(a), key(b)) }

func (key KeyOrder[E, K]) CountAscending(xs []E) int {
	var previous K
	for i := range xs {
		current := key(xs[i])
		if i > 0 && cmp.Less(current, previous) {
			return i
		}
		previous = current
	}
	return len(xs)
}

// ExtendRun moves nothing if the keys are numbers, as [NaturalOrder.ExtendRun].
func (key KeyOrder[E, K]) ExtendRun(xs []E, runLen int) int {
	runLen += key.CountAscending(xs[runLen-1:]) - 1
	if reflect.TypeFor[K]().Kind() != reflect.String {
		return runLen
	}
	return extendRun(xs, runLen, key.MakeComparator())
}

// MakeComparator returns a comparator that is negative where IsLess is true.
func (key KeyOrder[E, K]) MakeComparator() func(a, b E) int {
	return func(a, b E) int {
		if cmp.Less(key(a), key(b)) {
			return -1
		}
		return 0
	}
}

// CountDescending returns the length of the longest prefix of xs in which each
// element is less than the one before. Reversing that keeps a sort stable.
func CountDescending[E any](xs []E, order Order[E]) int {
	for i := 1; i < len(xs); i++ {
		if !order.IsLess(xs[i], xs[i-1]) {
			return i
		}
	}
	return len(xs)
}

// A Direction is the overall trend of a slice.
type Direction int

const (
	Unordered Direction = iota
	Ascending
	Descending
)

// SampleDirection guesses the trend of xs, which is not empty, from evenly spaced
// elements. It mistakes about one random slice in 2,000 for an ordered one.
func SampleDirection[E any](xs []E, order Order[E]) Direction {
	const pairCount, maxExceptions = 12, 2
	stride := (len(xs) - 1) / pairCount
	ascentCount, descentCount := 0, 0
	for i := range pairCount {
		a, b := &xs[i*stride], &xs[(i+1)*stride]
		if order.IsLess(*a, *b) {
			ascentCount++
		} else if order.IsLess(*b, *a) {
			descentCount++
		}
		if min(ascentCount, descentCount) > maxExceptions {
			return Unordered
		}
	}
	if descentCount > ascentCount {
		return Descending
	}
	return Ascending
}

// HasFewValues guesses whether xs, which has at least 24 elements, holds at most
// about maxValueCount distinct values. A quicksort finishes those in a few passes.
func HasFewValues[E comparable](xs []E, maxValueCount int) bool {
	const sampleLen = 24
	values := make([]E, 0, sampleLen)
	for i := range sampleLen {
		if x := xs[i*(len(xs)/sampleLen)]; !slices.Contains(values, x) {
			if len(values) == maxValueCount {
				return false
			}
			values = append(values, x)
		}
	}
	return true
}
