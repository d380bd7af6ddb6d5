package sched

import (
	"sync/atomic"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
)

// A word is a padded control word that changes only by compare-and-swap.
type word struct {
	value      asm.Word
	retryCount atomic.Uint64
	writeCount *atomic.Uint64 // nil except in tests and benchmarks; set before first use
}

func (w *word) compareAndSwap(old, next uint64) bool {
	chaos.Point()
	if !w.value.CompareAndSwap(old, next) {
		w.retryCount.Add(1)
		return false
	}
	if w.writeCount != nil {
		w.writeCount.Add(1)
	}
	chaos.Point()
	return true
}

// update clears the bits of unset, sets those of set and adds delta, which may
// have wrapped below zero. It writes only if that is a change, and returns the old value.
func (w *word) update(unset, set, delta uint64) uint64 {
	for {
		old := w.value.Load()
		next := (old&^unset | set) + delta
		if next == old || w.compareAndSwap(old, next) {
			return old
		}
	}
}
