package sched

import (
	"slices"
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

// This file parks, unparks, creates and stops workers.

// spareTimeout is how long an idle spare lives, at most: long enough to serve the
// next burst of blocking, while its stack and thread are soon returned.
const spareTimeout = 500 * time.Millisecond >> chaos.Shrink

// Park releases w's permit, if it has one, and sleeps until w gets another. It
// returns false instead if w has been stopped, and must exit.
//
// If successor is not nil, the permit goes directly to a worker of that node.
func (w *Worker) Park(successor *Node) bool {
	n, s := w.node, w.node.scheduler
	now := goruntime.Now()
	w.handoffDeadline = 0
	n.mu.Lock()
	if w.Owner.HasBroadcast() {
		n.mu.Unlock()
		w.reacquirePermit()
		return true
	}
	before := w.loadState()
	next := Parked
	if n.isSurplusLocked(w) {
		next = Stopped
	}
	delta := w.setStateLocked(workerState(next))
	if next == Stopped {
		n.deregisterLocked(w)
	} else {
		n.pushIdleLocked(w, now)
	}
	isHandoff := successor != nil && before.state() == Running
	var old permitState
	if !isHandoff {
		// Under the lock, so that whoever acquires the permit finds w idle and creates no worker.
		old = s.releasePermits(delta)
	}
	n.mu.Unlock()

	if isHandoff {
		successor.unparkWithPermit()
	}
	// Producers have left their work to a searcher, and to a worker in its start hook.
	n.finishRelease(old, before.state() != Running || isHandoff)
	if next == Stopped {
		return false
	}
	<-w.wake
	w.spin.recordPark(goruntime.Now() - now)
	if w.State() == Stopped {
		return false
	}
	w.reacquirePermit()
	return true
}

// reacquirePermit waits for a permit, unless w has one.
func (w *Worker) reacquirePermit() {
	if w.State() == Retaken {
		w.TransitionToBlocked()
		w.TransitionToResumed()
	}
}

// isSurplusLocked reports whether w should exit rather than park.
func (n *Node) isSurplusLocked(w *Worker) bool {
	s := n.scheduler
	limits := s.Limits()
	return s.terminated.Load() || s.config.InBubble || s.WorkerCount()-limits.Parallelism > limits.MaxSpares ||
		w.CPUIndex() == NoCPUIndex && n.idleSpares.length >= maxIdleSpares
}

// maxIdleSpares bounds the goroutines that a burst of blocking leaves on one node.
const maxIdleSpares = 4 * initialSoftLimit

func (n *Node) getIdleQueue(w *Worker) *workerQueue {
	if w.CPUIndex() == NoCPUIndex {
		return &n.idleSpares
	}
	return &n.idleCores
}

func (n *Node) pushIdleLocked(w *Worker, now time.Duration) {
	w.makeWakeChannel()
	w.parkTime = now
	n.getIdleQueue(w).pushBack(w)
	n.scheduleReaperLocked(w.getExpiry(), now)
}

// tryUnparkWorker acquires a permit for an idle or new worker, and makes it search.
// It reports whether n has the searcher that r asks for.
func (n *Node) tryUnparkWorker(r request) bool {
	s := n.scheduler
	callerIndex := s.host.CallerCPUIndex(n.index)
	n.mu.Lock()
	if s.terminated.Load() || !r.isAdditional && n.LoadControl().SearchingCount() > 0 {
		n.mu.Unlock()
		return true
	}
	hasWorker := r.canCreate || n.idleCores.length+n.idleSpares.length > 0
	if !hasWorker || !s.tryAcquirePermit(r.admission, 0, workPending) {
		n.mu.Unlock()
		return false
	}
	w, cpuIndex := n.chooseWorkerLocked(callerIndex, r)
	n.activateAndUnlock(w, cpuIndex, workerState(Searching), 0)
	return true
}

// unparkWithPermit gives the permit that the caller has left to a worker of n.
func (n *Node) unparkWithPermit() {
	callerIndex := n.scheduler.host.CallerCPUIndex(n.index)
	n.mu.Lock()
	w, cpuIndex := n.chooseWorkerLocked(callerIndex, request{canCreate: true, callerWillWait: true})
	n.activateAndUnlock(w, cpuIndex, workerState(Searching), goruntime.Now()+TimeSlice)
}

// chooseWorkerLocked returns the idle worker to unpark, or nil to create one, and a
// vacant CPU index for it, or NoCPUIndex to leave its index alone.
//
// Core workers go before spares, and the most recently parked first, so that the
// others time out. The worker of the caller's CPU goes first or last, as r says.
func (n *Node) chooseWorkerLocked(callerIndex int, r request) (w *Worker, cpuIndex int) {
	canFill := r.canCreate || n.idleSpares.length > 0
	var own *Worker
	isOwnVacant := false
	if callerIndex != NoCPUIndex && callerIndex < len(n.cores) {
		own = n.cores[callerIndex]
		isOwnVacant = own == nil && canFill
		if own != nil && own.State() != Parked {
			own = nil
		}
	}
	if !r.callerWillWait || own == nil && !isOwnVacant {
		w = n.idleCores.last
		if w != nil && w == own {
			w = w.previous
		}
		if w != nil {
			return w, NoCPUIndex
		}
		cpuIndex = n.findVacancyLocked(callerIndex)
		if cpuIndex != NoCPUIndex && canFill {
			return n.idleSpares.last, cpuIndex
		}
	}
	switch {
	case own != nil:
		return own, NoCPUIndex
	case isOwnVacant:
		return n.idleSpares.last, callerIndex
	}
	return n.idleSpares.last, NoCPUIndex
}

// findVacancyLocked returns a CPU index other than excluded that has no worker, or
// NoCPUIndex. Indices are filled from the lowest up, so the search starts where
// the first vacancy usually is.
func (n *Node) findVacancyLocked(excluded int) int {
	if n.coreCount == len(n.cores) {
		return NoCPUIndex
	}
	for offset := range n.cores {
		i := (max(n.coreCount-1, 0) + offset) % len(n.cores)
		if n.cores[i] == nil && i != excluded {
			return i
		}
	}
	return NoCPUIndex
}

// activateAndUnlock moves w, which is parked, or else a new worker, to state next,
// and wakes it. The permit word counts it already.
func (n *Node) activateAndUnlock(w *Worker, cpuIndex int, next workerState, handoffDeadline time.Duration) {
	isNew := w == nil
	w = n.activateLocked(w, cpuIndex, next)
	w.handoffDeadline = handoffDeadline
	n.mu.Unlock()
	w.notify(isNew)
}

func (n *Node) activateLocked(w *Worker, cpuIndex int, next workerState) *Worker {
	if w == nil {
		w = n.scheduler.host.NewWorker(n.index)
		n.workerCount++
		n.scheduler.workerCount.Add(1)
	} else {
		n.getIdleQueue(w).remove(w)
	}
	if cpuIndex != NoCPUIndex {
		n.setCPUIndexLocked(w, cpuIndex)
	}
	n.wakeCount++
	w.setStateLocked(next)
	return w
}

func (w *Worker) notify(isNew bool) {
	if !isNew {
		w.wake <- struct{}{}
		return
	}
	w.Owner.StartGoroutine()
	s := w.node.scheduler
	if limits := s.Limits(); s.WorkerCount()-limits.Parallelism > limits.MaxSpares {
		w.node.stopIdleWorkerElsewhere()
	}
}

// Deliver calls enqueue, under n's lock, with the core worker of cpuIndex, or with
// a new worker if that is vacant or NoCPUIndex. enqueue must make the worker's
// HasBroadcast true. The worker is woken if necessary, whatever the limit on spares.
func (n *Node) Deliver(cpuIndex int, enqueue func(*Worker)) {
	n.mu.Lock()
	var w *Worker
	if uint(cpuIndex) < uint(len(n.cores)) {
		w = n.cores[cpuIndex]
	} else {
		cpuIndex = NoCPUIndex
	}
	isNew := w == nil
	isAsleep := isNew || w.State() == Parked
	if isAsleep {
		next := workerState(Retaken) | countBlocked // it acquires its own permit
		n.scheduler.permits.update(uint64(quiescent), 0, uint64(next.permitCounts()))
		w = n.activateLocked(w, cpuIndex, next)
	}
	enqueue(w)
	n.mu.Unlock()
	if isAsleep {
		w.notify(isNew)
	}
}

// setCPUIndexLocked gives w, which is in no idle queue, a vacant index or NoCPUIndex.
func (n *Node) setCPUIndexLocked(w *Worker, cpuIndex int) {
	if old := w.CPUIndex(); old != NoCPUIndex {
		n.cores[old] = nil
		n.coreCount--
	}
	if cpuIndex != NoCPUIndex {
		n.cores[cpuIndex] = w
		n.coreCount++
	}
	w.cpuIndex.Store(int32(cpuIndex))
}

// demoteExcessCores resizes n.cores to the limits. The workers that lose their
// index become spares.
func (n *Node) demoteExcessCores() {
	n.mu.Lock()
	defer n.mu.Unlock()
	coreCount := n.getLimits().CoreCount
	for _, w := range n.cores[min(coreCount, len(n.cores)):] {
		switch {
		case w == nil:
		case w.State() == Parked:
			n.idleCores.remove(w)
			n.setCPUIndexLocked(w, NoCPUIndex)
			n.pushIdleLocked(w, goruntime.Now())
		default:
			n.setCPUIndexLocked(w, NoCPUIndex)
		}
	}
	n.cores = slices.Grow(n.cores, max(0, coreCount-len(n.cores)))[:coreCount]
}

func (n *Node) hasIdleSpare() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.idleSpares.length > 0
}
