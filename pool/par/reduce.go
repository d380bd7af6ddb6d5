package par

import (
	"math"
	"math/bits"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/forkjoin/forkjoin/pool/par/internal/loop"
)

// Reduce calls leaf, in parallel, on chunks that cover 0 to n-1 once, and merges
// the results pairwise into one. merge gets neighbors, the left one first, so
// it must be associative but need not be commutative. It may change and return
// either argument. If n is 0 the result is leaf(0, 0).
//
// The chunks and the order of merging depend on n and [Grain] alone, so floats
// round alike on every run and machine. There are up to 64 chunks, or about half
// the square root of n if that is more, and never over 4096. If a result is expensive
// to make or to merge, as a histogram is, use [Fold].
func Reduce[R any](n int, leaf func(lo, hi int) R, merge func(a, b R) R, opts ...Option) R {
	var c call
	c.init("Reduce", n, leaf, opts)
	getCodeAddress("Reduce", merge)
	if n == 0 {
		c.run(nil)
		return callInTask(func() R { return leaf(0, 0) })
	}
	l := loop.Get()
	result := reduceOn(l, &c, leaf, merge)
	l.Put()
	return result
}

// reduceOn is Reduce on l, for a call with at least one index.
func reduceOn[R any](l *loop.Loop, c *call, leaf func(lo, hi int) R, merge func(a, b R) R) R {
	c.Grain = computeBlockSize(c.N, c.Grain)
	leafCount := countBlocks(c.N, c.Grain)

	t := loop.GetState[reduction[R]](l)
	t.n, t.leafSize, t.leafCount, t.leaf, t.merge = c.N, c.Grain, leafCount, leaf, merge
	t.slots = slices.Grow(t.slots[:0], leafCount)[:leafCount]
	c.runOn(l, t)

	result := takeValue(&t.slots[0].value)
	t.leaf, t.merge = nil, nil
	const maxRetainedBytes = 64 << 10
	if uintptr(leafCount)*unsafe.Sizeof(t.slots[0]) > maxRetainedBytes {
		t.slots = nil
	}
	return result
}

// computeBlockSize returns the multiple of grain in which to divide n indices when the
// division must not depend on the machine. Changing it changes how floats round.
func computeBlockSize(n, grain int) int {
	blockCount := min(max(int(math.Sqrt(float64(n)))/2, 64), 4096)
	return grain * countBlocks(countBlocks(n, grain), blockCount)
}

// countBlocks returns how many blocks of the given size cover n indices, for n > 0.
func countBlocks(n, size int) int { return (n-1)/size + 1 }

// A reduction is a binary tree over leaves of equal size. Each subtree has a
// power of two of them, or fewer at the right edge, and begins at a multiple of
// that. Of two siblings, whoever finishes the second merges them, so merging is
// parallel too, and few results wait at a time.
type reduction[R any] struct {
	n, leafSize, leafCount int
	leaf                   func(lo, hi int) R
	merge                  func(a, b R) R
	slots                  []reductionSlot[R] // by leaf; all zero between calls
}

type reductionSlot[R any] struct {
	value R // of the subtree that begins here, while it waits for its sibling

	// Of the two siblings that meet here, the first to finish sets hasWaitingSibling,
	// which publishes its value, and the second clears it.
	hasWaitingSibling atomic.Bool
}

func (t *reduction[R]) Run(_ *loop.WorkerRange, lo, hi int) int {
	first, end := lo/t.leafSize, countBlocks(hi, t.leafSize)
	for first < end {
		// Take the largest subtree that begins at first and lies within the chunk.
		width := 1 << bits.Len(uint(end-first-1))
		if end < t.leafCount && width > end-first {
			width /= 2
		}
		if first != 0 {
			width = min(width, first&-first)
		}
		t.mergeAncestors(first, width, t.reduceSubtree(first, min(first+width, end)))
		first += width
	}
	return hi
}

// reduceSubtree reduces the leaves from first to end.
func (t *reduction[R]) reduceSubtree(first, end int) R {
	switch lo := first * t.leafSize; end - first {
	case 1:
		return t.leaf(lo, lo+min(t.leafSize, t.n-lo))
	case 2: // saves half of the calls
		mid := lo + t.leafSize
		return t.merge(t.leaf(lo, mid), t.leaf(mid, mid+min(t.leafSize, t.n-mid)))
	}
	mid := first + 1<<(bits.Len(uint(end-first-1))-1)
	return t.merge(t.reduceSubtree(first, mid), t.reduceSubtree(mid, end))
}

// mergeAncestors merges the result of a subtree upwards, as far as siblings are finished.
func (t *reduction[R]) mergeAncestors(first, width int, result R) {
	for ; width < t.leafCount; width *= 2 {
		left, right := first&^width, first|width
		if right >= t.leafCount {
			continue
		}
		t.slots[first].value = result
		isSecond := t.slots[right].hasWaitingSibling.Swap(true)
		if !isSecond {
			return
		}
		leftValue, rightValue := takeValue(&t.slots[left].value), t.slots[right].value
		t.slots[right] = reductionSlot[R]{}
		first, result = left, t.merge(leftValue, rightValue)
	}
	t.slots[0].value = result
}
