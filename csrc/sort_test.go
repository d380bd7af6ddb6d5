package csrc

import (
	"cmp"
	"slices"
	"testing"
)

func checkSort[T Wide](t *testing.T, xs []T, sort func([]T)) {
	before := computeFingerprint(xs)
	sort(xs)
	if !slices.IsSorted(xs) {
		t.Error("not sorted")
	}
	if computeFingerprint(xs) != before {
		t.Error("not a permutation of the input")
	}
}

func checkPartition[T Wide](t *testing.T, xs []T, pivot T) {
	before := computeFingerprint(xs)
	for above, partition := range []func([]T, T) int{PartitionLess[T], PartitionAtMost[T]} {
		slices.Reverse(xs[len(xs)/3:])
		n := partition(xs, pivot)
		for i, x := range xs {
			if front := cmp.Compare(x, pivot) < above; front != (i < n) {
				t.Errorf("pivot %v, equal ones first %t: split at %d, with %v at %d", pivot, above == 1, n, x, i)
				return
			}
		}
	}
	if computeFingerprint(xs) != before {
		t.Error("not a permutation of the input")
	}
}

func checkOrdering[T Wide](t *testing.T) {
	special, turn := getSpecialValues[T](), 0
	forEachInput(t, func(xs []T) {
		input := slices.Clone(xs)
		turn++
		pivot := special[turn/3%len(special)]
		if turn%5 < 2 && len(xs) > 0 {
			pivot = xs[turn%len(xs)]
		}
		checkPartition(t, xs, pivot)

		copy(xs, input)
		checkSort(t, xs, Sort)
		if turn%4 == 0 { // past the shortcuts, and as if the sampled pivots had been bad
			copy(xs, input)
			checkSort(t, xs, func(xs []T) { sortWithDepth(xs, turn/4%5) })
		}
	})
}

func TestSortAndPartition(t *testing.T) {
	forEachKernel(t, func(t *testing.T) {
		checkOrdering[int32](t)
		checkOrdering[uint32](t)
		checkOrdering[celsius](t)
		checkOrdering[int64](t)
		checkOrdering[uintptr](t)
		checkOrdering[float64](t)
	})
}

func TestSortEqualsSlicesSort(t *testing.T) {
	for _, s := range getShapes[float64]() {
		input := s.fillSlice(make([]float64, 50_000))
		expected := slices.Sorted(slices.Values(input))
		forEachKernel(t, func(t *testing.T) {
			actual := slices.Clone(input)
			if Sort(actual); slices.Compare(actual, expected) != 0 {
				t.Errorf("%s input: results differ", s.name)
			}
		})
	}
}
