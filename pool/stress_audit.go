//go:build chaos

package pool

import (
	"errors"
	"fmt"
)

// Audit returns the counts of a terminated pool that are not back at zero. It
// exists only in chaos builds, for the stress tests.
func (p *Pool) Audit(bool) error {
	errs := []error{p.sched.Audit()}
	expectZero := func(name string, count int) {
		if count != 0 {
			errs = append(errs, fmt.Errorf("%s: %d, expected 0", name, count))
		}
	}
	expectZero("waiters for capacity", p.capacityWaiters.lock.Load())
	for _, w := range p.registry.listWorkers(nil) {
		if !w.isExternal { // an external worker may be detaching
			expectZero("registered workers", 1)
		}
	}
	capacity := p.capacity.FreeCount()
	for q := range p.submissionQueues {
		capacity += q.CountUsedCapacity()
	}
	expectZero("capacity lost from MaxQueued", p.config.getMaxQueued()-capacity)
	return errors.Join(errs...)
}
