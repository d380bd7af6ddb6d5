package sched

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

const (
	// initialSoftLimit is how many workers may block before their growth slows.
	// It is the default of Java's pool.
	initialSoftLimit = 256 >> chaos.Shrink

	// After no task has finished for raiseInterval, the limit doubles. If the
	// blocked workers hold threads, it instead rises by one in threadRaiseInterval,
	// which keeps it far from the runtime's fatal limit on threads.
	raiseInterval       = 4 * time.Millisecond >> chaos.Shrink
	threadRaiseInterval = 20 * time.Millisecond >> chaos.Shrink
)

// A softLimit is the default bound on spares. It slows their growth, and rises
// while no task finishes, so it cannot cause a deadlock.
type softLimit struct {
	value     atomic.Int32
	isEnabled bool

	// isStalled is set by the monitor while work waits for the limit, and cleared
	// by any worker that finishes a task.
	isStalled atomic.Bool
	stallTime time.Duration // when isStalled was set; the monitor's alone
}

func (l *softLimit) init(isEnabled bool) {
	l.isEnabled = isEnabled
	l.value.Store(math.MaxInt32 / 2)
	if isEnabled {
		l.value.Store(initialSoftLimit)
	}
}

func (l *softLimit) recordProgress() {
	if l.isStalled.Load() {
		l.isStalled.Store(false)
	}
}

// adjustSoftLimit raises or lowers the limit. The monitor calls it, and then Review.
func (s *Scheduler) adjustSoftLimit(now time.Duration) {
	l, state := &s.softLimit, s.loadPermits()
	if !l.isEnabled {
		return
	}
	limit, limitedCount := int(l.value.Load()), state.limitedCount()
	switch {
	case state&workPending == 0 || limitedCount <= limit:
		l.recordProgress()
		limit = max(initialSoftLimit, min(limit, 2*limitedCount))
	case !l.isStalled.Load():
		l.isStalled.Store(true)
		l.stallTime = now
	case now-l.stallTime < raiseInterval:
	case countSyscallGoroutines() < initialSoftLimit/2:
		limit, l.stallTime = min(2*limitedCount, maxLimitedCount), now
	case now-l.stallTime >= threadRaiseInterval:
		limit, l.stallTime = max(limit, limitedCount-s.Limits().Parallelism)+1, now
	}
	if limit != int(l.value.Load()) {
		l.value.Store(int32(limit))
	}
}

// countSyscallGoroutines returns how many goroutines are in a system call or in C.
func countSyscallGoroutines() int {
	stats, err := new(goruntime.SchedReader).ReadStats()
	if err != nil {
		return initialSoftLimit // assume that they all hold threads
	}
	return stats.SyscallCount
}
