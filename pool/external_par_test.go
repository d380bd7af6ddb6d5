package pool_test

import (
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// The helper yields its permit to tasks that compute until the loop has returned.
func TestExternalLoopDoesNotWaitForItsHelpersPermit(t *testing.T) {
	p := pool.Common()
	if p.Parallelism() < 2 {
		t.Skip("a loop has no helper on a pool of one")
	}
	var hasHelper, hasReturned atomic.Bool
	var startedCount atomic.Int64
	runLongTask := func(*pool.Worker) {
		startedCount.Add(1)
		spinUntil(t, "the loop to return", func() bool { runtime.Gosched(); return hasReturned.Load() })
	}
	par.For(1, func(int) {
		callerIndex := pool.Current().Index()
		par.For(2, func(int) {
			w := pool.Current()
			if w.Index() == callerIndex {
				spinUntil(t, "a helper", func() bool { fib(w, 2); return hasHelper.Load() })
				return
			}
			if hasHelper.Swap(true) {
				return
			}
			for range p.Parallelism() {
				expectNoError(t, p.Go(runLongTask))
			}
			spinUntil(t, "the long tasks", func() bool { fib(w, 5); return startedCount.Load() == int64(p.Parallelism()) })
		})
	})
	hasReturned.Store(true)
	waitForQuiescence(t, p)
}
