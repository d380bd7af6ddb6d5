package pool

import "runtime"

// This file joins the forks that a call has left, also while it panics.

// A joinGuard is what Join and Both defer. Deferring a function that exists already
// saves the stores that would make a closure.
//
// It stays with its slot, since nested calls may reuse the frame in another while the
// second half runs. Only a frame that moves while it is queued takes the guard along.
type joinGuard struct {
	slot int

	// joinLeftovers joins the second half if the first has panicked, and otherwise
	// the forks that the second has left.
	joinLeftovers func()
}

//go:noinline
func (h *header) prepareGuard() {
	if h.guard != nil {
		return
	}
	w, g := h.owner, &joinGuard{slot: int(h.index)}
	g.joinLeftovers = func() {
		if g.slot < w.deque.Top() {
			g.joinFrames(w)
		}
	}
	h.guard = g
}

func (g *joinGuard) joinFrames(w *Worker) {
	if !w.slots[g.slot].getHeader().isTask { // it is the second half itself
		g.unwindFrames(w)
		return
	}
	var failure *PanicError
	w.unwind(g.slot, &failure)
	if failure != nil && !isGuardUnwinding() { // or else the second half's own panic goes first
		w.rethrow(failure)
	}
}

func (g *joinGuard) unwindFrames(w *Worker) {
	if g.slot < w.deque.Top() {
		defer g.unwindFrames(w) // in case compaction moves the frame down, or one calls runtime.Goexit
		w.unwind(g.slot, nil)
	}
}

// isGuardUnwinding tells joinFrames whether a panic or runtime.Goexit has called the guard.
func isGuardUnwinding() bool {
	const skipCount = 4 // Callers, this function, joinFrames and joinLeftovers
	var pcs [1]uintptr
	caller, _ := runtime.CallersFrames(pcs[:runtime.Callers(skipCount, pcs[:])]).Next()
	return caller.Function == "runtime.gopanic" || caller.Function == "runtime.Goexit"
}

// unwind is drain for a task that is ending, whatever its frames do. It keeps the
// first panic in *failure, unless that is nil or already set, and drops the others.
func (w *Worker) unwind(mark int, failure **PanicError) {
	if w.deque.Top() <= mark {
		return
	}
	defer w.unwind(mark, failure) // in case a frame calls runtime.Goexit
	rethrown := w.rethrown        // of the panic that is in progress
	for w.deque.Top() > mark {
		w.tryDrain(mark, failure)
	}
	w.rethrown = rethrown
}

func (w *Worker) tryDrain(mark int, failure **PanicError) {
	hasReturned := false
	defer func() {
		if hasReturned {
			return
		}
		value := recover()
		if failure != nil && *failure == nil {
			*failure = w.describePanic(value)
		}
	}()
	w.drain(mark)
	hasReturned = true
}
