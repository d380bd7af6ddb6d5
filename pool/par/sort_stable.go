package par

import (
	"slices"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
	"github.com/forkjoin/forkjoin/pool/par/internal/cmpsort"
)

const (
	minMergeSortLen   = 128  // the shortest input that repays a buffer, whatever its order
	minMergeSortBlock = 1024 // the shortest block that a worker sorts alone
	maxSerialMerge    = 4096 // the longest merge that is not split
)

// SortStableFunc sorts xs in ascending order as determined by cmp and keeps
// equal elements in their original order, as [slices.SortStableFunc] does. It
// takes O(n log n) time and allocates at most a copy of xs, or a few KiB. To order
// by a key, [SortByKey] is several times as fast. The result is always the same,
// but the calls of cmp that lead to it may differ from run to run.
//
// It calls cmp as [SortFunc] does, with the same guarantees if cmp panics or is
// not a strict weak ordering.
func SortStableFunc[S ~[]E, E any](xs S, cmp func(a, b E) int) {
	if cmp == nil {
		panic("par.SortStableFunc: nil comparison function")
	}
	mustRunTask(func(taskapi.Worker) error { sortStable(xs, cmp); return nil })
}

func sortStable[E any](xs []E, cmp func(a, b E) int) {
	if len(xs) < minMergeSortLen {
		slices.SortStableFunc(xs, cmp)
	} else if !trySortPresorted(xs, cmpsort.FuncOrder[E](cmp), stableSort) {
		sortByMerging(xs, cmp)
	}
}

// sortByMerging is a merge sort with the strategy and the workers that suit it.
func sortByMerging[E any](xs []E, cmp func(a, b E) int) {
	if len(xs) < minParallelSort {
		cmpsort.SortStable(xs, nil, cmpsort.Skewed, cmp)
	} else {
		mergeSort(xs, cmpsort.ChooseStrategy(xs, cmp), cmp)
	}
}

// mergeSort sorts the blocks of xs, then merges them, all in parallel.
func mergeSort[E any](xs []E, strategy cmpsort.Strategy, cmp func(a, b E) int) {
	buffer := makeUninitialized[E](len(xs))
	m := &mergeSorter[E]{arrays: [2][]E{xs, buffer}, blocks: splitSortBlocks(xs, minMergeSortBlock), strategy: strategy, cmp: cmp}
	m.combine, m.merge = m.combineBlocks, m.mergeRuns
	m.blocks.forEach(func(_, lo, hi int) { cmpsort.SortStable(xs[lo:hi], buffer[lo:hi], strategy, cmp) })
	runTask(func(w *pool.Worker) { m.combine(w, combineJob{0, 0, m.blocks.count}) })
}

// A mergeSorter's jobs are not generic, so that their forks are compiled once for
// all elements.
type mergeSorter[E any] struct {
	arrays   [2][]E // the input and the buffer, which swap roles at each level
	blocks   sortBlocks[E]
	strategy cmpsort.Strategy
	cmp      func(a, b E) int

	combine func(*pool.Worker, combineJob) // combineBlocks, made once
	merge   func(*pool.Worker, mergeJob)   // mergeRuns, made once
}

// A combineJob merges the sorted blocks [first, end) into one run in arrays[dstArray].
type combineJob struct{ dstArray, first, end int }

// A mergeJob merges two runs of the other array into arrays[dstArray], from dstStart on.
type mergeJob struct {
	dstArray, dstStart int
	left, right        cmpsort.Run
}

func (m *mergeSorter[E]) combineBlocks(w *pool.Worker, job combineJob) {
	lo, hi, srcArray := m.blocks.getStart(job.first), m.blocks.getStart(job.end), 1-job.dstArray
	dst, src := m.arrays[job.dstArray][lo:hi], m.arrays[srcArray][lo:hi]
	if job.end-job.first == 1 {
		if srcArray == 0 {
			copy(dst, src)
		}
		return
	}
	cut := job.first + m.strategy.Split(job.end-job.first)
	pool.Both(w, m.combine, combineJob{srcArray, job.first, cut}, combineJob{srcArray, cut, job.end})

	merged := false
	defer func() {
		if !merged { // After a panic only src has every element.
			copy(dst, src)
		}
	}()
	mid := m.blocks.getStart(cut)
	m.merge(w, mergeJob{job.dstArray, lo, cmpsort.Run{Lo: lo, Hi: mid}, cmpsort.Run{Lo: mid, Hi: hi}})
	merged = true
}

func (m *mergeSorter[E]) mergeRuns(w *pool.Worker, job mergeJob) {
	dst, src := m.arrays[job.dstArray][job.dstStart:][:job.left.Len()+job.right.Len()], m.arrays[1-job.dstArray]
	if len(dst) <= maxSerialMerge {
		cmpsort.Merge(dst, src, job.left, job.right, m.strategy, m.cmp)
		return
	}
	i, j := cmpsort.SplitMerge(src, job.left, job.right, m.cmp)
	low, high := job, job
	low.left.Hi, low.right.Hi = i, j
	high.left.Lo, high.right.Lo = i, j
	high.dstStart += low.left.Len() + low.right.Len()
	pool.Both(w, m.merge, low, high)
}
