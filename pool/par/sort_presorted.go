package par

import (
	"cmp"
	"slices"
	"sort"
	"sync/atomic"
	"unsafe"

	"github.com/forkjoin/forkjoin/pool/par/internal/cmpsort"
)

const (
	// minOutlierSearchLen is the shortest slice that repays the allocations of a
	// search for outliers.
	minOutlierSearchLen = 512

	// maxRotations is the most blocks that tryMergeByRotations moves.
	maxRotations = 16
)

// A stability says whether a sort must keep equal elements in order.
type stability bool

const (
	stableSort   stability = true
	unstableSort stability = false
)

// trySortPresortedValues is trySortPresorted in the natural order.
func trySortPresortedValues[E cmp.Ordered](xs []E) bool {
	return trySortPresorted(xs, cmpsort.NaturalOrder[E]{}, unstableSort)
}

// trySortPresorted sorts xs in linear time and returns true, if xs is sorted or
// reversed except for a few elements or blocks. On most other inputs it returns
// false after a few dozen comparisons. It may then have permuted xs, within the
// limits of isStable.
func trySortPresorted[E any](xs []E, order cmpsort.Order[E], isStable stability) bool {
	if len(xs) < minOutlierSearchLen { // A short scan fails sooner than a sample would.
		if trySortAscending(xs, order, isStable) {
			return true
		}
		if isStable {
			return trySortDescending(xs, order, isStable)
		}
	}
	switch cmpsort.SampleDirection(xs, order) {
	case cmpsort.Ascending:
		return len(xs) >= minOutlierSearchLen && trySortAscending(xs, order, isStable)
	case cmpsort.Descending:
		return trySortDescending(xs, order, isStable)
	}
	return false
}

// trySortDescending is trySortPresorted for reversed input. A stable sort can
// reverse xs only if it has no ties.
func trySortDescending[E any](xs []E, order cmpsort.Order[E], isStable stability) bool {
	if isStable == stableSort && !isStrictlyDescending(xs, order) {
		return false
	}
	reverseBlocks(xs)
	return isStable == stableSort || trySortAscending(xs, order, isStable)
}

func isStrictlyDescending[E any](xs []E, order cmpsort.Order[E]) bool {
	if len(xs) < minOutlierSearchLen {
		return cmpsort.CountDescending(xs, order) == len(xs)
	}
	_, ok := findRunStarts(xs, 0, func(part []E, runLen int) int {
		return runLen - 1 + cmpsort.CountDescending(part[runLen-1:], order)
	}, func(a, b E) bool { return !order.IsLess(a, b) })
	return ok
}

// trySortAscending is trySortPresorted for input that is not reversed.
func trySortAscending[E any](xs []E, order cmpsort.Order[E], isStable stability) bool {
	if len(xs) < minOutlierSearchLen {
		descents := make([]int, 0, maxRotations/2)
		for i := order.CountAscending(xs); i < len(xs); i += order.CountAscending(xs[i:]) {
			if len(descents) == getRotationLimit(len(xs))/2 {
				return false
			}
			descents = append(descents, i)
		}
		return tryMergeByRotations(xs, descents, order)
	}
	limit := getOutlierLimit(xs, isStable)
	descents, ok := findRunStarts(xs, limit/2, order.ExtendRun, order.IsLess)
	if !ok || len(descents) == 0 {
		return ok
	}
	runs, outliers, ok := cmpsort.FindOutliers(xs, descents, limit, order)
	if !ok {
		return tryMergeByRotations(xs, descents, order)
	}
	if len(outliers) > 0 { // There are none only if the order is inconsistent.
		insertOutliers(xs, runs, outliers, order)
	}
	return true
}

// tryMergeByRotations stably merges the runs of xs, which start at 0 and at each
// of descents, by moving a block of elements at a time. It gives up, returning
// false, unless the runs are few and barely interleave.
func tryMergeByRotations[E any](xs []E, descents []int, order cmpsort.Order[E]) bool {
	rotationsLeft, movesLeft := getRotationLimit(len(xs)), 2*len(xs)+maxRotations/2*minOutlierSearchLen
	if len(descents) > rotationsLeft {
		return false
	}
	for i, sortedLen := range descents {
		runEnd := len(xs)
		if i+1 < len(descents) {
			runEnd = descents[i+1]
		}
		for sortedLen < runEnd && order.IsLess(xs[sortedLen], xs[sortedLen-1]) {
			// xs[sortedLen:hi] belongs before xs[lo].
			lo := sort.Search(sortedLen-1, func(j int) bool { return order.IsLess(xs[sortedLen], xs[j]) })
			hi := sortedLen + 1
			hi += sort.Search(runEnd-hi, func(j int) bool { return !order.IsLess(xs[hi+j], xs[lo]) })
			rotationsLeft, movesLeft = rotationsLeft-1, movesLeft-(hi-lo)
			if rotationsLeft < 0 || movesLeft < 0 {
				return false
			}
			rotateLeft(xs[lo:hi], sortedLen-lo)
			sortedLen = hi
		}
	}
	return true
}

