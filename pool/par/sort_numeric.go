package par

import (
	"cmp"

	"github.com/forkjoin/forkjoin/csrc"
	"github.com/forkjoin/forkjoin/pool/par/internal/cmpsort"
)

const (
	// minParallelNumbers is the shortest slice of numbers whose sort outlasts
	// waking a worker.
	minParallelNumbers = 1 << 15

	// minNumberLeaf is long enough to amortize a fork and its pivot's sample.
	minNumberLeaf = 1 << 12
)

// sortWide sorts numbers of 32 or 64 bits.
func sortWide[T csrc.Wide](xs []T) {
	if !trySortPresortedValues(xs) {
		quicksortNumbers(xs)
	}
}

// quicksortNumbers is a parallel quicksort over the kernels of csrc.
func quicksortNumbers[T csrc.Wide](xs []T) {
	if len(xs) < minParallelNumbers || getParallelism() == 1 {
		csrc.Sort(xs)
		return
	}
	q := &quicksorter[T]{
		choosePivot: chooseNumberPivot[T],
		partition:   partitionNumbers[T],
		sortLeaf:    csrc.Sort[T],
		sortInstead: csrc.Sort[T],
	}
	q.sort(xs, minNumberLeaf)
}

func partitionNumbers[T csrc.Wide](xs []T, pivot T, ties cmpsort.Ties) int {
	if ties == cmpsort.WithTies {
		return csrc.PartitionAtMost(xs, pivot)
	}
	return csrc.PartitionLess(xs, pivot)
}

// chooseNumberPivot returns the median of a sample of xs, and whether the sample
// has it more than once.
func chooseNumberPivot[T csrc.Wide](xs []T) (pivot T, isRepeated bool) {
	const sampleLen, mid = 127, 63
	var indices [sampleLen]int
	var sample [sampleLen]T
	cmpsort.SampleIndices(indices[:], len(xs))
	for i, index := range indices {
		sample[i] = xs[index]
	}
	csrc.Sort(sample[:])
	return sample[mid], !cmp.Less(sample[mid-1], sample[mid]) || !cmp.Less(sample[mid], sample[mid+1])
}
