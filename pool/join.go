package pool

import (
	"math/rand/v2"

	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/deque"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
)

// This file has the owner's slow paths: those that lock its deque.

// coarseBudgetSize is the budget below which a worker's forks are microseconds apart.
const coarseBudgetSize = 48 >> chaos.Shrink

// finishPush follows a push that found nothing public, or used the last of the budget.
func (w *Worker) finishPush() {
	w.checkGoroutineIfCheap()
	if !w.deque.HasPublicSlots() {
		w.unlockAndPublish(w.deque.Lock(), w.deque.Top())
	}
	if w.budget.Get() < 0 {
		w.runMaintenance()
	}
}

// unlockAndPublish unlocks w's deque, and finds a thief for whatever that publishes.
func (w *Worker) unlockAndPublish(s deque.Span, top int) {
	// When forks are far apart, publishing each costs next to nothing, and saves
	// thieves from forcing them out, which interrupts every CPU.
	if !w.deque.UnlockAndPublish(s, top, w.maintenance.budgetSize < coarseBudgetSize) {
		return
	}
	// The best thief is the worker that waits for our task: it has a CPU and a warm cache.
	if h := w.stolenFrame; h != nil {
		h.unparkOwner()
	}
	w.sched.SignalWork(w.getForkHints(min(s.Base, top)))
}

// getForkHints returns the hints for w's frames from slot base up.
func (w *Worker) getForkHints(base int) sched.Hints {
	firstBoundSlot := int(w.firstBoundSlot.Load())
	switch {
	case firstBoundSlot == noBoundSlot:
		return sched.Shared
	case firstBoundSlot <= base:
		return sched.NodeBound
	}
	return sched.Shared | sched.NodeBound
}

// popOrJoinTop is popOrJoin for the second half of a Join. It first joins any frames
// that the first half left above h.
func (w *Worker) popOrJoinTop(h *header) (isPopped bool) {
	for w.deque.Top() > int(h.index)+1 { // each of them may move h
		w.joinTopFrame()
	}
	t := int(h.index)
	return w.deque.Top() > t && w.deque.Pop(t) || w.popOrJoin(h)
}

// popOrJoin takes h out of w's deque, wherever it lies, and reports whether the
// caller must run it. If not, a thief has run it: its result is in the frame,
// or its panic continues from here.
func (w *Worker) popOrJoin(h *header) (isPopped bool) {
	w.checkGoroutineIfCheap()
	w.deque.Unpop(int(h.index))
	s := w.deque.Lock()
	isPopped = int(h.index) >= s.Base
	if !isPopped {
		if !h.isDone() {
			w.unlockAndPublish(s, w.deque.Top())
			w.waitForThief(h)
			s = w.deque.Lock()
		}
		h.thief = nil
	}
	h.generation++
	top := w.freeSlot(&s, h)
	w.unlockAndPublish(s, top)
	if failure := h.failure; failure != nil {
		h.failure = nil
		w.rethrow(failure)
	}
	return isPopped
}

// freeSlot frees h's slot and returns the new top. The caller holds the lock, as s.
func (w *Worker) freeSlot(s *deque.Span, h *header) int {
	index, top := int(h.index), w.deque.Top()
	if index == top-1 && w.tombstoneCount == 0 {
		return index
	}
	h.isTombstone = true
	w.tombstoneCount++
	// Join and Both pop without checking, so no tombstone may lie just below their frames.
	// Otherwise compact with a probability that makes the expected cost two moves. Unlike
	// a counter of joins, that cannot be used up by short compactions while a long one waits.
	if index == top-1 || !w.slots[index+1].getHeader().isTask || rand.IntN(top-index) < 2 {
		return w.compactSlots(s, index, top)
	}
	return top
}

// compactSlots closes up the tombstones from slot index up, and those just below it,
// and returns the new top. The caller holds the deque's lock, as s.
//
// Only the running task's own forks move, since the slot below the first of a call is never a tombstone.
func (w *Worker) compactSlots(s *deque.Span, index, top int) int {
	for index > w.floor && w.slots[index-1].getHeader().isTombstone {
		index--
	}
	old, next := *s, index
	for i := index; i < top; i++ {
		h := w.slots[i].getHeader()
		if h.isTombstone {
			h.isTombstone = false
			w.tombstoneCount--
		} else {
			w.moveFrame(i, next)
			next++
		}
		if i+1 == old.Base {
			s.Base = next
		}
		if i+1 == old.Split {
			s.Split = next
		}
	}
	return next
}

// moveFrame exchanges the queued frame in slot from with the free one in slot to.
func (w *Worker) moveFrame(from, to int) {
	queued, free := w.slots[from].getHeader(), w.slots[to].getHeader()
	queued.index, free.index = int32(to), int32(from)
	w.slots[to], w.slots[from] = w.slots[from], w.slots[to]
	switch {
	case queued.isTask || queued.guard == nil:
		queued.guard, free.guard = free.guard, queued.guard
	case from != to: // a Join may have deferred the guard already
		queued.guard.slot, free.guard = to, nil
	}
}

// drain joins every frame from slot mark up, newest first.
func (w *Worker) drain(mark int) {
	for w.deque.Top() > mark {
		w.consumeBudget(1)
		w.joinTopFrame()
	}
}

func (w *Worker) joinTopFrame() {
	t := w.deque.Top() - 1
	fr := w.slots[t]
	h := fr.getHeader()
	if w.tombstoneCount == 0 && w.deque.Pop(t) {
		h.generation++
	} else if !w.popOrJoin(h) {
		return
	}
	fr.discard(w)
}
