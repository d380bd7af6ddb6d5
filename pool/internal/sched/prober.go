package sched

import (
	"runtime"

	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/coop"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

// maxProbeCount is how many workers the prober reads on an idle P, without finding
// a blocked one, before it exits. It halves with each such failure in a row.
const maxProbeCount = 128

// A proberChannel tells a parked prober whether to continue. Reusing its goroutine
// saves growing a new stack for each retake.
type proberChannel chan bool

// runProber is the goroutine of the prober. It owns m.isProbing, except while it is parked.
func (m *monitor) runProber() {
	s, probeCount := m.scheduler, 0
	var none goruntime.Attributes
	goruntime.StoreAttributes(none) // profiles must not charge it to the task that started it
	coop.AddIgnoredGoroutines(1)
	defer coop.AddIgnoredGoroutines(-1)
	wake := make(proberChannel, 1)
	var sampler goruntime.Sampler
	for s.isWorkStarved() || m.tryKeepProbing() {
		s.resumeWithoutPermits()
		if m.tryRetakeAndPark(&sampler, &wake) {
			coop.AddIgnoredGoroutines(-1)
			shouldContinue := <-wake
			coop.AddIgnoredGoroutines(1)
			if !shouldContinue {
				return
			}
			probeCount = 0
			continue
		}
		start := goruntime.Now()
		runtime.Gosched()
		if goruntime.Now()-start < MaxSpinTime {
			probeCount += s.PermitCount()
		}
		failureCount := m.failureCount.Load()
		switch {
		case probeCount <= maxProbeCount>>failureCount:
		case s.config.InBubble: // a timer would let the bubble's clock advance first
			m.tickIfDue()
		default:
			m.failureCount.Store(min(failureCount+1, 16))
			m.isProbing.Store(false) // the next tick starts another
			return
		}
	}
}

// tryKeepProbing clears isProbing, and sets it again if work has begun to wait meanwhile.
func (m *monitor) tryKeepProbing() bool {
	m.isProbing.Store(false)
	chaos.Point()
	return m.scheduler.isWorkStarved() && m.isProbing.CompareAndSwap(false, true)
}

// tryRetakeAndPark reports whether it found a blocked worker. If so it has cleared
// isProbing, and the prober must receive from wake.
//
// If work still waits, the worker that gets the permit wakes the prober, which the runtime
// queues directly behind it. After a Gosched it would wait behind every runnable goroutine.
// If no worker gets the permit, the next tick starts another.
func (m *monitor) tryRetakeAndPark(sampler *goruntime.Sampler, wake *proberChannel) (hasParked bool) {
	s := m.scheduler
	hasRetaken := false
	for w, state := range s.runningWorkers {
		if !w.isSeenBlocked(sampler) || !s.isWorkStarved() {
			continue
		}
		if !hasParked {
			if other := m.parkedProber.Swap(wake); other != nil {
				*other <- false
			}
			m.isProbing.Store(false)
			hasParked = true
		}
		hasRetaken = w.tryRetakeAndPassOn(state) || hasRetaken
	}
	switch {
	case !hasParked:
	case s.config.InBubble || s.terminated.Load(): // no tick will follow; pairs with StopMonitor
		m.tryWakeProber(false)
	default:
		m.armTimer()
	}
	if hasParked && (!hasRetaken || s.config.InBubble && s.isWorkStarved()) {
		m.arm()
	}
	return hasParked
}

// tryWakeProber makes the parked prober, if there is one, continue or exit.
func (m *monitor) tryWakeProber(shouldContinue bool) bool {
	wake := m.parkedProber.Swap(nil)
	if wake != nil {
		*wake <- shouldContinue
	}
	return wake != nil
}

// findBlockedWorker returns a blocked worker and its state, or nil. It checks the end of
// n's active list, where those that last got a permit usually are. While tasks keep
// blocking, that saves a switch to the prober for each.
func (n *Node) findBlockedWorker() (*Worker, workerState) {
	const maxCount = 4
	workers := n.ActiveWorkers()
	for i := len(workers) - 1; i >= max(0, len(workers)-maxCount) && !chaos.MonitorDisabled(); i-- {
		w := workers[i].Load()
		if w == nil {
			continue
		}
		state := w.loadState()
		if state.state() == Running && isUserWait(w.readStatus(goruntime.ReadStatus)) {
			return w, state
		}
	}
	return nil, 0
}

// isSeenBlocked reports whether w is blocked, as far as that can be told in microseconds.
func (w *Worker) isSeenBlocked(sampler *goruntime.Sampler) bool {
	status := w.readStatus(goruntime.ReadStatus)
	if status == goruntime.Syscall {
		return w.readStatus(sampler.ReadStatus) == goruntime.Syscall
	}
	// The runtime does not count a locked goroutine that waits for its thread to wake.
	mayBeLocked := w.CPUIndex() != NoCPUIndex || w.node.scheduler.config.MayPinSpares
	return isUserWait(status) || status == goruntime.Unknown && !mayBeLocked && isOnlyGoroutineRunning()
}

// isOnlyGoroutineRunning reports whether every goroutine but the caller is waiting.
// That needs no knowledge of the runtime's layout.
func isOnlyGoroutineRunning() bool {
	stats, err := new(goruntime.SchedReader).ReadStats()
	return err == nil && stats.RunningCount+stats.RunnableCount+stats.SyscallCount <= 1
}
