package submission

import (
	"sync/atomic"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
)

// MaxBatchSize bounds how many entries move between queues at once, which
// amortises the cache misses of a lock over that many.
const MaxBatchSize = 64 >> chaos.Shrink

// A Capacity is what is left of a bound on the total length of several queues.
// They reserve it in batches, so that submitters seldom write it.
type Capacity struct {
	batchSize int
	onRelease func(count int)
	_         asm.Pad
	free      atomic.Int64
	_         asm.Pad
}

// Init sets the bound. onRelease is called, with no lock held, when count units are freed.
func (c *Capacity) Init(limit int, onRelease func(count int)) {
	c.free.Store(int64(limit))
	c.batchSize, c.onRelease = min(max(limit/(1<<14), 1), MaxBatchSize), onRelease
}

// BatchSize returns how many entries a worker may dequeue at once. It is 1 for a
// small bound, which keeps that exact.
func (c *Capacity) BatchSize() int { return c.batchSize }

// FreeCount returns the units that no queue holds. It is negative after forced pushes.
func (c *Capacity) FreeCount() int { return int(c.free.Load()) }

// IsAvailable reports whether a unit is free.
func (c *Capacity) IsAvailable() bool { return c.free.Load() > 0 }

// reserve returns how many units it could take. With force that is at least one.
func (c *Capacity) reserve(force bool) int32 {
	for {
		free := c.free.Load()
		if free <= 0 && !force {
			return 0
		}
		count := min(int64(c.batchSize), max(free/1024, 1))
		if c.free.CompareAndSwap(free, free-count) {
			return int32(count)
		}
	}
}

func (c *Capacity) release(count int) {
	c.free.Add(int64(count))
	c.onRelease(count)
}
