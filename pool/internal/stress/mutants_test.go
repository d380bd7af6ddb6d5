package stress

const schedDirectory = "internal/sched/"

var mutants = []mutant{
	// The deque.
	{"force-without-membarrier", "internal/deque/deque.go", "fence.Sync()", "true", litmus},
	{"no-unpop", "join.go", "w.deque.Unpop(int(h.index))", "", forks},
	{"steal-tombstone", "steal.go", "victim.slots[s.Base].getHeader().isTombstone", "false", forks},
	{"steal-node-bound-frame", "steal.go", "|| w.canServe(victim.partition)", "|| true", steals},

	// Joins.
	{"join-uses-stale-index", "fork.go", "down.\n\tw, t = fr.owner, int(fr.index)", "down.", forks},
	{"guard-keeps-stale-slot", "join.go", "queued.guard.slot, free.guard = to, nil", "free.guard = nil", forks},
	{"panic-skips-second-half", "unwind.go", "g.joinFrames(w)", "", forks},
	{"help-invalid-target", "steal.go", "target.startIndex && target.isValid()", "target.startIndex", steals},
	{"help-below-start-index", "steal.go", "w, int32(w.deque.Top())", "w, 0", steals},
	{"park-on-finished-frame", "help.go", "h.state.CompareAndSwap(target.stealState, target.stealState|ownerParked)", "h.state.Or(ownerParked) >= 0", steals},

	// Wake-ups.
	{"fork-without-signal", "join.go", "w.sched.SignalWork(", "_ = (", wakes},
	{"lower-hint-without-rescan", schedDirectory + "signal.go", "found |= n.ScanQueues(stale)", "", wakes},
	{"park-without-notify", schedDirectory + "permits.go", "n.notifyIfWorkPending(false)", "", wakes},
	{"run-without-notify", schedDirectory + "transition.go", "n.notifyIfWorkPending(true)", "", wakes},
	{"park-with-broadcast", schedDirectory + "park.go", "w.Owner.HasBroadcast()", "false", queues},
	{"sleep-without-recheck", "wait.go", "if isReady() {\n\t\tl.lock", "if false {\n\t\tl.lock", queues},

	// The active and inactive lists.
	{"release-without-listing", schedDirectory + "transition.go", "w.listAsInactiveLocked()", "", mixed},
	{"signal-without-listing", schedDirectory + "signal.go", "w.listAsInactiveLocked()", "", mixed},

	// Permits.
	{"work-pending-not-cleared", schedDirectory + "permits.go", "uint64(workPending|quiescent)", "uint64(quiescent)", queues},
	{"release-ignores-waiters", schedDirectory + "permits.go", "n.scheduler.grantPermits(old)", "", queues},
	{"resume-without-permit-limit", schedDirectory + "permits.go", "s.countFreePermits(old-blocked, exemptions) > 0", "blocked != 0 || s.countFreePermits(old, exemptions) > 0", queues},

	// The monitor.
	{"monitor-not-armed", schedDirectory + "signal.go", "s.monitor.arm()", "", wakes},
	{"retake-keeps-permit", schedDirectory + "transition.go", "next.permitCounts() - onePermit", "next.permitCounts()", blocking},
	{"retake-ignores-transition", schedDirectory + "transition.go", "w.state.CompareAndSwap(uint64(old), uint64(old&^(oneSequence-1)", "w.state.CompareAndSwap(w.state.Load(), uint64(old&^(oneSequence-1)", blocking},
	{"soft-limit-never-rises", schedDirectory + "soft_limit.go", "case now-l.stallTime < raiseInterval:", "case true:", blocking},

	// Groups.
	{"start-without-proxies", "group_run.go", "g.unlockAndQueueProxies(w, mode)\n\tif hasCapacity {", "g.tasks.Unlock()\n\tif hasCapacity {", wakes},
	{"rejected-producer-keeps-wake-up", "group.go", "g.capacityWaiters.wake(1) // we", "// we", shutdowns},

	// Shutdown.
	{"phase-checked-before-lock", "task_queue.go", "length := d.queue.Lock()\n\tif life.hasReached(stopping) || !isAccepted && life.hasReached(draining) {",
		"isRejected := life.hasReached(stopping) || !isAccepted && life.hasReached(draining)\n\tlength := d.queue.Lock()\n\tif isRejected {", shutdowns},
	{"attach-ignores-phase", "external.go", "!w.sched.TryAttach() || p.life.hasReached(draining)", "!w.sched.TryAttach()", shutdowns},
	{"quiescence-without-end-check", "lifecycle.go", "return p.sched.EndQuiescenceCheck()", "return true", shutdowns},
	{"terminate-count-ignored", "lifecycle.go", "isDelayed := l.terminateCount.Load() > 0", "isDelayed := false", shutdowns},
}
