package pool

import (
	"sync/atomic"
	"weak"

	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/deque"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

// A frame holds one forked call. Each slot of a worker's deque keeps the frame
// last used there, so a fork of the same types is only a few stores.
//
// The owner fills a frame before it pushes it, and leaves it alone until it
// has popped it again, or seen its thief finish.
type frame interface {
	body // for a thief: keeps the result for the owner
	task // likewise, at the top level
	getHeader() *header
	discard(*Worker) // for the owner: runs the call and drops the result
	clear()
}

// A header is the part of a frame that does not depend on its types.
type header struct {
	scope       *scope // of the task that forked it; nil once cleared
	owner       *Worker
	index       int32  // its slot, which compaction may lower
	generation  uint32 // changes at each join, so that stale Tasks can be told
	isTombstone bool   // joined, but newer frames still lie above it
	isTask      bool   // of a Fork, whose join checks for tombstones

	// Written by a thief under the owner's deque lock.
	thief      *Worker
	startIndex int32         // the thief's top at the time: its later frames descend from this one
	state      atomic.Uint32 // counts steals above the flags, so that helpers can tell them apart
	failure    *PanicError   // written before frameDone

	guard       *joinGuard // of its slot, while it is the slot's frame; nil until a Join or Both needs it
	cachedFrame frame      // earlier frames of the slot, of other types
}

// Flags in header.state.
const (
	frameDone   = 1 << iota // the thief has finished
	ownerParked             // whoever clears this must wake the owner
	oneSteal
)

func (h *header) getHeader() *header { return h }

// A frame is never in a task queue, so these are never called.
func (*header) cancel() bool  { return false }
func (*header) isStale() bool { return false }

type valueFrame[A, R any] struct {
	header
	f func(*Worker, A) R
	a A
	r R
}

// takeArgument clears the argument, so that a joined fork does not retain it.
func (fr *valueFrame[A, R]) takeArgument() (a A) {
	a, fr.a = fr.a, a
	return a
}

func (fr *valueFrame[A, R]) takeResult() (r R) {
	r, fr.r, fr.f = fr.r, r, nil
	return r
}

func (fr *valueFrame[A, R]) invoke(w *Worker)                      { fr.r = fr.f(w, fr.takeArgument()) }
func (fr *valueFrame[A, R]) discard(w *Worker)                     { fr.f(w, fr.takeArgument()) }
func (fr *valueFrame[A, R]) run(w *Worker, _ goruntime.Attributes) { w.runStolen(fr) }

func (fr *valueFrame[A, R]) clear() {
	fr.scope = nil
	fr.takeArgument()
	fr.takeResult()
}

// A taskFrame is the frame of a Fork.
type taskFrame[A, R any] struct {
	valueFrame[A, R]
	join func(*Worker, uint32) R
}

type actionFrame[A any] struct {
	header
	f func(*Worker, A)
	a A
}

func (fr *actionFrame[A]) takeArgument() (a A) {
	a, fr.a = fr.a, a
	return a
}

func (fr *actionFrame[A]) invoke(w *Worker)                      { fr.f(w, fr.takeArgument()) }
func (fr *actionFrame[A]) discard(w *Worker)                     { fr.invoke(w) }
func (fr *actionFrame[A]) run(w *Worker, _ goruntime.Attributes) { w.runStolen(fr) }

func (fr *actionFrame[A]) clear() {
	fr.scope, fr.f = nil, nil
	fr.takeArgument()
}

// prepareFrame puts a frame of type F in the top slot, reusing one that the slot
// has cached if it can. It panics if isNilTask.
//
//go:noinline
func prepareFrame[F any, P interface {
	*F
	frame
}](w *Worker, isNilTask bool) P {
	if isNilTask {
		panic(errNilTask)
	}
	t := w.deque.Top()
	if t == len(w.slots) {
		w.growSlots()
	}
	current := w.slots[t]
	if fr, ok := current.(P); ok { // growSlots has brought it back
		return fr
	}
	var fr P
	if current != nil {
		for link := &current.getHeader().cachedFrame; *link != nil; link = &(*link).getHeader().cachedFrame {
			if found, ok := (*link).(P); ok {
				fr, *link = found, found.getHeader().cachedFrame
				break
			}
		}
	}
	if fr == nil {
		fr = new(F)
		fr.getHeader().owner = w
		if chaos.Enabled {
			fr.getHeader().generation = chaos.NearWrap
			fr.getHeader().state.Store(chaos.NearWrap)
		}
	}
	h := fr.getHeader()
	h.index, h.cachedFrame = int32(t), current
	if current != nil {
		h.guard = current.getHeader().guard
	}
	w.slots[t] = fr
	return fr
}

// retainedSlotCount is how many slots and frames a worker keeps when it no longer
// needs more. That serves any balanced recursion.
const retainedSlotCount = 128 >> chaos.Shrink

// A slotReserve holds the slots beyond retainedSlotCount weakly while they are unused.
// A worker that keeps needing them allocates nothing, and the garbage collector
// frees them after a burst.
type slotReserve struct {
	unused weak.Pointer[[]frame]
	large  *[]frame // the same, while in use
	small  []frame  // the slots to return to then
}

func (w *Worker) growSlots() {
	w.checkGoroutineIfCheap()
	length := len(w.slots)
	if length == deque.Max {
		panic("pool: more than 1<<26 unjoined forks on one worker")
	}
	var slots []frame
	if length == retainedSlotCount {
		if w.slotReserve == nil {
			w.slotReserve = new(slotReserve)
		}
		r := w.slotReserve
		r.small, r.large = w.slots, r.unused.Value()
		if r.large == nil {
			r.large = new([]frame)
			r.unused = weak.Make(r.large)
		}
		slots = *r.large
	}
	if slots == nil {
		slots = make([]frame, max(2*length, min(retainedSlotCount, 8)))
	}
	copy(slots, w.slots)
	w.setSlots(slots)
}

func (w *Worker) setSlots(slots []frame) {
	s := w.deque.Lock()
	w.slots = slots
	w.unlockAndPublish(s, w.deque.Top())
}

// clearFrames drops what the frames above top refer to, and the slots of a burst.
func (w *Worker) clearFrames() {
	top := w.deque.Top()
	// Slots are used from the bottom up and cache their frames latest first, so the
	// first clear frame is the last in either direction.
	for _, fr := range w.slots[top:] {
		if fr == nil || fr.getHeader().scope == nil {
			break
		}
		for ; fr != nil && fr.getHeader().scope != nil; fr = fr.getHeader().cachedFrame {
			fr.clear()
		}
	}
	if len(w.slots) > retainedSlotCount && top < retainedSlotCount/2 {
		r := w.slotReserve
		*r.large, r.large = w.slots, nil
		copy(r.small, w.slots)
		w.setSlots(r.small)
	}
	if w.depth.Get() == 0 {
		w.rethrown = nil
	}
}
