package sched

import "math"

// A permitState is the value of the pool-wide permit word.
type permitState uint64

const (
	permitBits  = 16 // Parallelism is below 1<<15
	limitedBits = 20
	blockedBits = 25

	onePermit  permitState = 1
	oneLimited permitState = onePermit << permitBits
	oneBlocked permitState = oneLimited << limitedBits

	workPending permitState = oneBlocked << blockedBits // queued work waits for a permit
	hasWaiters  permitState = workPending << 1          // the resume queue is not empty
	quiescent   permitState = workPending << 2          // no permit was acquired since BeginQuiescenceCheck

	// maxLimitedCount leaves a margin for the workers that block concurrently.
	maxLimitedCount = 1<<limitedBits - 1<<permitBits
)

// permitCount returns how many workers have a permit.
func (s permitState) permitCount() int { return int(s & (oneLimited - 1)) }

// blockedCount returns how many workers are in a task or hook without a permit.
func (s permitState) blockedCount() int { return int(s & (workPending - 1) / oneBlocked) }

// limitedCount returns how many of those count against the soft limit on spares.
func (s permitState) limitedCount() int { return int(s & (oneBlocked - 1) / oneLimited) }

func (s permitState) isIdle() bool { return s&(workPending-1) == 0 }

// An admission names the conditions that a request for a permit is exempt from.
type admission uint8

const (
	admitNewTask     admission = 0
	ignoreSpareLimit admission = 1 // for awaited work, and to resume a task
	ignoreWaiters    admission = 2 // for the resume queue itself, and starved work
)

func (s *Scheduler) loadPermits() permitState { return permitState(s.permits.value.Load()) }

// countSpareCapacity returns how many more workers the limits on spares allow.
func (s *Scheduler) countSpareCapacity(state permitState, limits *Limits) int {
	capacity := min(limits.MaxSpares-state.blockedCount(), int(s.softLimit.value.Load())-state.limitedCount())
	return capacity + limits.Parallelism - state.permitCount()
}

func (s *Scheduler) countFreePermits(state permitState, exemptions admission) int {
	if state&hasWaiters != 0 && exemptions&ignoreWaiters == 0 {
		return 0
	}
	limits := s.Limits()
	free := limits.Parallelism - state.permitCount()
	if exemptions&ignoreSpareLimit == 0 {
		free = min(free, s.countSpareCapacity(state, limits))
	}
	return free
}

// tryAcquirePermit acquires a permit, and in the same operation stops counting a
// blocked worker whose counts are blocked. If no permit is free it sets the flags
// onFailure, which pair with releasePermits: the next release sees them.
func (s *Scheduler) tryAcquirePermit(exemptions admission, blocked, onFailure permitState) bool {
	for {
		old := s.loadPermits()
		if s.countFreePermits(old-blocked, exemptions) > 0 {
			if s.permits.compareAndSwap(uint64(old), uint64(old&^quiescent-blocked+onePermit)) {
				return true
			}
		} else if old&onFailure == onFailure || s.permits.compareAndSwap(uint64(old), uint64(old|onFailure)) {
			return false
		}
	}
}

// releasePermits adds delta to the counts and clears workPending. It returns the
// old word, which the caller must pass to handlePermitRelease after unlocking.
func (s *Scheduler) releasePermits(delta permitState) permitState {
	return permitState(s.permits.update(uint64(workPending|quiescent), 0, uint64(delta)))
}

// handlePermitRelease follows every change that may let more work run. old is the
// permit word from before the change, which was made on node n.
func (n *Node) handlePermitRelease(old permitState) {
	n.passOnPermit(old)
	if s := n.scheduler; s.IsIdle() {
		s.host.HandleIdle()
	}
}

func (n *Node) passOnPermit(old permitState) {
	if old&hasWaiters != 0 {
		n.scheduler.grantPermits(old)
	}
	if old&workPending != 0 || n.LoadControl().Hints()&AnyWork != 0 {
		n.notifyIfWorkPending(false)
	}
}

// FreePermitCount returns how many more workers could start on a task.
func (s *Scheduler) FreePermitCount() int { return s.countFreePermits(s.loadPermits(), admitNewTask) }

// PermitCount returns how many workers have a permit.
func (s *Scheduler) PermitCount() int { return s.loadPermits().permitCount() }

// IsWorkPending reports whether queued work may be waiting for a permit.
func (s *Scheduler) IsWorkPending() bool { return s.loadPermits()&workPending != 0 }

// IsPermitOwed reports whether a worker should release its permit soon: another
// waits to resume, or Parallelism has been lowered.
func (s *Scheduler) IsPermitOwed() bool { return s.loadPermits()&hasWaiters != 0 || s.IsOverLimit() }

// IsOverLimit reports whether more workers have a permit than Parallelism allows.
func (s *Scheduler) IsOverLimit() bool { return s.PermitCount() > s.Limits().Parallelism }

// IsOverSpareLimit reports whether workers were started past the limit on spares.
// They may take only awaited work.
func (s *Scheduler) IsOverSpareLimit() bool {
	state := s.loadPermits()
	return state.blockedCount() > 0 && s.countSpareCapacity(state, s.Limits()) < 0
}

// IsSpareLimitReached reports whether the hard limit would deny a spare to one
// more worker that blocks.
func (s *Scheduler) IsSpareLimitReached() bool {
	return s.loadPermits().blockedCount() >= s.Limits().MaxSpares
}

// HasHardLimit reports whether the scheduler may deny a spare indefinitely.
func (s *Scheduler) HasHardLimit() bool { return s.Limits().MaxSpares < math.MaxInt32 }

// IsIdle reports whether no worker has a permit or is blocked.
func (s *Scheduler) IsIdle() bool { return s.loadPermits().isIdle() }

// BeginQuiescenceCheck reports whether the scheduler is idle. If so,
// EndQuiescenceCheck later reports whether it has been idle throughout. Callers
// exclude one another.
func (s *Scheduler) BeginQuiescenceCheck() bool {
	for {
		old := s.loadPermits()
		if !old.isIdle() {
			return false
		}
		if s.permits.compareAndSwap(uint64(old), uint64(old|quiescent)) {
			return true
		}
	}
}

// EndQuiescenceCheck reports whether no worker has run since BeginQuiescenceCheck.
func (s *Scheduler) EndQuiescenceCheck() bool { return s.loadPermits()&quiescent != 0 }
