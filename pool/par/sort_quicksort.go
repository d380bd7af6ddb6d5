package par

import (
	"math/bits"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par/internal/cmpsort"
)

// leavesPerWorker is enough for the workers to finish together.
const leavesPerWorker = 32

// A quicksorter is a parallel quicksort over the serial steps for one kind of
// element. The steps only swap elements, so a panic needs no repair.
type quicksorter[E any] struct {
	choosePivot func(xs []E) (pivot E, isRepeated bool)
	partition   func(xs []E, pivot E, ties cmpsort.Ties) int
	sortLeaf    func(xs []E)
	sortInstead func(xs []E) // for a part that has defeated the pivots

	// Set by sort.
	xs         []E
	shareLen   int                               // one worker's share of xs
	maxLeafLen int                               // the longest part that is not divided
	forkedSort func(*pool.Worker, quicksortPart) // sortPart, allocated once
}

// A quicksortPart is not generic, so that its fork is compiled once for all elements.
type quicksortPart struct {
	lo, hi     int
	depthLimit int // divisions left before the pivots count as defeated
}

// sort sorts xs. It divides no part of up to minLeafLen elements.
func (q *quicksorter[E]) sort(xs []E, minLeafLen int) {
	q.xs, q.shareLen = xs, len(xs)/getParallelism()
	q.maxLeafLen = max(q.shareLen/leavesPerWorker, minLeafLen)
	q.forkedSort = q.sortPart
	depthLimit := 2*bits.Len(uint(len(xs)/q.maxLeafLen)) + 2
	runTask(func(w *pool.Worker) { q.sortPart(w, quicksortPart{0, len(xs), depthLimit}) })
}

func (q *quicksorter[E]) sortPart(w *pool.Worker, part quicksortPart) {
	xs := q.xs[part.lo:part.hi]
	switch {
	case len(xs) <= q.maxLeafLen:
		q.sortLeaf(xs)
	case part.depthLimit == 0:
		q.sortInstead(xs)
	default:
		pivot, isRepeated := q.choosePivot(xs)
		lo := q.partitionPart(xs, pivot, cmpsort.WithoutTies)
		hi := lo
		if isRepeated { // The pivot's equals are sorted once they follow the lesser elements.
			hi += q.partitionPart(xs[lo:], pivot, cmpsort.WithTies)
		}
		pool.Both(w, q.forkedSort, quicksortPart{part.lo, part.lo + lo, part.depthLimit - 1}, quicksortPart{part.lo + hi, part.hi, part.depthLimit - 1})
	}
}

// partitionPart partitions xs, in parallel while there are too few parts to
// occupy the workers.
func (q *quicksorter[E]) partitionPart(xs []E, pivot E, ties cmpsort.Ties) int {
	if len(xs) <= q.shareLen+q.shareLen/4 || len(xs) < 2*minPassBlock {
		return q.partition(xs, pivot, ties)
	}
	return partitionBlocks(xs, func(block []E) int { return q.partition(block, pivot, ties) })
}

// partitionBlocks partitions each block of xs, which gives the number of its
// low elements, then swaps the high ones before the overall boundary for the
// low ones after it. It returns that boundary.
func partitionBlocks[E any](xs []E, partition func(block []E) int) int {
	blocks := splitSortBlocks(xs, minPassBlock)
	cuts := make([]int, blocks.count)
	blocks.forEach(func(b, lo, hi int) { cuts[b] = lo + partition(xs[lo:hi]) })
	boundary := 0
	for b, cut := range cuts {
		boundary += cut - blocks.getStart(b)
	}

	var highs, lows [][]E
	for b, cut := range cuts {
		if end := min(blocks.getStart(b+1), boundary); cut < end {
			highs = append(highs, xs[cut:end])
		}
		if start := max(blocks.getStart(b), boundary); start < cut {
			lows = append(lows, xs[start:cut])
		}
	}
	var swaps [][2][]E
	for len(highs) > 0 {
		n := min(len(highs[0]), len(lows[0]))
		swaps = append(swaps, [2][]E{highs[0][:n], lows[0][:n]})
		if highs[0] = highs[0][n:]; len(highs[0]) == 0 {
			highs = highs[1:]
		}
		if lows[0] = lows[0][n:]; len(lows[0]) == 0 {
			lows = lows[1:]
		}
	}
	forkEach(len(swaps), func(t int) {
		a, b := swaps[t][0], swaps[t][1]
		for i := range a {
			a[i], b[i] = b[i], a[i]
		}
	})
	return boundary
}
