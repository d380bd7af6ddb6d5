package pool_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

func TestGroupFanInBeyondDefaultMaxSpares(t *testing.T) {
	const producerCount = defaultMaxSpares + 50
	var g pool.Group
	items, sum := make(chan int), 0
	for i := range producerCount {
		g.Go(func(*pool.Worker) error { items <- i; return nil })
	}
	g.Go(func(*pool.Worker) error {
		for range producerCount {
			sum += <-items
		}
		return nil
	})
	expectNoError(t, receiveValue(t, "Wait", runInBackground(g.Wait)))
	expectEqual(t, "the sum", sum, producerCount*(producerCount-1)/2)
}

func TestBlockedGroupTasksReachTheLimit(t *testing.T) {
	for _, limit := range []int{40, 700} {
		g, _ := pool.NewGroup(bg, openPool(t, pool.Config{Parallelism: 2}))
		g.SetLimit(limit)
		var unfinished gauge
		gate := make(chan struct{})
		producer := runInBackground(func() error {
			for range 2 * limit {
				g.Go(func(*pool.Worker) error { unfinished.enter(); <-gate; unfinished.leave(); return nil })
			}
			return g.Wait()
		})
		waitUntil(t, "the limit to be reached", func() bool { return unfinished.current.Load() >= int64(limit) })
		close(gate)
		expectNoError(t, receiveValue(t, "Wait", producer))
		expectEqual(t, "the peak concurrency", unfinished.peak.Load(), int64(limit))
	}
}

func TestThousandsOfGroupTasksBlockAtOnce(t *testing.T) {
	taskCount := max(scaleCount(20_000), 2*defaultMaxSpares)
	p := openPool(t, pool.Config{})
	g, _ := pool.NewGroup(bg, p)
	wait := barriers["channel"](taskCount)
	for range taskCount {
		g.Go(func(*pool.Worker) error { wait(); return nil })
	}
	expectNoError(t, receiveValue(t, "Wait", runInBackground(g.Wait)))
	expectEqual(t, "SparesDenied", p.Stats().SparesDenied, 0)
}

func TestCPUBoundGroupTasksStayWithinParallelism(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		g, _ := pool.NewGroup(bg, p)
		var running gauge
		for range 20 {
			g.Go(func(*pool.Worker) error {
				running.enter()
				defer running.leave()
				simulateWork(2 * time.Millisecond)
				return nil
			})
		}
		expectNoError(t, g.Wait())
		if peak := running.peak.Load(); peak > int64(p.Parallelism()) {
			t.Errorf("%d tasks ran at once, expected at most %d", peak, p.Parallelism())
		}
	}, 1, 2)
}

func TestGroupGoAtTheLimitAppliesBackpressure(t *testing.T) {
	const limit, itemCount = 3, 100
	readItems := func(t *testing.T, p *pool.Pool) {
		g, _ := pool.NewGroup(bg, p)
		g.SetLimit(limit)
		var unprocessed gauge
		for range itemCount {
			unprocessed.enter()
			g.Go(func(*pool.Worker) error { simulateWork(20 * time.Microsecond); unprocessed.leave(); return nil })
		}
		expectNoError(t, g.Wait())
		if peak := unprocessed.peak.Load(); peak > limit+1 {
			t.Errorf("the reader had %d unprocessed items, expected at most %d", peak, limit+1)
		}
	}
	t.Run("no spares", func(t *testing.T) { forEachCaller(t, readItems) })
	p := openPool(t, pool.Config{Parallelism: 2})
	t.Run("loop", func(t *testing.T) { runTask(t, p, func(*pool.Worker) { par.For(2, func(int) { readItems(t, p) }) }) })
	t.Run("another group", func(t *testing.T) {
		outer, _ := pool.NewGroup(bg, p)
		outer.Go(func(*pool.Worker) error { readItems(t, p); return nil })
		expectNoError(t, outer.Wait())
	})
}

// The group's only slot is held by an ancestor that waits for the caller of Go.
func TestGroupGoAtTheLimitDoesNotBlockADescendant(t *testing.T) {
	descendants := map[string]func(w *pool.Worker, fn action){
		"the task":    callAction,
		"Block":       func(w *pool.Worker, fn action) { w.Block(func() { fn(w) }) },
		"stolen fork": func(w *pool.Worker, fn action) { runOnThief(t, w, fn) },
		"loop": func(_ *pool.Worker, fn action) {
			wait := barriers["channel"](2) // puts one call on another worker
			par.For(2, func(int) { wait(); fn(pool.Current()) })
		},
	}
	for _, entry := range append([]entryPoint{doneEntryPoint}, entryPoints...) {
		descendants[entry.name] = func(w *pool.Worker, fn action) {
			expectNoError(t, entry.call(bg, w.Pool(), func(w *pool.Worker) error { fn(w); return nil }))
		}
	}
	p := openPool(t, pool.Config{Parallelism: 2})
	for name, runInDescendant := range descendants {
		g, _ := pool.NewGroup(bg, p)
		g.SetLimit(1)
		var ancestorFinished atomic.Bool
		var pendingCount atomic.Int32
		g.Go(func(w *pool.Worker) error {
			defer ancestorFinished.Store(true)
			runInDescendant(w, func(*pool.Worker) {
				pendingCount.Add(1)
				g.Go(func(*pool.Worker) error {
					expectEqual(t, name+": whether the added task waited for the slot", ancestorFinished.Load(), true)
					pendingCount.Add(-1)
					return nil
				})
			})
			return nil
		})
		expectNoError(t, receiveValue(t, name+": Wait", runInBackground(g.Wait)))
		expectEqual(t, name+": the number of added tasks that did not run", pendingCount.Load(), 0)
	}
}
