package sched

import "github.com/forkjoin/forkjoin/pool/internal/chaos"

// This file announces work, and decides how many workers to unpark for it and where.

// SignalWork announces work that the caller has just queued on n. While a worker
// is searching there, or the pool is saturated, it takes two loads.
//
// callerWillWait says that the caller is likely to sleep until the work is done, so
// that the best worker is the one pinned to its CPU, which is awake. Otherwise that
// one is the worst.
func (n *Node) SignalWork(hints Hints, callerWillWait bool) {
	control := n.LoadControl()
	if control.Hints()&hints != hints {
		control = n.RaiseHints(hints)
	}
	chaos.Point()
	if control.SearchingCount() > 0 || hints != Awaited && n.scheduler.IsWorkPending() {
		return
	}
	n.unparkWorkers(hints, request{callerWillWait: callerWillWait})
}

// SignalWork announces work that was just added to w's own queues, under their lock.
// Any goroutine may call it.
func (w *Worker) SignalWork(hints Hints) {
	// Pairs with trySetStateLocked and tryUnlist, which scan w's queues after their change.
	if !w.loadState().hasPermit() && w.inactiveIndex.Load() < 0 {
		w.node.mu.Lock()
		w.listAsInactiveLocked()
		w.node.mu.Unlock()
	}
	w.node.SignalWork(hints, false)
}

// notifyIfWorkPending makes sure that a worker is searching for each kind of queued
// work. Of the shared work it considers only that nearest to n: the searchers will
// notify in their turn.
//
// With fanOut it adds up to two more. Each searcher that finds work does so, which
// starts W workers in log W steps.
func (n *Node) notifyIfWorkPending(fanOut bool) {
	kinds := AnyWork
	for _, other := range n.nearest {
		kinds &^= other.notifyNode(kinds, fanOut) & Shared
	}
}

// notifyNode is notifyIfWorkPending for n's own work of the given kinds. It
// returns the kinds that it found.
func (n *Node) notifyNode(kinds Hints, fanOut bool) Hints {
	s, control := n.scheduler, n.LoadControl()
	switch {
	case control.Hints()&kinds == 0:
		return 0
	case control.Hints()&Awaited == 0 && s.IsWorkPending():
		return 0
	case control.SearchingCount() > 0 && (!fanOut || s.countMissingSearchers() <= 0):
		return 0
	}
	hints := n.recheckHints()
	if hints == 0 {
		return 0
	}
	n.unparkWorkers(hints, request{})
	for i := 0; fanOut && i < 2 && hints != Awaited && s.FreePermitCount() > 0 && s.countMissingSearchers() > 0; i++ {
		n.unparkWorkers(hints&^Awaited, request{isAdditional: true})
	}
	return hints
}

// countMissingSearchers returns how many more workers may search. As in the Go
// runtime, half of those with a permit may, since each searcher slows the others'
// queues. The sum is not atomic, and need not be.
func (s *Scheduler) countMissingSearchers() int {
	searchingCount, activeCount := 0, 0
	for _, n := range s.nodes {
		control, startingCount := n.LoadControl(), int(n.startingCount.Load())
		searchingCount += control.SearchingCount() + startingCount
		activeCount += control.ActiveCount() + startingCount
	}
	return max(2, (activeCount+1)/2) - searchingCount
}

// A request describes a worker to unpark.
type request struct {
	admission      admission
	isAdditional   bool // even if the node has a searcher
	callerWillWait bool
	canCreate      bool
}

