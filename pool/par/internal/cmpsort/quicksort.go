package cmpsort

import (
	"math/bits"
	"math/rand/v2"
	"slices"
)

const (
	// maxQuicksortInsertionLen is the longest part that Quicksort sorts by insertion.
	maxQuicksortInsertionLen = 16

	// These are the shortest parts that repay a sample of nine, and ChoosePivot's.
	minNintherLen, minLargeSampleLen = 96, 4096
)

// Quicksort sorts xs in place. Its partitions do not branch on the results of cmp.
// If the input defeats its pivots, it allocates at most a copy of xs.
func Quicksort[E any](xs []E, cmp func(a, b E) int) {
	quicksort(xs, 2*bits.Len(uint(len(xs))), cmp)
}

func quicksort[E any](xs []E, depthLimit int, cmp func(a, b E) int) {
	for ; len(xs) > maxQuicksortInsertionLen; depthLimit-- {
		if depthLimit == 0 {
			SortStable(xs, nil, Balanced, cmp)
			return
		}
		if len(xs) >= minNintherLen && FuncOrder[E](cmp).CountAscending(xs) == len(xs) {
			return
		}
		pivot := estimateMedian(xs, cmp)
		boundary := Partition(xs, pivot, WithoutTies, cmp)
		if boundary == 0 { // The pivot is a minimum, so its equals belong in front.
			boundary = Partition(xs, pivot, WithTies, cmp)
		} else {
			quicksort(xs[:boundary], depthLimit-1, cmp)
		}
		xs = xs[boundary:]
	}
	insertionSort(xs, 1, cmp)
}

// estimateMedian returns the median of a sample that grows with xs.
func estimateMedian[E any](xs []E, cmp func(a, b E) int) E {
	if len(xs) >= minLargeSampleLen {
		pivot, _ := ChoosePivot(xs, cmp)
		return pivot
	}
	third := len(xs) / 3
	index := findMedian(xs, third/2, third, cmp)
	if len(xs) >= minNintherLen { // Unequal steps avoid aliasing with periodic input.
		first, last := findMedian(xs, third/8, third-third/16, cmp), findMedian(xs, third-third/8, third+third/32, cmp)
		index = findMedianOf(xs, first, index, last, cmp)
	}
	return xs[index]
}

// findMedian returns the index of the median of three elements, step apart.
func findMedian[E any](xs []E, first, step int, cmp func(a, b E) int) int {
	return findMedianOf(xs, first, first+step, first+2*step, cmp)
}

// findMedianOf returns the one of i, j and k that indexes the median element.
func findMedianOf[E any](xs []E, i, j, k int, cmp func(a, b E) int) int {
	ij, ik, jk := getSignMask(cmp(xs[i], xs[j])), getSignMask(cmp(xs[i], xs[k])), getSignMask(cmp(xs[j], xs[k]))
	return selectIndex(ij^ik, i, selectIndex(ij^jk, k, j))
}

// SampleIndices fills indices with one index from each equal part of [0, n), where
// n is at least len(indices). They are irregular, to avoid aliasing with periodic
// input, but depend only on n, so that a sort can be reproduced.
func SampleIndices(indices []int, n int) {
	var jitter rand.PCG
	jitter.Seed(uint64(n), 0)
	stride := n / len(indices)
	for i := range indices {
		offset, _ := bits.Mul64(jitter.Uint64(), uint64(stride))
		indices[i] = i*stride + int(offset)
	}
}

// ChoosePivot returns the median of a sample of xs, which has at least 31 elements,
// and reports whether the sample holds that value more than once.
func ChoosePivot[E any](xs []E, cmp func(a, b E) int) (pivot E, isRepeated bool) {
	const sampleLen, pivotRank = 31, 15
	var indices [sampleLen]int
	SampleIndices(indices[:], len(xs))
	slices.SortFunc(indices[:], func(i, j int) int { return cmp(xs[i], xs[j]) })
	pivot = xs[indices[pivotRank]]
	return pivot, cmp(xs[indices[pivotRank-1]], pivot) >= 0 || cmp(pivot, xs[indices[pivotRank+1]]) >= 0
}
