package coop

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

const (
	// samplePeriod is the time between checks of the network, in the whole process.
	samplePeriod = 250 * time.Microsecond

	// Reading the scheduler's counts holds its lock while it visits every P. They
	// are read once in countPeriodPerProc for each P, so the lock is held for the
	// same small share of the time on any machine.
	countPeriodPerProc = 32 * time.Microsecond

	// After retakeTimeout in one system call, a goroutine has lost its P: sysmon
	// allows it 10 ms, and runs at least every 10 ms.
	retakeTimeout = 20 * time.Millisecond
)

// A schedState summarizes the runtime's scheduler.
type schedState uint32

const (
	hasIdleProc  schedState = iota // that P serves timers, goroutines and the network
	allProcsBusy                   // and no goroutine is runnable
	hasRunnable
)

// ignoredCount is the sum of the arguments of AddIgnoredGoroutines.
var ignoredCount atomic.Int32

// AddIgnoredGoroutines adds delta to the number of runnable goroutines that are
// no reason to yield. A goroutine that stays runnable in order to run when a
// worker blocks adds 1, and -1 before it parks or exits.
func AddIgnoredGoroutines(delta int) { ignoredCount.Add(int32(delta)) }

// A schedSampler keeps the latest sample of the process.
type schedSampler struct {
	lastSample atomic.Int64  // a time.Duration; stored under mu
	state      atomic.Uint32 // a schedState; stored under mu

	mu          sync.Mutex // guards the rest; workers never wait for it
	reader      goruntime.SchedReader
	lastCount   time.Duration
	countPeriod time.Duration
	syscalls    syscallActivity
}

var sampler schedSampler

// Prepare runs the checks that the first sample needs, so that no task pays for them.
func Prepare() { goruntime.Missing() }

// sampleIfDue returns the latest state. Only the caller that takes a sample
// learns that the network is ready, since one poll serves the whole process.
func (s *schedSampler) sampleIfDue(now time.Duration) (state schedState, isNetworkReady bool) {
	state = schedState(s.state.Load())
	if !hasElapsed(samplePeriod, time.Duration(s.lastSample.Load()), now) {
		return state, false
	}
	locked := s.mu.TryLock()
	if !locked {
		return state, false
	}
	defer s.mu.Unlock()
	s.lastSample.Store(int64(now))
	if hasElapsed(s.countPeriod, s.lastCount, now) {
		state = allProcsBusy // if the counts are unavailable, each worker checks its own P
		stats, err := s.reader.ReadStats()
		if err == nil {
			state = s.updateStateLocked(stats, now)
		}
		s.state.Store(uint32(state))
	}
	return state, state != hasIdleProc && goruntime.IsNetworkReady()
}

// hasElapsed reports whether period has passed since start. A start far after
// now counts too: it came from another clock, such as a synctest bubble's.
func hasElapsed(period, start, now time.Duration) bool {
	return now-start >= period || start-now > maxYieldInterval
}

// updateStateLocked records stats, read at now, and returns the state that they show.
func (s *schedSampler) updateStateLocked(stats goruntime.SchedStats, now time.Duration) schedState {
	s.lastCount, s.countPeriod = now, time.Duration(stats.ProcCount)*countPeriodPerProc
	if stats.RunningCount+stats.SyscallCount < stats.ProcCount {
		return hasIdleProc
	}
	if stats.RunnableCount > int(ignoredCount.Load()) {
		return hasRunnable
	}
	if stats.RunningCount < stats.ProcCount {
		s.syscalls.recordSample(stats.SyscallCount, runtime.NumCgoCall(), now)
		if hasElapsed(retakeTimeout, s.syscalls.lastChange, now) {
			return hasIdleProc
		}
	}
	return allProcsBusy
}

// syscallActivity tells short system calls and C calls, which hold a P, from
// long ones, which do not. The runtime counts both together, and the goroutine of
// os/signal is in a long one for ever. Short calls make the counts change.
type syscallActivity struct {
	syscallCount int
	cgoCallCount int64
	lastChange   time.Duration
}

func (a *syscallActivity) recordSample(syscallCount int, cgoCallCount int64, now time.Duration) {
	if syscallCount != a.syscallCount || cgoCallCount != a.cgoCallCount {
		*a = syscallActivity{syscallCount, cgoCallCount, now}
	}
}