// unparkWorkers gets a searcher for each kind of n's work in hints, as near to it
// as a node has capacity. If it cannot, it leaves the work to the next release of a
// permit and to the monitor.
func (n *Node) unparkWorkers(hints Hints, r request) {
	if n.tryAddSearchers(hints, r) {
		return
	}
	// The caller is often a new spare. Creating a worker would double its stack, so the prober does that.
	blocked, blockedState := n.findBlockedWorker()
	if blocked != nil && n.hasIdleSpare() {
		old, hasRetaken := blocked.tryRetake(blockedState)
		if hasRetaken {
			isServed := n.tryAddSearchers(hints, r)
			n.passOnPermit(old)
			if isServed {
				return
			}
		}
	}
	s := n.scheduler
	state := s.loadPermits()
	if s.countFreePermits(state, ignoreSpareLimit) > 0 && s.countFreePermits(state, admitNewTask) <= 0 {
		s.deniedCount.Add(1)
	}
	s.monitor.arm()
}

func (n *Node) tryAddSearchers(hints Hints, r request) bool {
	isServed := true
	if hints&Awaited != 0 {
		awaited := r
		awaited.admission = ignoreSpareLimit
		isServed = n.tryAddSearcher(awaited, n.getLimits().Capacity)
	}
	if hints&NodeBound != 0 {
		isServed = n.tryAddSearcher(r, n.getLimits().Capacity) && isServed
	}
	if hints&Shared == 0 {
		return isServed
	}
	for _, other := range n.nearest {
		if other.tryAddSearcher(r, other.getLimits().CoreCount) {
			return isServed
		}
	}
	return false
}

// tryAddSearcher reports whether n has the searcher that r asks for, or a starting
// worker in its stead. It unparks one only while fewer than capacity are active.
func (n *Node) tryAddSearcher(r request, capacity int) bool {
	s, control := n.scheduler, n.LoadControl()
	if control.SearchingCount() > 0 && !r.isAdditional {
		return true
	}
	if s.trySetWorkPending(r.admission) || control.ActiveCount() >= capacity {
		return false
	}
	// A slow start hook must not make each signal start one more worker.
	startingCount := int(n.startingCount.Load())
	r.canCreate = startingCount == 0 || r.isAdditional && control.ActiveCount()+startingCount < capacity
	return n.tryUnparkWorker(r) || !r.canCreate && !r.isAdditional
}

// trySetWorkPending sets the workPending flag and returns true, unless a permit is free.
func (s *Scheduler) trySetWorkPending(exemptions admission) bool {
	for {
		old := s.loadPermits()
		if s.countFreePermits(old, exemptions) > 0 {
			return false
		}
		if old&workPending != 0 || s.permits.compareAndSwap(uint64(old), uint64(old|workPending)) {
			return true
		}
	}
}

// RefreshHints lowers n's stale hints, for a thief that has found nothing there.
func (n *Node) RefreshHints() {
	if hints := n.recheckHints(); hints != 0 {
		n.unparkWorkers(hints, request{})
	}
}

// recheckHints makes n's hints agree with its queues, and returns them. The caller
// must act on them: others may have seen one lowered meanwhile.
func (n *Node) recheckHints() Hints {
	raised := n.LoadControl().Hints() & AnyWork
	found := n.ScanQueues(raised)
	stale := raised &^ found
	if stale != 0 {
		// Pairs with SignalWork: it sees the hint lowered, or the second scan sees its work.
		n.lowerHints(stale)
		found |= n.ScanQueues(stale)
	}
	control := n.RaiseHints(found)
	if stale&^found != 0 && control.Hints()&Hidden != 0 {
		n.scheduler.monitor.requestFence()
	}
	return found
}

// ScanQueues returns the kinds of work that n holds. It stops once it has seen
// every kind in sufficient.
func (n *Node) ScanQueues(sufficient Hints) Hints {
	found := n.scheduler.host.ScanQueues(n.index)
	var probeCount uint64
	for w := range n.VisibleWorkers {
		if (found|Awaited)&sufficient == sufficient { // no worker's queue has awaited work
			break
		}
		probeCount++
		chaos.Point()
		found |= w.Owner.ScanQueues()
	}
	if probeCount > 0 {
		n.probeCount.Add(probeCount)
	}
	return found
}
