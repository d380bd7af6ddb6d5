package sched

import (
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// starvedWorkPeriod is how many releases in a row go to the resume queue before
// one goes to queued work, so that tasks which block and resume in a loop starve
// nothing. The Go runtime polls its global queue at the same period.
const starvedWorkPeriod = 61

// The resumeQueue holds the blocked workers that are ready to continue. They get
// permits before new tasks do.
type resumeQueue struct {
	lock    spin.Word // holds the length of workers
	workers workerQueue

	releaseCount atomic.Uint32 // while work was pending too; may wrap
	handoffTime  atomic.Int64  // see TryReserveHandoff
	_            asm.Pad
}

// WaiterCount returns the length of the resume queue.
func (s *Scheduler) WaiterCount() int {
	length, _ := s.resumeQueue.lock.Peek()
	return length
}

// TryReserveHandoff reports whether one more long task may be suspended for new
// work. The interval grows with the square of the number already suspended, so
// that queued work starts in bounded time without all of it being started at once.
func (s *Scheduler) TryReserveHandoff(now time.Duration) bool {
	waiterCount := time.Duration(s.WaiterCount())
	last := s.resumeQueue.handoffTime.Load()
	return now-time.Duration(last) >= waiterCount*waiterCount*(TimeSlice/4) &&
		s.resumeQueue.handoffTime.CompareAndSwap(last, int64(now))
}

func (s *Scheduler) enqueueResume(w *Worker, atFront bool) {
	q := &s.resumeQueue
	q.lock.Lock()
	if atFront {
		q.workers.pushFront(w)
	} else {
		q.workers.pushBack(w)
	}
	s.grantPermitsAndUnlock()
	s.monitor.armIfWorkWaits() // the workers with permits may be blocked
}

// grantPermits passes free permits to the resume queue. old is the permit word
// from before the release that freed one.
func (s *Scheduler) grantPermits(old permitState) {
	if old&workPending != 0 && s.resumeQueue.releaseCount.Add(1)%starvedWorkPeriod == 0 {
		s.unparkForStarvedWork()
	}
	s.resumeQueue.lock.Lock()
	s.grantPermitsAndUnlock()
	s.monitor.armIfWorkWaits()
}

func (s *Scheduler) grantPermitsAndUnlock() {
	q := &s.resumeQueue
	var granted workerQueue
	for w := q.workers.first; w != nil; w = q.workers.first {
		if !s.tryAcquirePermit(ignoreSpareLimit|ignoreWaiters, w.loadState().permitCounts(), hasWaiters) {
			break
		}
		q.workers.remove(w)
		granted.pushBack(w)
	}
	length := q.workers.length
	var old permitState
	if length == 0 && s.loadPermits()&hasWaiters != 0 {
		old = permitState(s.permits.update(uint64(hasWaiters|workPending), 0, 0))
	}
	q.lock.Unlock(length)

	granted.wakeAll()
	if old&workPending != 0 {
		s.nodes[0].notifyIfWorkPending(false) // hasWaiters kept it from the free permits
	}
}

// resumeWithoutPermits moves the waiters that need no permit from Blocked to Retaken,
// and wakes them. The monitor calls it. It looks only at the front of a long queue.
func (s *Scheduler) resumeWithoutPermits() {
	if s.loadPermits()&hasWaiters == 0 {
		return
	}
	q := &s.resumeQueue
	var resumed workerQueue
	q.lock.Lock()
	for w, i := q.workers.first, 0; w != nil && i < maxProbeCount; i++ {
		next := w.next
		if w.Owner.CanResumeWithoutPermit() {
			q.workers.remove(w)
			w.storeState(Retaken)
			resumed.pushBack(w)
		}
		w = next
	}
	s.grantPermitsAndUnlock()
	resumed.wakeAll()
}

// unparkForStarvedWork gives a free permit to queued work, ahead of the resume queue.
func (s *Scheduler) unparkForStarvedWork() {
	first := int(s.resumeQueue.releaseCount.Load() / starvedWorkPeriod % uint32(len(s.nodes)))
	for _, n := range s.nodes[first].nearest {
		if n.LoadControl().Hints()&AnyWork != 0 && n.ScanQueues(AnyWork) != 0 {
			n.tryUnparkWorker(request{admission: ignoreWaiters, canCreate: true})
			return
		}
	}
}
