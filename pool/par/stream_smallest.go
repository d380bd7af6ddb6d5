package par

import (
	"fmt"
	"math/rand/v2"
)

// SmallestK returns the first k elements of a stable sort by cmp, or all if there
// are fewer. Only cmp(a, b) < 0 is tested. It takes O(n + k log k) time, and
// memory for about 2k elements per worker. It panics if k is negative.
func (s Stream[T]) SmallestK(k int, cmp func(a, b T) int) []T {
	c := s.prepareCall(checkFunction("SmallestK", "cmp", cmp), true)
	if k < 0 {
		panic(fmt.Sprintf("par.Stream.SmallestK: k is %d, expected at least 0", k))
	}
	selectors := evaluate(&c, func(w *selector[T]) chunkFunc {
		w.k, w.cmp = k, cmp
		return s.openChain(func(p *stageChain) sink[T] {
			p.beginRun = func() { w.next = position{runStart: p.runStart} }
			return newBatchedSink(w.addBlock)
		}).runChunk
	})
	if len(selectors) == 0 {
		return []T{}
	}
	w := mergeStates(selectors, c.getNextPass().CallSite, func(dst, src *selector[T]) {
		dst.candidates = append(dst.candidates, src.candidates...)
		dst.pruneCandidates()
	})
	return callInTask(func() []T {
		w.pruneCandidates()
		order := sortIndices(len(w.candidates), w.compareCandidates)
		return Map(order, func(i int) T { return w.candidates[i].value })
	})
}

// sortIndices returns the indices below n in the order of cmp. Were it generic, the
// compiler would instantiate the sort for each type of Stream that a program has.
func sortIndices(n int, cmp func(i, j int) int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	SortFunc(order, cmp)
	return order
}

// A positioned is an element and where in the stream it was.
type positioned[T any] struct {
	value    T
	position position
}

// A selector keeps the k smallest elements that one worker has seen, and up to as
// many others. Pruning those takes O(k) time, so an element costs O(1) even if the
// input descends, where a heap's costs O(log k).
type selector[T any] struct {
	k          int
	cmp        func(a, b T) int
	next       position
	candidates []positioned[T]
	hasBound   bool // candidates[k-1] is the largest of the first k
}

// minPruneCount amortizes pruning when k is small.
const minPruneCount = 16

func (w *selector[T]) addBlock(block []T) {
	for w.k > 0 {
		skipCount := 0
		if w.hasBound {
			skipCount = w.countAboveBound(block)
		}
		w.next.ordinal += skipCount
		if skipCount == len(block) {
			return
		}
		w.candidates = append(w.candidates, positioned[T]{block[skipCount], w.next})
		w.next.ordinal++
		block = block[skipCount+1:]
		if len(w.candidates)-w.k >= max(w.k, minPruneCount) {
			w.pruneCandidates()
		}
	}
}

// countAboveBound returns how many elements at the front of block sort after the bound.
func (w *selector[T]) countAboveBound(block []T) int {
	bound, cmp := &w.candidates[w.k-1], w.cmp
	if w.next.runStart < bound.position.runStart { // block wins a tie
		for i := range block {
			if cmp(bound.value, block[i]) >= 0 {
				return i
			}
		}
		return len(block)
	}
	for i := range block {
		if cmp(block[i], bound.value) < 0 {
			return i
		}
	}
	return len(block)
}

// isBefore is the order of a stable sort. No two candidates are equal in it.
func (w *selector[T]) isBefore(a, b *positioned[T]) bool {
	if a.position.compareTo(b.position) < 0 {
		return w.cmp(b.value, a.value) >= 0
	}
	return w.cmp(a.value, b.value) < 0
}

func (w *selector[T]) compareCandidates(i, j int) int {
	switch {
	case i == j:
		return 0
	case w.isBefore(&w.candidates[i], &w.candidates[j]):
		return -1
	}
	return 1
}

// pruneCandidates keeps the k smallest, by quickselect.
func (w *selector[T]) pruneCandidates() {
	xs := w.candidates
	if len(xs) <= w.k {
		return
	}
	for lo, last := 0, len(xs)-1; lo < last; {
		pivot := lo + rand.IntN(last-lo+1)
		xs[pivot], xs[last] = xs[last], xs[pivot]
		split := lo
		for i := lo; i < last; i++ {
			if w.isBefore(&xs[i], &xs[last]) {
				xs[i], xs[split] = xs[split], xs[i]
				split++
			}
		}
		xs[split], xs[last] = xs[last], xs[split]
		if split <= w.k-1 {
			lo = split + 1
		}
		if split >= w.k-1 {
			last = split - 1
		}
	}
	clear(xs[w.k:])
	w.candidates, w.hasBound = xs[:w.k], true
}
