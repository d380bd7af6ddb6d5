package goruntime

import (
	"runtime"
	"sync"
	"testing"
	"time"
)

// retryUntil calls try until it returns true. A preemption may spoil any one call.
func retryUntil(t *testing.T, description string, try func() bool) {
	t.Helper()
	for start := time.Now(); !try(); runtime.Gosched() {
		if time.Since(start) > testTimeout {
			t.Fatal("timed out waiting for", description)
		}
	}
}

func TestRunnableGoroutinesAreCounted(t *testing.T) {
	setProcCount(t, 1)
	var reader SchedReader
	retryUntil(t, "three runnable goroutines", func() bool {
		var wg sync.WaitGroup
		defer wg.Wait()
		for range 3 {
			wg.Go(func() {})
		}
		work, ok := ReadLocalWork()
		stats, err := reader.ReadStats()
		return err == nil && stats.ProcCount == 1 && stats.RunningCount == 1 && stats.RunnableCount == 3 && (!ok || work.RunnableCount == 3)
	})
}

func TestDueTimerIsVisible(t *testing.T) {
	requireLayout(t)
	setProcCount(t, 1)
	retryUntil(t, "a timer to become due", func() bool {
		timer := time.AfterFunc(time.Hour, func() {})
		defer timer.Stop()
		before, _ := ReadLocalWork()
		timer.Reset(time.Microsecond)
		for start := time.Now(); time.Since(start) < 10*time.Microsecond; {
		}
		after, _ := ReadLocalWork()
		return !before.HasDueTimer && after.HasDueTimer
	})
}
