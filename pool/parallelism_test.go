package pool_test

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool"
)

// expectConcurrency checks that p runs n tasks at once and no more, for every entry point.
func expectConcurrency(t *testing.T, p *pool.Pool, n int) {
	t.Helper()
	// The monitor may be slow to act on a task that blocked earlier, and then
	// the bound does not hold. That cannot happen repeatedly.
	for range 3 {
		stalls := p.Stats().Stalls
		if peak := measureConcurrency(t, p, n); p.Stats().Stalls == stalls {
			expectEqual(t, "the peak concurrency", peak, n)
			return
		}
	}
	t.Error("tasks that do not block are repeatedly marked as blocked")
}

// measureConcurrency runs tasks on p until n run at once, and returns the peak concurrency.
func measureConcurrency(t *testing.T, p *pool.Pool, n int) int {
	var running gauge
	task := func(*pool.Worker) {
		running.enter()
		spinUntil(t, "the pool to fill", func() bool { runtime.Gosched(); return running.peak.Load() >= int64(n) })
		simulateWork(20 * time.Microsecond)
		running.leave()
	}
	var wg sync.WaitGroup
	for range n {
		expectNoError(t, p.Go(task))
		for _, entry := range entryPoints {
			wg.Go(func() {
				expectNoError(t, entry.call(bg, p, func(w *pool.Worker) error {
					w.Do(task, task, task)
					w.Block(runtime.Gosched)
					task(w)
					return nil
				}))
			})
		}
	}
	waitForAll(t, "the callers", &wg)
	waitForQuiescence(t, p)
	return int(running.peak.Load())
}

func TestParallelismIsReachedAndNotExceeded(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) { expectConcurrency(t, p, p.Parallelism()) }, 1, 2, 5)
}

func TestSetParallelism(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for _, n := range []int{4, 1, 0, 3} {
			before := p.Parallelism()
			old, err := p.SetParallelism(n)
			expectNoError(t, err)
			expectEqual(t, "the old value", old, before)
			if n == 0 {
				n = getDefaultParallelism(t)
			}
			expectEqual(t, "Stats.Parallelism", p.Stats().Parallelism, n)
			expectConcurrency(t, p, n)
		}
		_, err := p.SetParallelism(-7)
		expectContains(t, err, "-7", "32767")
		_, err = p.SetParallelism(32768)
		expectContains(t, err, "32768", "32767")
		expectEqual(t, "Parallelism", p.Parallelism(), 3)
	}, 2)
}

func TestGrowingStartsQueuedTasks(t *testing.T) {
	forEachSaturatedPool(t, pool.Config{}, func(t *testing.T, p *pool.Pool, _ func()) {
		var all sync.WaitGroup
		all.Add(4)
		g, _ := pool.NewGroup(bg, p)
		for range 3 {
			g.Go(func(*pool.Worker) error { all.Done(); all.Wait(); return nil })
		}
		expectNoError(t, p.Go(func(*pool.Worker) { all.Done(); all.Wait() }))
		_, err := p.SetParallelism(p.Parallelism() + 4)
		expectNoError(t, err)
		waitForAll(t, "the queued tasks", &all)
	})
}

func TestResizingUnderLoadKeepsTheCounts(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.IdleTimeout = 200 * time.Microsecond
		p := openPool(t, c)
		var stop atomic.Bool
		var wg sync.WaitGroup
		for _, entry := range entryPoints {
			wg.Go(func() {
				for !stop.Load() {
					expectNoError(t, entry.call(bg, p, func(w *pool.Worker) error { expectEqual(t, "fib", fib(w, 10), 55); return nil }))
					time.Sleep(50 * time.Microsecond)
				}
			})
		}
		for i := range scaleCount(300) {
			runTask(t, p, func(*pool.Worker) {
				_, err := p.SetParallelism(1 + i*7%9)
				expectNoError(t, err)
			})
		}
		stop.Store(true)
		waitForAll(t, "the callers", &wg)
		waitUntil(t, "the workers to exit", func() bool { s := p.Stats(); return s.Workers+s.Active+s.Blocked+s.Queued == 0 })
		_, err := p.SetParallelism(3)
		expectNoError(t, err)
		expectConcurrency(t, p, 3)
	}, 2)
}

// setGOMAXPROCS sets GOMAXPROCS until the test ends.
func setGOMAXPROCS(tb testing.TB, n int) {
	old := runtime.GOMAXPROCS(n)
	tb.Cleanup(func() { runtime.GOMAXPROCS(old) })
}

func TestDefaultParallelismFollowsGOMAXPROCS(t *testing.T) {
	p, fixed := openPool(t, pool.Config{}), openPool(t, pool.Config{Parallelism: 3})
	// Running tasks must trigger the update, so the test avoids Stats, which also triggers it.
	for i, enter := range []func(testing.TB, pool.Executor, action){runOnWorker, runTask} {
		setGOMAXPROCS(t, i+1)
		waitUntil(t, "the pool to follow", func() bool { enter(t, p, noOp); return p.Parallelism() == getDefaultParallelism(t) })
		expectConcurrency(t, p, getDefaultParallelism(t))
	}
	setGOMAXPROCS(t, getAllowedCPUs(t).Len()+5)
	expectEqual(t, "Parallelism with more Ps than CPUs", p.Stats().Parallelism, getAllowedCPUs(t).Len())
	expectEqual(t, "a configured Parallelism", fixed.Stats().Parallelism, 3)
}
