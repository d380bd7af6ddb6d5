// Package coop lets the rest of a process run while workers hold every P.
//
// The runtime runs a P's timers and queued goroutines when the P's goroutine
// stops, and polls the network only when it then finds nothing else to run. A
// goroutine that never stops is preempted after 10 ms or more, so everything
// else waits that long at each step.
//
// Workers therefore yield cooperatively, but only when something is waiting,
// since a yield takes the runtime's scheduler lock. Each worker checks its own
// P, and one at a time samples the rest of the process.
package coop

import (
	"runtime"
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

const (
	// A worker runs for at least minYieldInterval between yields, and longer if
	// they are long. A yield that lasts preemptedYieldDuration went to a goroutine
	// that only preemption stops, which would get ten times the worker's share.
	minYieldInterval       = time.Millisecond
	maxYieldInterval       = 128 * time.Millisecond
	preemptedYieldDuration = 5 * time.Millisecond

	// A yield costs a locked thread tens of microseconds, so it yields to timers less often.
	lockedTimerInterval = 5 * time.Millisecond
)

// A Yielder paces one worker's yields. The zero value is ready for use.
type Yielder struct {
	lastYield     time.Duration // when the worker last got a P
	yieldInterval time.Duration
}

// IsContended reports whether the last yields were long: other goroutines need
// as much of the P as the worker does.
func (y *Yielder) IsContended() bool { return y.yieldInterval > 2*minYieldInterval }

// Reset records that the worker had no P until now.
func (y *Yielder) Reset(now time.Duration) { y.lastYield = now }

// YieldIfDue yields the caller's P if that is due, and reports whether it did.
// locked is whether the goroutine is locked to a thread; now is from clock.
func (y *Yielder) YieldIfDue(now time.Duration, locked bool, clock func() time.Duration) bool {
	elapsed := now - y.lastYield
	if elapsed < max(y.yieldInterval, minYieldInterval) {
		return false
	}
	pending := findPendingWork(now)
	if pending == nothingPending || pending == timerPending && locked && elapsed < lockedTimerInterval {
		return false
	}
	polled := pending == networkPending && goruntime.PollNetwork()
	if !polled {
		runtime.Gosched()
	}
	y.lastYield = clock()
	y.yieldInterval = computeYieldInterval(y.yieldInterval, y.lastYield-now)
	return true
}

// computeYieldInterval returns how long to run after a yield. The interval at
// most doubles, since the kernel or the garbage collector may cause one long yield.
func computeYieldInterval(previous, yieldDuration time.Duration) time.Duration {
	target := 2 * yieldDuration
	if yieldDuration >= preemptedYieldDuration {
		target = maxYieldInterval
	}
	return min(target, 2*max(previous, minYieldInterval))
}

// pendingWork is the most urgent kind of work that waits for a P.
type pendingWork uint8

const (
	nothingPending pendingWork = iota
	timerPending
	goroutinePending
	networkPending
)

func findPendingWork(now time.Duration) pendingWork {
	state, isNetworkReady := sampler.sampleIfDue(now)
	switch {
	case isNetworkReady:
		return networkPending
	case state == hasIdleProc:
		return nothingPending
	case state == hasRunnable:
		return goroutinePending
	}
	local, ok := goruntime.ReadLocalWork()
	switch {
	case local.RunnableCount > int(ignoredCount.Load()):
		return goroutinePending
	case local.HasDueTimer || !ok: // a timer that cannot be seen may be due
		return timerPending
	}
	return nothingPending
}
