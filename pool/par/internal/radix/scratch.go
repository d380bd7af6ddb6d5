package radix

import (
	"math/bits"
	"sync"
)

// scratch is reusable working space.
type scratch struct {
	ranks   []uint64
	words   []int32
	buckets []uint16
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// resize returns n elements of *space, with any contents, and grows it if necessary.
func resize[T any](space *[]T, n int) []T {
	if len(*space) < n {
		*space = make([]T, 1<<bits.Len(uint(n-1)))
	}
	return (*space)[:n]
}

// forEachBatch calls visit on consecutive parts of [0, n), with space for their ranks.
func (s *scratch) forEachBatch(n int, visit func(ranks []uint64, lo, hi int)) {
	const maxBatchLen = 256 // The ranks stay in the L1 cache.
	for lo := 0; lo < n; lo += maxBatchLen {
		hi := min(lo+maxBatchLen, n)
		visit(resize(&s.ranks, hi-lo), lo, hi)
	}
}