// getRotationLimit returns how many rotations cost little beside a sort of n elements.
func getRotationLimit(n int) int { return min(2+n/16, maxRotations) }

// rotateLeft moves the first count elements of xs to its end.
func rotateLeft[E any](xs []E, count int) {
	switch last := len(xs) - 1; {
	case count == 1 && last < minPassBlock:
		first := xs[0]
		copy(xs, xs[1:])
		xs[last] = first
	case count == last && last < minPassBlock:
		final := xs[last]
		copy(xs[1:], xs)
		xs[0] = final
	default:
		reverseBlocks(xs[:count])
		reverseBlocks(xs[count:])
		reverseBlocks(xs)
	}
}

// getOutlierLimit returns how many outliers trySortPresorted accepts. Each takes a
// few serial steps, which must stay few beside one worker's share of xs, and some
// 130 bytes of bookkeeping. A stable sort would otherwise allocate a copy of xs,
// so it can afford more.
func getOutlierLimit[E any](xs []E, isStable stability) int {
	bytesPerOutlier, shareLenPerOutlier, minLimit := 2048, 32, maxRotations
	if isStable {
		bytesPerOutlier, shareLenPerOutlier, minLimit = 192, 8, 3*maxRotations
	}
	size, shareLen := len(xs)*int(unsafe.Sizeof(xs[0])), len(xs)/max(getParallelism(), 2)
	return max(minLimit, min(size/bytesPerOutlier, shareLen/shareLenPerOutlier))
}

// findRunStarts returns the index at which each run of xs but the first starts,
// given a function like [cmpsort.Order.ExtendRun], and one that reports whether an
// element starts a run. ok is false if there are more than limit.
func findRunStarts[E any](xs []E, limit int, extendRun func(part []E, runLen int) int, startsRun func(x, previous E) bool) (starts []int, ok bool) {
	blocks := splitSortBlocks(xs, 4*minPassBlock)
	blockStarts := make([][]int, blocks.count)
	var startCount atomic.Int64
	blocks.forEach(func(b, lo, hi int) {
		// The current run is xs[start:end] so far.
		for start, end := lo, lo+1; end < hi && startCount.Load() <= int64(limit); {
			partEnd := min(end+minPassBlock, hi)
			if end = start + extendRun(xs[start:partEnd], end-start); end < partEnd {
				start, end = end, end+1
				blockStarts[b] = append(blockStarts[b], start)
				startCount.Add(1)
			}
		}
	})
	for b := range blocks.count - 1 {
		if next := blocks.getStart(b + 1); startsRun(xs[next], xs[next-1]) {
			blockStarts[b] = append(blockStarts[b], next)
			startCount.Add(1)
		}
	}
	if startCount.Load() > int64(limit) {
		return nil, false
	}
	return slices.Concat(blockStarts...), true
}

// insertOutliers stably sorts xs, given the results of [cmpsort.FindOutliers]. It
// makes every comparison before the first move, so a panic leaves xs unchanged.
func insertOutliers[E any](xs []E, runs []cmpsort.Run, outliers []int, order cmpsort.Order[E]) {
	sortStable(outliers, func(i, j int) int {
		if order.IsLess(xs[i], xs[j]) {
			return -1
		}
		return 0
	})
	const minSearchBlock = 256
	successors := make([]int, len(outliers))
	splitSortBlocks(outliers, minSearchBlock).forEach(func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			successors[i] = cmpsort.FindSuccessor(xs, runs, outliers[i], order)
		}
	})
	moves := cmpsort.PlanMoves(runs, outliers, successors)

	// No run moves further than len(outliers), which bounds what a block buffers.
	blocks := splitSortBlocks(xs, max(4*minPassBlock, 64*len(outliers)))
	blockMoves := make([]cmpsort.BlockMoves[E], blocks.count)
	blocks.forEach(func(b, lo, hi int) { blockMoves[b] = cmpsort.PrepareMoves(xs, moves, cmpsort.Run{Lo: lo, Hi: hi}) })
	blocks.forEach(func(b, _, _ int) { blockMoves[b].Apply(xs) })
}
