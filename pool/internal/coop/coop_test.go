package coop

import (
	"os"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

func setProcCount(t *testing.T, count int) {
	original := runtime.GOMAXPROCS(count)
	t.Cleanup(func() { runtime.GOMAXPROCS(original) })
	Prepare()
	fakeNow += time.Second // expires the last sample
}

// expectMajority fails unless try returns true in most calls. The runtime's own
// preemption may change the result of any one call.
func expectMajority(t *testing.T, description string, try func() bool) {
	t.Helper()
	const tryCount = 100
	successCount := 0
	for range tryCount {
		if try() {
			successCount++
		}
		runtime.Gosched() // empties the run queue
	}
	if successCount <= tryCount/2 {
		t.Errorf("%s in %d of %d tries, expected a majority", description, successCount, tryCount)
	}
}

// fakeNow is the tests' clock. It never decreases, since the sampler is global.
var fakeNow time.Duration

// yieldAfter calls YieldIfDue for a worker that has run for elapsed.
func yieldAfter(elapsed time.Duration, locked bool) bool {
	var y Yielder
	y.Reset(fakeNow)
	fakeNow += elapsed
	return y.YieldIfDue(fakeNow, locked, func() time.Duration { return fakeNow })
}

func requireLocalWork(t *testing.T) {
	if _, ok := goruntime.ReadLocalWork(); !ok {
		t.Skip("without the runtime's layout, a timer may always be due")
	}
}

func TestYieldRunsAWaitingGoroutine(t *testing.T) {
	setProcCount(t, 1)
	for _, locked := range []bool{false, true} {
		expectMajority(t, "the goroutine ran after the minimum interval", func() bool {
			var hasRun atomic.Bool
			go hasRun.Store(true)
			return !yieldAfter(minYieldInterval/2, locked) && yieldAfter(minYieldInterval, locked) && hasRun.Load()
		})
	}
}

func TestYieldRunsAWaitingReader(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux is the poller visible")
	}
	setProcCount(t, 1)
	expectMajority(t, "the reader ran", func() bool {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer reader.Close()
		var hasRun atomic.Bool
		go func() {
			_, _ = reader.Read(make([]byte, 1)) // returns at EOF
			hasRun.Store(true)
		}()
		runtime.Gosched()
		writer.Close()
		return yieldAfter(minYieldInterval, true) && hasRun.Load()
	})
}

func TestYieldToADueTimer(t *testing.T) {
	setProcCount(t, 1)
	yieldToTimer := func(elapsed time.Duration, locked bool) bool {
		time.AfterFunc(0, func() {})
		return yieldAfter(elapsed, locked)
	}
	expectMajority(t, "an unlocked worker yielded", func() bool { return yieldToTimer(minYieldInterval, false) })
	expectMajority(t, "a locked worker continued", func() bool { return !yieldToTimer(minYieldInterval, true) })
	expectMajority(t, "a locked worker yielded later", func() bool { return yieldToTimer(lockedTimerInterval, true) })
}

func TestNoYieldIfNothingWaits(t *testing.T) {
	requireLocalWork(t)
	setProcCount(t, 1)
	expectMajority(t, "the worker continued", func() bool { return !yieldAfter(lockedTimerInterval, false) })
}

func TestNoYieldWhileAProcIsIdle(t *testing.T) {
	setProcCount(t, 16)
	expectMajority(t, "the worker continued", func() bool {
		time.AfterFunc(0, func() {})
		return !yieldAfter(time.Second, false)
	})
}

func TestNoYieldToAnIgnoredGoroutine(t *testing.T) {
	requireLocalWork(t)
	setProcCount(t, 1)
	AddIgnoredGoroutines(1)
	defer AddIgnoredGoroutines(-1)
	expectMajority(t, "only the second goroutine caused a yield", func() bool {
		go func() {}()
		yieldedToIgnored := yieldAfter(minYieldInterval, false)
		go func() {}()
		return !yieldedToIgnored && yieldAfter(minYieldInterval, false)
	})
}

func TestOnlyShortSystemCallsHoldAProc(t *testing.T) {
	var s schedSampler
	for i, step := range []struct {
		now                                       time.Duration
		runningCount, syscallCount, runnableCount int
		expected                                  schedState
	}{
		{0, 1, 0, 5, hasIdleProc},
		{0, 1, 1, 0, allProcsBusy},
		{retakeTimeout / 2, 1, 1, 0, allProcsBusy},
		{retakeTimeout, 1, 1, 0, hasIdleProc}, // as after signal.Notify
		{retakeTimeout, 1, 1, 1, hasRunnable},
		{2 * retakeTimeout, 2, 1, 0, allProcsBusy},
		{3 * retakeTimeout, 1, 2, 0, allProcsBusy},
	} {
		stats := goruntime.SchedStats{ProcCount: 2, RunningCount: step.runningCount, SyscallCount: step.syscallCount, RunnableCount: step.runnableCount}
		if actual := s.updateStateLocked(stats, step.now); actual != step.expected {
			t.Errorf("step %d: the state is %d, expected %d", i, actual, step.expected)
		}
	}
}

func TestSchedulerLockIsRareOnLargeMachines(t *testing.T) {
	setProcCount(t, 128)
	var s schedSampler
	readCount := 0
	for now := time.Second; now < 2*time.Second; now += 10 * time.Microsecond {
		s.sampleIfDue(now)
		if s.lastCount == now {
			readCount++
		}
	}
	if readCount < 100 || readCount > 250 {
		t.Errorf("%d reads in a second, expected 100 to 250", readCount)
	}
}

func TestSampleFromAnotherClockExpires(t *testing.T) {
	var s schedSampler
	s.sampleIfDue(time.Hour)
	s.sampleIfDue(time.Second)
	if s.lastCount != time.Second {
		t.Errorf("the last sample is from %v, expected 1s", s.lastCount)
	}
}

func TestIntervalFollowsTheDurationOfYields(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct{ previous, duration, expected time.Duration }{
		{0, time.Second, 2 * ms},
		{8 * ms, 3 * ms, 6 * ms},
		{8 * ms, 10 * ms, 16 * ms},
		{maxYieldInterval, time.Second, maxYieldInterval},
		{maxYieldInterval, ms / 10, ms / 5},
	} {
		if actual := computeYieldInterval(c.previous, c.duration); actual != c.expected {
			t.Errorf("computeYieldInterval(%v, %v) = %v, expected %v", c.previous, c.duration, actual, c.expected)
		}
	}
}
