package pool

import (
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/deque"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// This file is what a worker does while a thief has the frame that it joins.
// It takes only descendants of that frame: from the thief, or from a thief's thief.

// maxHelpTargets bounds how many deques one attempt to help reads.
const maxHelpTargets = 16

// A helpTarget says where descendants of a stolen frame may be found: in the thief's
// deque from startIndex up, for as long as the thief is still running the frame.
type helpTarget struct {
	frame      *header
	stealState uint32 // the frame's state at the time, without flags
	thief      *Worker
	startIndex int
}

// getHelpTarget is for a stolen frame. The caller is h's owner, or holds its deque's lock.
func (h *header) getHelpTarget() helpTarget {
	return helpTarget{h, h.state.Load() &^ (oneSteal - 1), h.thief, int(h.startIndex)}
}

// isValid reports whether the thief is still running the frame. If that is true under
// the thief's lock, the slots from startIndex up hold descendants.
func (t helpTarget) isValid() bool { return t.frame.state.Load()&^ownerParked == t.stealState }

func (h *header) isDone() bool { return h.state.Load()&frameDone != 0 }

// waitForThief returns when the thief of h has finished.
func (w *Worker) waitForThief(h *header) {
	w.checkGoroutine()
	if w.sched.IsBlocked() {
		defer w.suspendBlock()()
	}
	for !h.isDone() {
		if fr := w.helpJoin(h); fr != nil {
			w.runStolen(fr)
		} else if !h.isDone() {
			w.parkOnFrame(h)
		}
	}
}

// mustYield reports whether w has a permit that another worker needs.
func (w *Worker) mustYield() bool { return w.sched.HasPermit() && w.pool.sched.IsPermitOwed() }

// helpJoin spins until h is done or w can steal a descendant, which it returns. It
// gives up after sched.MaxSpinTime, or sooner if another worker needs the permit.
func (w *Worker) helpJoin(h *header) frame {
	var timeout time.Duration
	if w.pool.sched.Limits().CanSpin {
		timeout = sched.MaxSpinTime
	}
	for stopwatch := (spin.Stopwatch{}); !w.mustYield(); stopwatch.Update() {
		fr := w.stealDescendant(h.getHelpTarget(), stopwatch.Elapsed >= min(starvationTime, timeout))
		if fr != nil || stopwatch.Elapsed >= timeout {
			return fr
		}
		for range 8 {
			if h.isDone() {
				return nil
			}
			spin.Pause(1)
		}
	}
	return nil
}

// stealDescendant follows first, and the targets that it leads to, to a frame that w may run.
func (w *Worker) stealDescendant(first helpTarget, force bool) frame {
	var buffer [maxHelpTargets]helpTarget
	targets := append(buffer[:0], first)
	for i := 0; i < len(targets); i++ {
		target := targets[i]
		if target.thief == w {
			continue
		}
		availability, base := target.thief.deque.PeekAvailability()
		if base < target.startIndex || !target.isValid() {
			continue
		}
		if availability == deque.Public || availability == deque.Private && force {
			if fr := w.stealFrame(target.thief, force, &target); fr != nil {
				return fr
			}
		}
		// Locking a busy thief's deque slows it, so look further only when starved.
		if base > target.startIndex && force {
			targets = target.appendNested(targets)
		}
	}
	return nil
}

// appendNested appends targets for the descendants that others have stolen from t's thief.
func (t helpTarget) appendNested(targets []helpTarget) []helpTarget {
	s, isLocked := t.thief.deque.TryLock()
	if !isLocked {
		return targets
	}
	if t.isValid() {
		for i := max(t.startIndex, s.Base-4*maxHelpTargets); i < s.Base && len(targets) < cap(targets); i++ {
			if h := t.thief.slots[i].getHeader(); !h.isTombstone && !h.isDone() {
				targets = append(targets, h.getHelpTarget())
			}
		}
	}
	t.thief.deque.Unlock(s)
	return targets
}

// parkOnFrame releases w's permit until h is done, or its thief has published work.
func (w *Worker) parkOnFrame(h *header) {
	target, isYielding := h.getHelpTarget(), w.mustYield()
	event := w.beginWait()
	w.sched.PrepareWait()
	chaos.Point()
	isParked := h.state.CompareAndSwap(target.stealState, target.stealState|ownerParked)
	chaos.Point()
	// Pairs with unparkOwner: the thief sees the flag, or this sees what it published.
	availability, base := target.thief.deque.PeekAvailability()
	if isParked && !isYielding && availability == deque.Public && base >= target.startIndex && w.canTakeSlot(target.thief, base) {
		isParked = !h.state.CompareAndSwap(target.stealState|ownerParked, target.stealState)
	}
	if !isParked {
		w.resume(event)
		return
	}
	<-w.sched.WakeChannel()
	w.finishWait(event)
}

// unparkOwner wakes h's owner to help, if it is parked and can run. The caller is h's thief.
func (h *header) unparkOwner() {
	state := h.state.Load()
	if state&ownerParked == 0 {
		return
	}
	chaos.Point()
	owner, s := &h.owner.sched, &h.owner.pool.sched
	canRun := owner.State() == sched.Suspended || s.PermitCount() < s.Limits().Parallelism
	if canRun && h.state.CompareAndSwap(state, state&^ownerParked) {
		owner.Ready()
	}
}

// runStolen runs a frame that w has stolen.
func (w *Worker) runStolen(fr frame) {
	outer := w.stolenFrame
	defer func() { w.stolenFrame = outer }()
	w.stolenFrame = fr.getHeader()
	w.call(fr.getHeader().scope, fr)
}

// finish hands the frame back to its owner.
func (h *header) finish(_ *Worker, failure *PanicError) {
	h.failure = failure
	chaos.Point()
	for {
		state := h.state.Load()
		if !h.state.CompareAndSwap(state, state&^ownerParked|frameDone) {
			continue
		}
		if state&ownerParked != 0 {
			h.owner.sched.Ready()
		}
		return
	}
}
