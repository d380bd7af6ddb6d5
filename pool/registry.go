package pool

import (
	"math/bits"
	"slices"

	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// The registry numbers a pool's workers, and keeps the counts of those that have exited.
type registry struct {
	mu           spin.Mutex
	workers      []*Worker // by index; nil if it is free
	usedIndices  []uint64  // the same as a bitmap
	firstFree    int       // the words of usedIndices below this one are full
	exitedCounts workerCounts
}

// registerWorker gives w the lowest free index.
func (r *registry) registerWorker(w *Worker) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.firstFree < len(r.usedIndices) && ^r.usedIndices[r.firstFree] == 0 {
		r.firstFree++
	}
	if r.firstFree == len(r.usedIndices) {
		r.usedIndices = append(r.usedIndices, 0)
		r.workers = append(r.workers, make([]*Worker, 64)...)
	}
	bit := bits.TrailingZeros64(^r.usedIndices[r.firstFree])
	r.usedIndices[r.firstFree] |= 1 << bit
	w.index = int32(r.firstFree*64 + bit)
	r.workers[w.index] = w
}

func (r *registry) deregisterWorker(w *Worker) {
	w.storage.Clear()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.exitedCounts.add(&w.counts)
	r.workers[w.index] = nil
	r.usedIndices[w.index/64] &^= 1 << (w.index % 64)
	r.firstFree = min(r.firstFree, int(w.index/64))

	wordCount := len(r.usedIndices)
	for wordCount > 1 && r.usedIndices[wordCount-1] == 0 {
		wordCount--
	}
	r.usedIndices, r.workers = r.usedIndices[:wordCount], r.workers[:64*wordCount]
	if 4*len(r.workers) < cap(r.workers) { // release the memory of a burst
		r.usedIndices, r.workers = slices.Clone(r.usedIndices), slices.Clone(r.workers)
	}
}

// listWorkers returns the workers by index. It adds the counts of all the others
// to exitedCounts, unless that is nil.
func (r *registry) listWorkers(exitedCounts *workerCounts) []*Worker {
	r.mu.Lock()
	list := slices.Clone(r.workers)
	if exitedCounts != nil {
		exitedCounts.add(&r.exitedCounts)
	}
	r.mu.Unlock()
	return slices.DeleteFunc(list, func(w *Worker) bool { return w == nil })
}
