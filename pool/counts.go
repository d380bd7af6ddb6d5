package pool

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/asm"
)

// workerCounts are a worker's own counters.
type workerCounts struct {
	tasks, cacheSteals, nodeSteals, remoteSteals, probes, retries asm.Owned
}

func addCount(counter *asm.Owned, delta int64) { counter.Set(counter.Get() + delta) }

func (c *workerCounts) listCounters() [6]*asm.Owned {
	return [...]*asm.Owned{&c.tasks, &c.cacheSteals, &c.nodeSteals, &c.remoteSteals, &c.probes, &c.retries}
}

func (c *workerCounts) add(other *workerCounts) {
	for i, counter := range other.listCounters() {
		addCount(c.listCounters()[i], counter.Peek())
	}
}

// poolCounts count what is too rare to count by worker.
type poolCounts struct {
	_                   asm.Pad
	panics, membarriers atomic.Uint64
	startFailures       atomic.Int64 // of OnStart, in a row

	mu       sync.Mutex
	failures map[string]error // of optional system calls
}

func (c *poolCounts) recordFailure(name string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failures == nil {
		c.failures = make(map[string]error)
	}
	c.failures[name] = err
}

func (c *poolCounts) listFailures() (failures []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(c.failures)) {
		failures = append(failures, name+": "+c.failures[name].Error())
	}
	return failures
}
