package par

import "github.com/forkjoin/forkjoin/pool/par/internal/loop"

// For calls body(i) for each i from 0 to n-1, in parallel. Any index that has not
// started can move to a free worker, so the cost of the calls may be as uneven
// as it likes. If body takes only nanoseconds, [Range] is faster.
func For(n int, body func(i int), opts ...Option) {
	var c call
	c.init("For", n, body, opts)
	c.Preemptible = true
	c.run(forBody(body))
}

type forBody func(i int)

func (body forBody) Run(s *loop.WorkerRange, i, _ int) int {
	for ; s.ClaimIndex(i); i++ {
		body(i)
	}
	return i
}

// Range calls body, in parallel, on chunks that cover 0 to n-1 once. A chunk is
// the indices from lo to hi-1, and never empty. Where chunks end depends on
// timing: they grow to some tens of microseconds, or longer if each call of body
// has a high cost of its own.
func Range(n int, body func(lo, hi int), opts ...Option) {
	var c call
	c.init("Range", n, body, opts)
	c.run(rangeBody(body))
}

type rangeBody func(lo, hi int)

func (body rangeBody) Run(_ *loop.WorkerRange, lo, hi int) int {
	body(lo, hi)
	return hi
}

// Chunks is [Range] over a slice: chunk is the part of xs that begins at offset,
// with no capacity to spare. It implies [Near](xs).
func Chunks[T any](xs []T, body func(offset int, chunk []T), opts ...Option) {
	var c call
	c.Near = getExtent(xs)
	c.init("Chunks", len(xs), body, opts)
	runCopy(&c, chunksBody[T]{xs, body})
}

type chunksBody[T any] struct {
	xs   []T
	body func(int, []T)
}

func (b *chunksBody[T]) Run(_ *loop.WorkerRange, lo, hi int) int {
	b.body(lo, b.xs[lo:hi:hi])
	return hi
}
