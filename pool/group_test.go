package pool_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool"
)

func returnNil(*pool.Worker) error { return nil }

func TestGroupFirstErrorCancelsAndEveryTaskRuns(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for _, limit := range []int{-1, 1, 3} {
			g, ctx := pool.NewGroup(bg, p)
			g.SetLimit(limit)
			runs := make(runCounts, 100)
			g.Go(func(*pool.Worker) error { return errInjected })
			for i := range runs {
				g.Go(func(w *pool.Worker) error {
					runs[i].Add(1)
					receiveValue(t, "the group's context", w.Context().Done())
					return errors.New("later")
				})
			}
			expectEqual(t, "Wait", g.Wait(), errInjected)
			expectEqual(t, "the context's cause", context.Cause(ctx), errInjected)
			expectEqual(t, "a second Wait", g.Wait(), errInjected)
			runs.expectEachRanOnce(t)
		}
	})
}

func TestGroupWaitCancelsItsContext(t *testing.T) {
	g, ctx := pool.NewGroup(bg, openPool(t, pool.Config{}))
	ran := make(chan struct{})
	g.Go(func(*pool.Worker) error { close(ran); return nil })
	receiveValue(t, "the task to run without Wait", ran)
	expectNoError(t, ctx.Err())
	expectNoError(t, g.Wait())
	expectEqual(t, "the context's cause", context.Cause(ctx), context.Canceled)
}

func TestZeroGroup(t *testing.T) {
	var g pool.Group
	expectNoError(t, g.Wait())
	for _, step := range []struct{ returns, expected error }{{nil, nil}, {errInjected, errInjected}, {nil, errInjected}} {
		g.Go(func(w *pool.Worker) error {
			expectEqual(t, "the pool", w.Pool(), pool.Common())
			expectNoError(t, w.Context().Err())
			return step.returns
		})
		expectEqual(t, "Wait", g.Wait(), step.expected)
	}
}

func TestGroupPanicTakesPrecedenceOverErrors(t *testing.T) {
	g, ctx := pool.NewGroup(bg, openPool(t, pool.Config{}))
	g.Go(func(*pool.Worker) error { return errInjected })
	g.Go(func(*pool.Worker) error { <-ctx.Done(); panicWith(1); return nil })
	expectPanicError(t, g.Wait(), 1)
}

func TestGroupLimitCountsBlockedTasks(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for name, from := range getCallers(t, p) {
			from(func() {
				const limit = 3
				var unfinished gauge
				g, _ := pool.NewGroup(bg, p)
				g.SetLimit(limit)
				for range 20 {
					g.Go(func(w *pool.Worker) error {
						unfinished.enter()
						defer unfinished.leave()
						w.Block(func() {
							waitUntil(t, "the limit to be reached", func() bool { return unfinished.peak.Load() >= limit })
							time.Sleep(100 * time.Microsecond)
						})
						return nil
					})
				}
				expectNoError(t, g.Wait())
				expectEqual(t, name+": the peak concurrency", unfinished.peak.Load(), limit)
			})
		}
	})
}

func TestGroupAtItsLimit(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		g, _ := pool.NewGroup(bg, p)
		g.SetLimit(1)
		gate := make(chan struct{})
		expectEqual(t, "TryGo under the limit", g.TryGo(func(*pool.Worker) error { <-gate; return nil }), true)
		expectEqual(t, "TryGo at the limit", g.TryGo(returnNil), false)
		expectContains(t, recoverPanic(func() { g.SetLimit(2) }), "SetLimit", "1 unfinished")
		externalGo := runInBackground(func() bool { g.Go(returnNil); return isClosed(gate) })
		runTask(t, p, func(*pool.Worker) { expectEqual(t, "TryGo in a task", g.TryGo(returnNil), false) })
		goInTask := pool.Submit(bg, p, func(*pool.Worker) (bool, error) { g.Go(returnNil); return isClosed(gate), nil })
		time.Sleep(time.Millisecond)
		close(gate)
		expectEqual(t, "whether the external Go blocked", receiveValue(t, "Go", externalGo), true)
		blocked, err := waitForResult(t, goInTask)
		expectNoError(t, err)
		expectEqual(t, "whether Go blocked in an unrelated task", blocked, true)
		expectNoError(t, g.Wait())

		g.SetLimit(0)
		expectEqual(t, "TryGo with a limit of 0", g.TryGo(returnNil), false)
		g.Go(returnNil)
		expectContains(t, g.Wait(), "limit of 0")
	})
}

func TestGroupTasksAddMore(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.MaxSpares, c.MaxQueued = -1, 2
		p := openPool(t, c)
		for _, limit := range []int{-1, 1, 2} {
			g, _ := pool.NewGroup(bg, p)
			g.SetLimit(limit)
			runs := make(runCounts, 2000)
			var visit func(int)
			visit = func(i int) {
				if i < len(runs) {
					g.Go(func(*pool.Worker) error { runs[i].Add(1); visit(2*i + 1); visit(2*i + 2); return nil })
				}
			}
			visit(0)
			expectNoError(t, receiveValue(t, "Wait", runInBackground(g.Wait)))
			runs.expectEachRanOnce(t)
		}
	})
}

// Code written for errgroup may assume that all its tasks run at once.
func TestGroupTasksMayWaitForEachOther(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for _, from := range getCallers(t, p) {
			from(func() {
				const stages = 6
				g, _ := pool.NewGroup(bg, p)
				var all sync.WaitGroup
				all.Add(stages)
				for range stages {
					g.Go(func(*pool.Worker) error { all.Done(); all.Wait(); return nil })
				}
				expectNoError(t, g.Wait())
			})
		}
	})
}

func TestGroupWithManyCallersAndWaiters(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.MaxQueued = 5
		p := openPool(t, c)
		for _, limit := range []int{-1, 2} {
			g, _ := pool.NewGroup(bg, p)
			g.SetLimit(limit)
			var wg sync.WaitGroup
			for range 8 {
				wg.Go(func() {
					var ran atomic.Int64
					n := scaleCount(300)
					for range n {
						g.Go(func(*pool.Worker) error { ran.Add(1); return nil })
					}
					expectNoError(t, g.Wait())
					expectEqual(t, "tasks run", ran.Load(), int64(n))
				})
			}
			waitForAll(t, "the callers", &wg)
		}
	})
}

func TestGroupGoAtMaxQueuedUnblocksWhenATaskStarts(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 2, MaxQueued: 1, MaxSpares: -1})
	g, _ := pool.NewGroup(bg, p)
	second := make(chan struct{})
	release := blockAllWorkers(t, p)
	g.Go(func(*pool.Worker) error { <-second; return nil })
	time.AfterFunc(10*time.Millisecond, release)
	expectNoError(t, receiveValue(t, "Go and Wait", runInBackground(func() error {
		g.Go(func(*pool.Worker) error { close(second); return nil })
		return g.Wait()
	})))
}

func TestCloseReleasesEveryCallerAtAGroupsLimit(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 2})
	g, _ := pool.NewGroup(bg, p)
	g.SetLimit(1)
	g.Go(func(*pool.Worker) error { time.Sleep(30 * time.Millisecond); return nil })
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() { g.Go(func(*pool.Worker) error { return nil }) })
	}
	time.Sleep(10 * time.Millisecond)
	expectNoError(t, p.Close())
	waitForAll(t, "the callers", &wg)
}
