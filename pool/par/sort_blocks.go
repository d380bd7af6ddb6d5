package par

import (
	"slices"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par/internal/loop"
)

const (
	// sortBlocksPerWorker leaves blocks to steal when a worker falls behind.
	sortBlocksPerWorker = 4

	// minPassBlock is the shortest block of a pass that spends a nanosecond or
	// two on each element.
	minPassBlock = 8192
)

// sortBlocks divides a slice for the linear passes of a sort.
type sortBlocks[E any] struct {
	xs          []E
	size, count int
}

// splitSortBlocks divides xs, which is not empty, into a few blocks for each
// worker, or fewer to keep them about minSize long.
func splitSortBlocks[E any](xs []E, minSize int) sortBlocks[E] {
	count := 1
	if len(xs) >= 2*minSize {
		count = min(len(xs)/minSize, sortBlocksPerWorker*getParallelism())
	}
	return makeSortBlocks(xs, (len(xs)-1)/count+1)
}

// makeSortBlocks divides xs, which is not empty, into blocks of the given size.
func makeSortBlocks[E any](xs []E, size int) sortBlocks[E] {
	return sortBlocks[E]{xs, size, (len(xs)-1)/size + 1}
}

// getStart returns the index at which block b starts, or for count the length.
func (s sortBlocks[E]) getStart(b int) int { return min(b*s.size, len(s.xs)) }

// forEach calls body for every block b, which is xs[lo:hi], starting on the node
// that holds it. It waits for the calls that have begun even if one panics.
func (s sortBlocks[E]) forEach(body func(b, lo, hi int)) {
	if s.count == 1 {
		body(0, 0, len(s.xs))
		return
	}
	// The call site is body's, so that each pass has its own cost estimate.
	c := call{loop.Spec{N: len(s.xs), Grain: s.size, CallSite: getCodeAddress("Sort", body), Near: getExtent(s.xs)}}
	c.run(blocksBody(s.size, body))
}

// forkEach calls body(i) for each i in [0, n) as a task of its own.
func forkEach(n int, body func(i int)) {
	if n <= 1 {
		for i := range n {
			body(i)
		}
		return
	}
	type indexRange struct{ lo, hi int }
	var split func(*pool.Worker, indexRange)
	split = func(w *pool.Worker, s indexRange) {
		if mid := (s.lo + s.hi) / 2; mid > s.lo {
			pool.Both(w, split, indexRange{s.lo, mid}, indexRange{mid, s.hi})
		} else {
			body(s.lo)
		}
	}
	runTask(func(w *pool.Worker) { split(w, indexRange{0, n}) })
}

// reverseBlocks is slices.Reverse in parallel.
func reverseBlocks[E any](xs []E) {
	if len(xs) < 16*minPassBlock {
		slices.Reverse(xs)
		return
	}
	splitSortBlocks(xs[:len(xs)/2], 4*minPassBlock).forEach(func(_, lo, hi int) {
		front, back := xs[lo:hi], xs[len(xs)-hi:len(xs)-lo]
		back = back[:len(front)]
		for i, j := 0, len(back)-1; i < len(front) && j >= 0; i, j = i+1, j-1 {
			front[i], back[j] = back[j], front[i]
		}
	})
}
