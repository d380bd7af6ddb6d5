package par

import (
	"slices"

	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
	"github.com/forkjoin/forkjoin/pool/par/internal/cmpsort"
)

const (
	// minParallelSort is the shortest input for which a comparison sort is
	// worth waking a worker.
	minParallelSort = 4096

	// minComparisonLeaf is long enough to amortize a fork and its pivot's sample.
	minComparisonLeaf = 1024
)

// SortFunc sorts xs in ascending order as determined by cmp, as
// [slices.SortFunc] does. It is not stable: the order of equal elements may
// depend on the number of workers. It takes O(n log n) time and works in place,
// with two exceptions. Nearly sorted input takes linear time, and extra memory of
// under a tenth of its size. Input that defeats the pivots takes at most a copy.
//
// Several goroutines call cmp at once, each as part of a task. Only whether its
// result is negative is tested. If cmp is not a strict weak ordering, xs ends in
// some other order. If cmp panics, SortFunc panics with a [*pool.PanicError].
// Either way xs keeps all of its elements.
func SortFunc[S ~[]E, E any](xs S, cmp func(a, b E) int) {
	if cmp == nil {
		panic("par.SortFunc: nil comparison function")
	}
	mustRunTask(func(taskapi.Worker) error {
		if len(xs) < minParallelSort {
			slices.SortFunc(xs, cmp)
		} else if !trySortPresorted(xs, cmpsort.FuncOrder[E](cmp), unstableSort) {
			newComparisonSorter(cmp).sort(xs, minComparisonLeaf)
		}
		return nil
	})
}

func newComparisonSorter[E any](cmp func(a, b E) int) *quicksorter[E] {
	return &quicksorter[E]{
		choosePivot: func(xs []E) (E, bool) { return cmpsort.ChoosePivot(xs, cmp) },
		partition:   func(xs []E, pivot E, ties cmpsort.Ties) int { return cmpsort.Partition(xs, pivot, ties, cmp) },
		sortLeaf:    func(xs []E) { cmpsort.Quicksort(xs, cmp) },
		sortInstead: func(xs []E) { mergeSort(xs, cmpsort.Balanced, cmp) },
	}
}
