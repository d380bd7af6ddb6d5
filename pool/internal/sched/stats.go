package sched

import (
	"errors"
	"fmt"
	"sync/atomic"
)

// Stats are a scheduler's counters, as package pool documents them.
type Stats struct {
	WorkerCount, SpareCount int

	RetakenCount, DeniedCount, WakeCount, ProbeCount, RetryCount uint64
}

// ReadStats returns the counters.
func (s *Scheduler) ReadStats() Stats {
	stats := Stats{RetakenCount: s.retakenCount.Load(), DeniedCount: s.deniedCount.Load(), RetryCount: s.permits.retryCount.Load()}
	for _, n := range s.nodes {
		stats.ProbeCount += n.probeCount.Load()
		stats.RetryCount += n.control.retryCount.Load()
		n.mu.Lock()
		stats.WakeCount += n.wakeCount
		stats.WorkerCount += n.workerCount
		stats.SpareCount += n.workerCount - n.coreCount
		n.mu.Unlock()
	}
	return stats
}

// CountWrites has every write of the permit word counted in permitWrites, and of a
// node's control word in controlWrites. It is for tests, before any worker starts.
func (s *Scheduler) CountWrites(permitWrites, controlWrites *atomic.Uint64) {
	s.permits.writeCount = permitWrites
	for _, n := range s.nodes {
		n.control.writeCount = controlWrites
	}
}

// Audit returns an error for each count of a terminated scheduler that is not zero.
func (s *Scheduler) Audit() error {
	var errs []error
	expectZero := func(name string, count int) {
		if count != 0 {
			errs = append(errs, fmt.Errorf("%s: %d, expected 0", name, count))
		}
	}
	state := s.loadPermits()
	expectZero("permits", state.permitCount())
	expectZero("blocked workers", state.blockedCount())
	expectZero("limited workers", state.limitedCount())
	expectZero("workers in the resume queue", s.WaiterCount())
	expectZero("workers", s.WorkerCount())
	for _, n := range s.nodes {
		expectZero("searching workers", n.LoadControl().SearchingCount())
		expectZero("active workers", n.LoadControl().ActiveCount())
		expectZero("workers in the active list", len(n.ActiveWorkers()))
		expectZero("starting workers", int(n.startingCount.Load()))
	}
	return errors.Join(errs...)
}
