package par

import (
	"github.com/forkjoin/forkjoin/pool/internal/spin"
	"github.com/forkjoin/forkjoin/pool/par/internal/loop"
)

// IndexFunc returns the first index i for which f(xs[i]) is true, or -1. The
// workers advance together from the front, and stop soon after a match, but f
// may be called on elements beyond it. It allocates nothing.
func IndexFunc[S ~[]E, E any](xs S, f func(E) bool, opts ...Option) int {
	var c call
	c.init("IndexFunc", len(xs), f, opts)

	l := loop.Get()
	b := loop.GetState[indexBody[E]](l)
	b.xs, b.f = xs, f
	b.runSearch(l, &c, b)
	index := b.index
	*b = indexBody[E]{}
	l.Put()
	return index
}

type indexBody[E any] struct {
	search[struct{}]
	xs []E
	f  func(E) bool
}

func (b *indexBody[E]) Run(r *loop.WorkerRange, i, _ int) int {
	for ; r.ClaimIndex(i); i++ {
		if b.f(b.xs[i]) {
			b.recordMatch(i, struct{}{})
		}
	}
	return i
}

// FindFirst returns the first element, and whether there is one. The workers advance
// together from the front of the source, and stop soon after it, but the stages may
// be called on elements beyond it.
func (s Stream[T]) FindFirst() (T, bool) {
	var first search[T]
	e := &evaluation[struct{}]{initWorker: func(*struct{}) chunkFunc {
		return s.openChain(func(p *stageChain) sink[T] {
			// The run has no earlier element, so its start stands for this one's index.
			return newElementSink(func(x T) { first.recordMatch(p.runStart, x) })
		}).runChunk
	}}
	c := s.prepareCall(getCodeAddress("FindFirst", e.initWorker), false)
	l := loop.Get()
	first.runSearch(l, &c, e)
	l.Put()
	return first.value, first.index >= 0
}

// A search finds the match with the least index.
type search[T any] struct {
	loop *loop.Loop

	mu    spin.Mutex // guards the fields below while the loop runs
	index int        // or -1
	value T
}

// runSearch runs body, which calls recordMatch.
func (s *search[T]) runSearch(l *loop.Loop, c *call, body loop.Body) {
	s.loop, s.index = l, -1
	c.Preemptible, c.InOrder = true, true
	c.runOn(l, body)
}

// recordMatch stops the loop at index. Of matches with one index, the first counts.
func (s *search[T]) recordMatch(index int, value T) {
	s.mu.Lock()
	if s.index < 0 || index < s.index {
		s.index, s.value = index, value
	}
	s.mu.Unlock()
	s.loop.Stop(index)
}
