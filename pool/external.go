package pool

import (
	"sync/atomic"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/goroutinelocal"
)

// This file lends Workers to goroutines that run a task themselves.

// An externalSlot caches one detached external worker.
type externalSlot struct {
	worker atomic.Pointer[Worker]
	_      asm.Pad
}

// tryAttachExternalWorker acquires a permit and binds an external Worker to goroutine. It returns nil
// if no permit is free, the pool is shutting down, or Config sets CPUs, PinCPU or OnStart.
func (p *Pool) tryAttachExternalWorker(goroutine uint64) *Worker {
	if p.needsOwnThreads || p.life.hasReached(draining) || p.sched.FreePermitCount() <= 0 {
		return nil
	}
	w := p.bindExternalWorker(goroutine)
	// Pairs with shutdown: it sees our permit, or we see its phase.
	if !w.sched.TryAttach() || p.life.hasReached(draining) {
		w.detachExternalWorker()
		return nil
	}
	return w
}

// attachUnboundedWorker binds an external Worker that needs no permit to goroutine.
// The pool is the common one, which never shuts down.
func (p *Pool) attachUnboundedWorker(goroutine uint64) *Worker {
	w := p.bindExternalWorker(goroutine)
	w.sched.AttachUnbounded()
	return w
}

// getExternalSlot returns the slot that goroutine tries at the given probe. A goroutine so tends to
// get the same Worker, and writes a cache line that no other is using.
func (pt *Partition) getExternalSlot(goroutine uint64, probe int) *atomic.Pointer[Worker] {
	slotCount := len(pt.externalSlots)
	origin := int(uint64(goroutinelocal.Hash(goroutine)) * uint64(slotCount) >> 32)
	return &pt.externalSlots[wrapIndex(origin+probe, slotCount)].worker
}

func (p *Pool) bindExternalWorker(goroutine uint64) *Worker {
	pt := p.getCallerPartition()
	var w *Worker
	for probe := 0; probe < len(pt.externalSlots) && w == nil; probe++ {
		if slot := pt.getExternalSlot(goroutine, probe); slot.Load() != nil {
			w = slot.Swap(nil)
		}
	}
	if w == nil {
		w = newWorker(pt, true)
	}
	w.bindGoroutine(goroutine)
	w.resetTaskState()
	if p.placer.Machine.SplitCaches {
		w.updateCacheGroup(-1)
	}
	return w
}

func (w *Worker) detachExternalWorker() {
	p, goroutine := w.pool, w.goroutine.Load()
	w.clearFrames()
	w.consumeBudget(1) // callers that never fork must notice a new GOMAXPROCS too
	if w.substitute.Load() != nil {
		w.substitute.Store(nil)
	}
	w.unbindGoroutine()
	w.sched.TransitionToStopped()
	if !w.tryCacheExternalWorker(goroutine) {
		p.registry.deregisterWorker(w)
	}
	// Either of those is a full barrier, which pairs with Quiesce: it sees the state, or we see its watcher.
	if p.life.watcherCount.Load() > 0 {
		p.checkQuiescence()
	}
}

func (w *Worker) tryCacheExternalWorker(goroutine uint64) bool {
	pt := w.partition
	for probe := range pt.externalSlots {
		if slot := pt.getExternalSlot(goroutine, probe); slot.Load() == nil && slot.CompareAndSwap(nil, w) {
			if pt.pool.life.hasReached(ending) {
				pt.dropExternalWorkers() // the pool may have done so before the worker was there
			}
			return true
		}
	}
	return false
}

// dropExternalWorkers releases the cached workers, and with them their Scratch values.
func (pt *Partition) dropExternalWorkers() {
	for i := range pt.externalSlots {
		if w := pt.externalSlots[i].worker.Swap(nil); w != nil {
			pt.pool.registry.deregisterWorker(w)
		}
	}
}
