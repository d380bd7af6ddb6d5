package pool_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// Time in these tests is the bubble's fake time, so durations are exact.
// synctest.Test fails if a goroutine is still blocked when the bubble ends.

// forEachBubblePool runs test in a bubble for each kind of pool, twice in turn.
func forEachBubblePool(t *testing.T, test func(*testing.T, *pool.Pool)) {
	for name, open := range map[string]func(*testing.T) *pool.Pool{
		"Common":     func(*testing.T) *pool.Pool { return pool.Common() },
		"default":    func(t *testing.T) *pool.Pool { return openPool(t, pool.Config{}) },
		"one worker": func(t *testing.T) *pool.Pool { return openPool(t, pool.Config{Parallelism: 1}) },
		"hooks": func(t *testing.T) *pool.Pool {
			return openPool(t, pool.Config{Parallelism: 3, OnStart: noOp, OnStop: noOp})
		},
		"never closed": func(t *testing.T) *pool.Pool {
			p, err := pool.New(pool.Config{Parallelism: 4})
			if err != nil {
				t.Fatal(err)
			}
			return p
		},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 {
				synctest.Test(t, func(t *testing.T) { test(t, open(t)) })
			}
		})
	}
}

// expectFakeDuration checks how far fn advances the bubble's clock.
func expectFakeDuration(tb testing.TB, description string, expected time.Duration, fn func()) {
	tb.Helper()
	start := time.Now()
	fn()
	expectEqual(tb, "the duration of "+description, time.Since(start), expected)
}

// runMixedWorkload uses forks, futures, a group and loops, none of which sleeps.
func runMixedWorkload(t *testing.T, p *pool.Pool) {
	for _, entry := range entryPoints {
		expectNoError(t, entry.call(bg, p, func(w *pool.Worker) error {
			expectEqual(t, entry.name+": fib", fib(w, 16), serialFib(16))
			runs := make(runCounts, 1000)
			par.For(len(runs), func(i int) { runs[i].Add(1) })
			runs.expectEachRanOnce(t)
			return nil
		}))
	}
	values, err := pool.WhenAll(submitFibTree(p, 10), pool.Submit(bg, p, makeConstantTask(1)).Then(bg, p, increment)).Wait(bg)
	expectNoError(t, err)
	expectEqual(t, "the values", fmt.Sprint(values), "[55 2]")

	permutation := rand.Perm(20_000)
	par.Sort(permutation)
	runs := make(runCounts, len(permutation))
	par.For(len(runs), func(i int) {
		if permutation[i] == i {
			runs[i].Add(1)
		}
	})
	runs.expectEachRanOnce(t)

	var g pool.Group
	g.Go(func(*pool.Worker) error { return errInjected })
	expectError(t, "the zero Group", g.Wait(), errInjected)
}

func TestBubbleComputationTakesNoFakeTime(t *testing.T) {
	forEachBubblePool(t, func(t *testing.T, p *pool.Pool) {
		expectFakeDuration(t, "the workload", 0, func() { runMixedWorkload(t, p) })
	})
}

func TestBubblesRunInParallelWithCallersOutside(t *testing.T) {
	runMixedWorkload(t, pool.Common()) // leaves parked workers and cached state outside any bubble
	t.Run("parallel", func(t *testing.T) {
		for i := range 4 {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				t.Parallel()
				for range 3 {
					synctest.Test(t, func(t *testing.T) {
						runMixedWorkload(t, pool.Common())
						duration := time.Duration(i+1) * time.Second
						expectFakeDuration(t, "a task", duration, func() { runOnWorker(t, pool.Common(), func(*pool.Worker) { time.Sleep(duration) }) })
					})
					runMixedWorkload(t, pool.Common())
				}
			})
		}
	})
}

func TestBubbleTimeAdvancesWhenEveryTaskIsBlocked(t *testing.T) {
	forEachBubblePool(t, func(t *testing.T, p *pool.Pool) {
		sleep := func(*pool.Worker) error { time.Sleep(time.Second); return nil }
		for _, entry := range entryPoints {
			expectFakeDuration(t, entry.name, time.Second, func() { expectNoError(t, entry.call(bg, p, sleep)) })
		}
		for limit, expected := range map[int]time.Duration{-1: time.Second, 5: 4 * time.Second} {
			expectFakeDuration(t, fmt.Sprint("a group with limit ", limit), expected, func() {
				g, _ := pool.NewGroup(bg, p)
				g.SetLimit(limit)
				for range 20 {
					g.Go(sleep)
				}
				expectNoError(t, g.Wait())
			})
		}
		expectFakeDuration(t, "forks in Block", time.Second, func() {
			block := func(w *pool.Worker) { w.Block(func() { time.Sleep(time.Second) }) }
			runTask(t, p, func(w *pool.Worker) { w.Do(slices.Repeat([]action{block}, 10)...) })
		})
	})
}

