package par

import "github.com/forkjoin/forkjoin/pool/par/internal/loop"

// Map returns f of each element of xs, in a new slice of the same length. It
// balances as [For] does, implies [Near](xs), and needs no memory but the result.
func Map[T, U any](xs []T, f func(T) U, opts ...Option) []U {
	var c call
	c.Near = getExtent(xs)
	c.init("Map", len(xs), f, opts)
	return runMap(&c, xs, f)
}

func runMap[T, U any](c *call, xs []T, f func(T) U) []U {
	c.Preemptible = true
	out := makeUninitialized[U](len(xs))
	runCopy(c, mapBody[T, U]{xs, out, f})
	return out
}

type mapBody[T, U any] struct {
	xs  []T
	out []U
	f   func(T) U
}

func (b *mapBody[T, U]) Run(r *loop.WorkerRange, lo, hi int) int {
	return lo + mapBlock(claimer{r, lo}, b.out[lo:hi], b.xs[lo:hi], b.f)
}

// mapBlock sets dst[i] to f(src[i]) until c refuses an element, and returns their number.
//
// Every live variable is reloaded after each call of f, so this loop must not be
// inlined into a function that has more.
//
//go:noinline
func mapBlock[T, U any](c claimer, dst []U, src []T, f func(T) U) int {
	dst = dst[:len(src)]
	if c.workerRange == nil {
		for i := range src {
			dst[i] = f(src[i])
		}
		return len(src)
	}
	for i := range src {
		if !c.workerRange.ClaimIndex(c.index + i) {
			return i
		}
		dst[i] = f(src[i])
	}
	return len(src)
}
