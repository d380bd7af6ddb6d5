package sched

import (
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

// This file has a worker's transitions, except parking and unparking (park.go).
//
// A transition that gains or loses a permit is made under the node's lock, by
// setStateLocked. Only those between Searching and Running take no lock. Other
// goroutines change a worker's state in two cases: one that sees it blocked moves it
// from Running or the resume queue to Retaken, and a waker unparks it from Parked or Stopped.

// trySetStateLocked changes w from old to next, and updates its node's lists and
// control word. The caller updates the permit word.
func (w *Worker) trySetStateLocked(old, next workerState) bool {
	chaos.Point()
	if !w.state.CompareAndSwap(uint64(old), uint64(old&^(oneSequence-1)+oneSequence|next)) {
		return false
	}
	n := w.node
	if next.hasPermit() && !old.hasPermit() {
		w.activeIndex = n.active.add(w)
	}
	if old.hasPermit() && !next.hasPermit() {
		// Pairs with Worker.SignalWork: it sees the new state, or this scan sees its work.
		if w.Owner.ScanQueues() != 0 || next.state() == Retaken && w.mayHaveWork() {
			w.listAsInactiveLocked()
		}
		n.active.remove(w.activeIndex).activeIndex = w.activeIndex
	}
	n.control.update(0, 0, uint64(next.controlCounts()-old.controlCounts()))
	return true
}

// setStateLocked returns the amount by which the permit word must change.
func (w *Worker) setStateLocked(next workerState) permitState {
	old := w.loadState()
	w.trySetStateLocked(old, next) // only w itself changes the state without the lock
	return next.permitCounts() - old.permitCounts()
}

// release moves w to a state without a permit, and lets other work have the permit.
func (w *Worker) release(next workerState) {
	n := w.node
	n.mu.Lock()
	wasSearching := w.State() == Searching
	old := n.scheduler.releasePermits(w.setStateLocked(next))
	n.mu.Unlock()
	n.finishRelease(old, wasSearching)
}

func (n *Node) finishRelease(old permitState, wasSearching bool) {
	if wasSearching {
		old |= workPending // producers have left their work to the searcher
	}
	n.handlePermitRelease(old)
}

// storeState changes w's state without the lock, and keeps its counts in the permit
// word. No other goroutine may be able to change the old state.
func (w *Worker) storeState(next State) {
	w.state.StoreRelease(uint64(w.loadState()&^stateMask + oneSequence | workerState(next)))
}

// TryTransitionToSearching moves a Running worker that has found no task to
// Searching. It fails if enough workers are searching; w should then park.
func (w *Worker) TryTransitionToSearching() bool {
	n, old := w.node, w.loadState()
	if old.state() != Running || n.scheduler.countMissingSearchers() <= 0 {
		return false
	}
	if !w.state.CompareAndSwap(uint64(old), uint64(old&^stateMask+oneSequence|workerState(Searching))) {
		return false
	}
	n.control.update(0, 0, uint64(oneSearching))
	return true
}

// TransitionToRunning moves a Searching worker that has taken a task to Running.
// Producers may have counted on it, so it wakes others for the remaining work.
func (w *Worker) TransitionToRunning() {
	n := w.node
	n.control.update(0, 0, ^uint64(oneSearching-1))
	w.storeState(Running)
	n.notifyIfWorkPending(true)
	n.scheduler.monitor.armIfWorkWaits()
}

// TransitionToBlocked releases w's permit in the middle of a task. The worker
// continues after TransitionToResumed, or after Ready and FinishWait.
func (w *Worker) TransitionToBlocked() {
	if w.State() == Unbounded {
		w.storeState(Suspended)
		return
	}
	w.release(w.getBlockedState(Blocked))
}

// IsBlocked reports whether w is between TransitionToBlocked and its resumption.
func (w *Worker) IsBlocked() bool { return w.State() == Blocked || w.State() == Suspended }

// TransitionToResumed undoes TransitionToBlocked. It waits in the resume queue if
// no permit is free.
func (w *Worker) TransitionToResumed() {
	s, old := w.node.scheduler, w.loadState()
	if old.state() == Blocked && !s.tryAcquirePermit(ignoreSpareLimit, old.permitCounts(), 0) {
		w.makeWakeChannel()
		s.enqueueResume(w, false)
		<-w.wake
	}
	w.FinishWait()
}

// ResumeWithoutWaiting is TransitionToResumed, but moves w to Retaken if no permit is free.
func (w *Worker) ResumeWithoutWaiting() {
	s, old := w.node.scheduler, w.loadState()
	if old.state() == Blocked && !s.tryAcquirePermit(ignoreSpareLimit, old.permitCounts(), 0) {
		s.retakenCount.Add(1)
		w.storeState(Retaken)
	}
	w.FinishWait()
}

// PrepareWait lets other goroutines call Ready on w, which is blocked.
func (w *Worker) PrepareWait() { w.makeWakeChannel() }

// Ready ends the wait that w has prepared: WakeChannel gets a value once w has a
// permit. w goes to the front of the resume queue, so that a short join never waits
// for unrelated work. Any goroutine may call it, once for each wait.
func (w *Worker) Ready() {
	if w.State() == Suspended {
		w.wake <- struct{}{}
		return
	}
	w.node.scheduler.enqueueResume(w, true)
}

// FinishWait moves w to Running after it has received from WakeChannel.
func (w *Worker) FinishWait() {
	if w.State() == Suspended {
		w.storeState(Unbounded)
	}
	if w.State() != Blocked { // it continues without a permit
		return
	}
	n := w.node
	n.mu.Lock()
	w.setStateLocked(workerState(Running)) // the permit word was updated with the acquisition
	n.mu.Unlock()
	n.scheduler.monitor.armIfWorkWaits()
}

// TryContinue reports whether w, which has finished a task, may take another. If
// not, it must park. A Retaken worker acquires a permit here.
func (w *Worker) TryContinue() bool {
	s, state := w.node.scheduler, w.loadState()
	s.softLimit.recordProgress()
	if state.hasPermit() {
		permits := s.loadPermits()
		return permits.permitCount() <= s.Limits().Parallelism && (permits&hasWaiters == 0 || w.HasHandoffTime())
	}
	hasFreePermit := s.countFreePermits(s.loadPermits(), ignoreSpareLimit) > 0 // to save taking the lock
	if hasFreePermit && w.tryActivate(Running, admitNewTask) {
		return true
	}
	if s.loadPermits()&(workPending|hasWaiters) != workPending {
		return false
	}
	// Taking a blocked worker's permit saves parking w, and unparking another for the same work.
	blocked, blockedState := w.node.findBlockedWorker()
	if blocked == nil {
		return false
	}
	old, hasRetaken := blocked.tryRetake(blockedState)
	if !hasRetaken {
		return false
	}
	defer w.node.passOnPermit(old)
	return w.tryActivate(Running, admitNewTask)
}

// tryActivate moves w from Retaken or Stopped to next, if a permit is free.
func (w *Worker) tryActivate(next State, exemptions admission) bool {
	n, s := w.node, w.node.scheduler
	n.mu.Lock() // tryRetake updates the permit word after the state, under this lock
	hasPermit := s.tryAcquirePermit(exemptions, w.loadState().permitCounts(), 0)
	if hasPermit {
		w.setStateLocked(workerState(next))
	}
	n.mu.Unlock()
	if hasPermit {
		s.monitor.armIfWorkWaits()
	}
	return hasPermit
}

// HasHandoffTime reports whether w got its permit from HandoffPermit less than a
// time slice ago.
func (w *Worker) HasHandoffTime() bool {
	if w.handoffDeadline != 0 && goruntime.Now() >= w.handoffDeadline {
		w.handoffDeadline = 0
	}
	return w.handoffDeadline != 0
}

// TimeSlice is how long a task runs before it yields to waiting work at a fork or
// an inline wait, and how long the worker that gets its permit serves that work.
const TimeSlice = 4 * time.Millisecond >> chaos.Shrink

// TryHandoffPermit moves w from Running to Blocked, and passes its permit directly
// to a worker of target. It fails if the limit on spares allows no more workers.
func (w *Worker) TryHandoffPermit(target *Node) bool {
	n, s := w.node, w.node.scheduler
	next := workerState(Blocked) | countBlocked
	n.mu.Lock()
	isAllowed := w.State() == Running
	for isAllowed {
		old := s.loadPermits()
		isAllowed = s.countSpareCapacity(old, s.Limits()) > 0
		if isAllowed && s.permits.compareAndSwap(uint64(old), uint64(old+oneBlocked)) {
			w.setStateLocked(next)
			break
		}
	}
	n.mu.Unlock()
	if isAllowed {
		target.unparkWithPermit()
	}
	return isAllowed
}

// TransitionToUnbounded releases w's permit, and lets its task continue without
// one, as a spare would, until LeaveUnbounded. It reports whether w had to change.
func (w *Worker) TransitionToUnbounded() bool {
	if w.State() == Unbounded {
		return false
	}
	w.release(workerState(Unbounded) | countBlocked)
	return true
}

// LeaveUnbounded moves w to Retaken, so that it acquires a permit when it next can.
func (w *Worker) LeaveUnbounded() { w.storeState(Retaken) }

// BeginHook moves w, in any state, to Unbounded for Config.OnStart or OnStop. A
// hook may be slow, so it holds no permit.
func (w *Worker) BeginHook(isStart bool) {
	if isStart && !w.isStarting {
		w.isStarting = true
		w.node.startingCount.Add(1) // before it stops counting as a searcher
	}
	w.TransitionToUnbounded()
}

// EndHook moves w to Retaken, or after a start hook to Searching if a permit is free.
// Producers have counted on a starting worker as on a searcher, so if it has no permit
// it must call Park next.
func (w *Worker) EndHook() {
	w.LeaveUnbounded()
	if !w.isStarting {
		return
	}
	w.tryActivate(Searching, ignoreSpareLimit) // it was admitted before, perhaps for awaited work
	w.isStarting = false
	w.node.startingCount.Add(-1)
}

// TryAttach moves the worker of an external caller from Stopped to Running, if a
// permit is free.
func (w *Worker) TryAttach() bool { return w.tryActivate(Running, admitNewTask) }

// AttachUnbounded moves the worker of an external caller from Stopped to Unbounded.
// It writes no shared word.
func (w *Worker) AttachUnbounded() { w.storeState(Unbounded) }

// TransitionToStopped ends an external caller's attachment, or a worker's stop hook.
func (w *Worker) TransitionToStopped() {
	if w.loadState().permitCounts() == 0 {
		w.storeState(Stopped)
		return
	}
	w.release(workerState(Stopped))
}

// tryRetake moves w from Running to Retaken, unless it has made any transition since
// its state was old. Whoever has seen it blocked in that state may call it, and must
// then give the permit word that it returns to passOnPermit.
func (w *Worker) tryRetake(old workerState) (permits permitState, hasRetaken bool) {
	n, next := w.node, w.getBlockedState(Retaken)
	n.mu.Lock()
	defer n.mu.Unlock()
	if !w.trySetStateLocked(old, next) {
		return 0, false
	}
	n.scheduler.retakenCount.Add(1) // first, so that Stats shows it before its effects
	n.scheduler.monitor.failureCount.Store(0)
	return n.scheduler.releasePermits(next.permitCounts() - onePermit), true
}

func (w *Worker) tryRetakeAndPassOn(old workerState) bool {
	permits, hasRetaken := w.tryRetake(old)
	if hasRetaken {
		w.node.passOnPermit(permits)
	}
	return hasRetaken
}