func TestBubbleLoopsMaySleepAndWaitForEachOther(t *testing.T) {
	forEachBubblePool(t, func(t *testing.T, p *pool.Pool) {
		runTask(t, p, func(*pool.Worker) {
			const callCount = 6
			start := time.Now()
			par.For(callCount, func(int) { time.Sleep(time.Second) })
			if elapsed := time.Since(start); elapsed < time.Second || elapsed > callCount*time.Second {
				t.Errorf("%d sleeps of 1s took %v, expected 1s to %ds", callCount, elapsed, callCount)
			}
			wait := barriers["channel"](callCount)
			par.For(callCount, func(int) { wait() })
		})
	})
}

func TestBubbleWaitReturnsWhenTasksAreBlocked(t *testing.T) {
	forEachBubblePool(t, func(t *testing.T, p *pool.Pool) {
		const taskCount = 10
		var startedCount, finishedCount atomic.Int32
		gate := make(chan struct{})
		taskStarters["Go"](t, p, taskCount, func(*pool.Worker) { startedCount.Add(1); <-gate; finishedCount.Add(1) })
		synctest.Wait()
		expectEqual(t, "the number of started tasks", startedCount.Load(), taskCount)
		close(gate)
		synctest.Wait()
		expectEqual(t, "the number of finished tasks", finishedCount.Load(), taskCount)
	})
}

func TestBubbleTimedTasksUseFakeTime(t *testing.T) {
	forEachBubblePool(t, func(t *testing.T, p *pool.Pool) {
		expectFakeDuration(t, "Schedule", 24*time.Hour, func() {
			expectNoError(t, waitForError(bg, pool.Schedule(bg, p, 24*time.Hour, makeConstantTask(1))))
		})
		for name, expected := range map[string]string{"rate": "[1m0s 1m10s 1m20s]", "delay": "[1m0s 1m11s 1m22s]"} {
			start := time.Now()
			var startTimes []time.Duration
			expectError(t, name, waitForError(bg, periodicSchedulers[name](bg, p, time.Minute, 10*time.Second, func(*pool.Worker) error {
				startTimes = append(startTimes, time.Since(start))
				time.Sleep(time.Second)
				if len(startTimes) == 3 {
					return errInjected
				}
				return nil
			})), errInjected)
			expectEqual(t, name+": the start times", fmt.Sprint(startTimes), expected)
		}
	})
}

func TestBubbleDeadlinesUseFakeTime(t *testing.T) {
	forEachBubblePool(t, func(t *testing.T, p *pool.Pool) {
		for _, entry := range entryPoints {
			ctx, cancel := context.WithTimeout(bg, time.Hour)
			expectFakeDuration(t, entry.name, time.Hour, func() {
				err := entry.call(ctx, p, func(w *pool.Worker) error { <-w.Context().Done(); return w.Context().Err() })
				expectError(t, entry.name, err, context.DeadlineExceeded)
			})
			cancel()
		}
		runtime.GC() // cleanups run outside the bubble, and must not touch its channels
	})
}

func TestBubbleShutdownTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openPool(t, pool.Config{})
		expectNoError(t, p.Go(func(w *pool.Worker) { <-w.Context().Done() }))
		ctx, cancel := context.WithTimeout(bg, time.Hour)
		defer cancel()
		expectFakeDuration(t, "Shutdown", time.Hour, func() {
			expectError(t, "Shutdown", p.Shutdown(ctx), context.DeadlineExceeded)
			<-p.Done()
		})
	})
}

// The root goroutine returns without waiting, so the pool must finish the tasks and exit by itself.
func TestBubbleEndsWithQueuedTasks(t *testing.T) {
	var submittedCount, runCount atomic.Int32
	forEachBubblePool(t, func(t *testing.T, p *pool.Pool) {
		submittedCount.Add(100)
		taskStarters["Go"](t, p, 100, func(w *pool.Worker) { fib(w, 8); runCount.Add(1) })
	})
	expectEqual(t, "the number of tasks that ran", runCount.Load(), submittedCount.Load())
}

// A bubble has no tick to restart the prober after a retake on another node.
func TestBlockedNodeAtItsCapacityIsCompensatedInABubble(t *testing.T) {
	topology := makeTwoNodeTopology(t)
	synctest.Test(t, func(t *testing.T) {
		p := openPool(t, pool.Config{Parallelism: 4, Topology: topology})
		full, other := p.Partitions()[0], p.Partitions()[1]
		lastHasRun := make(chan struct{})
		expectNoError(t, other.Go(func(*pool.Worker) { <-lastHasRun }))
		synctest.Wait()
		var startedCount atomic.Int32
		var mayBlock atomic.Bool
		for i := range int32(2) {
			expectNoError(t, full.Go(func(*pool.Worker) {
				startedCount.Add(1)
				for !mayBlock.Load() {
					runtime.Gosched()
				}
				<-lastHasRun
			}))
			for startedCount.Load() <= i {
				runtime.Gosched()
			}
		}
		expectNoError(t, full.Go(func(*pool.Worker) { close(lastHasRun) }))
		for range 500 { // for the prober to retake on the other node
			runtime.Gosched()
		}
		mayBlock.Store(true)
		<-lastHasRun // or else the bubble reports a deadlock
	})
}
