package pool_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool"
)

// expectBroadcast checks that a Broadcast reaches as many workers as it should, once each.
func expectBroadcast(tb testing.TB, p *pool.Pool) {
	var mu sync.Mutex
	calls, workers := 0, make(map[*pool.Worker]bool)
	expectNoError(tb, p.Broadcast(bg, func(w *pool.Worker) error {
		mu.Lock()
		defer mu.Unlock()
		calls++
		workers[w] = true
		return nil
	}))
	expectEqual(tb, "calls and workers", [2]int{calls, len(workers)}, [2]int{p.Parallelism(), p.Parallelism()})
}

func TestBroadcastReachesEachWorkerOnce(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		for _, c.MaxSpares = range []int{0, -1} {
			p := openPool(t, c)
			for name, from := range getCallers(t, p) {
				t.Run(name, func(t *testing.T) { from(func() { expectBroadcast(t, p) }) })
			}
		}
	})
}

func TestWorkersAreNumberedFromZero(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		seen := make(runCounts, p.Parallelism())
		expectNoError(t, p.Broadcast(bg, func(w *pool.Worker) error { seen[w.Index()].Add(1); return nil }))
		seen.expectEachRanOnce(t)
	})
}

func TestBroadcastsDoNotWaitForEachOther(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		runTask(t, p, func(w *pool.Worker) { runOnThief(t, w, func(*pool.Worker) { expectBroadcast(t, p) }) })
		expectNoError(t, receiveValue(t, "nested Broadcasts", runInBackground(func() error {
			return p.Broadcast(bg, func(*pool.Worker) error { return p.Broadcast(bg, returnNil) })
		})))
	})
}

func TestBroadcastReportsEveryTaskOutcome(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for _, outcome := range taskOutcomes {
			ctx, cancel := context.WithCancel(bg)
			var all sync.WaitGroup
			all.Add(p.Parallelism())
			outcome.check(t, p.Broadcast(ctx, func(w *pool.Worker) error {
				all.Done()
				w.Block(all.Wait)
				return outcome.body(w, cancel)
			}))
			cancel()
		}
		expectBroadcast(t, p)
	})
}

func TestBroadcastSkipsCallsAfterTimeout(t *testing.T) {
	forEachSaturatedPool(t, pool.Config{}, func(t *testing.T, p *pool.Pool, _ func()) {
		ctx, cancel := context.WithTimeout(bg, time.Millisecond)
		defer cancel()
		expectError(t, "Broadcast", p.Broadcast(ctx, func(*pool.Worker) error { t.Error("a skipped call ran"); return nil }), context.DeadlineExceeded)
	})
}

func TestBroadcastRacesWithWorkerExitAndClose(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.IdleTimeout = 50 * time.Microsecond
		for round := range scaleCount(40) {
			p := openPool(t, c)
			expectBroadcast(t, p)
			last := runInBackground(func() error {
				for {
					if err := p.Broadcast(bg, returnNil); err != nil {
						return err
					}
				}
			})
			simulateWork(time.Duration(round) * 10 * time.Microsecond)
			expectNoError(t, receiveValue(t, "Close", runInBackground(p.Close)))
			if err := receiveValue(t, "Broadcast", last); !errors.Is(err, pool.ErrClosed) {
				t.Fatal(err)
			}
		}
	})
}
