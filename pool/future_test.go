package pool_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool"
)

func makeConstantTask[R any](r R) func(*pool.Worker) (R, error) {
	return func(*pool.Worker) (R, error) { return r, nil }
}

func makeForbiddenTask(tb testing.TB) func(*pool.Worker) (int, error) {
	return func(*pool.Worker) (int, error) { tb.Error("a skipped or rejected task ran"); return 0, nil }
}

// forEachSaturatedPool runs a subtest on pools whose workers are all blocked until release.
func forEachSaturatedPool(t *testing.T, c pool.Config, test func(t *testing.T, p *pool.Pool, release func())) {
	forEachConfig(t, func(t *testing.T, size pool.Config) {
		c.Parallelism, c.Pin, c.MaxSpares = size.Parallelism, size.Pin, -1
		p := openPool(t, c)
		test(t, p, blockAllWorkers(t, p))
	})
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

func TestFutureStatusFollowsItsTask(t *testing.T) {
	forEachSaturatedPool(t, pool.Config{}, func(t *testing.T, p *pool.Pool, release func()) {
		gate := make(chan struct{})
		f := pool.Submit(bg, p, func(*pool.Worker) (string, error) { gate <- struct{}{}; <-gate; return "done", nil })
		expectUnfinished := func(expected pool.Status) {
			expectEqual(t, "Status", f.Status(), expected)
			expectEqual(t, "Done", isClosed(f.Done()), false)
			expectError(t, "Wait with a canceled context", waitForError(newCanceledContext(), f), context.Canceled)
			start := time.Now()
			ctx, cancel := context.WithTimeout(bg, 2*time.Millisecond)
			defer cancel()
			expectError(t, "a timed wait", waitForError(ctx, f), context.DeadlineExceeded)
			expectEqual(t, "whether Wait returned early", time.Since(start) < 2*time.Millisecond, false)
			expectEqual(t, "Status after the waits", f.Status(), expected)
		}
		expectUnfinished(pool.Pending)
		release()
		receiveValue(t, "the task", gate)
		expectUnfinished(pool.Running)
		close(gate)
		receiveValue(t, "the task", f.Done())
		for _, ctx := range []context.Context{bg, newCanceledContext(), bg} {
			v, err := f.Wait(ctx)
			expectNoError(t, err)
			expectEqual(t, "the result", v, "done")
		}
		expectEqual(t, "Status", f.Status(), pool.Succeeded)
	})
}

func TestCancelAfterCompletionHasNoEffect(t *testing.T) {
	statuses := map[string]pool.Status{"success": pool.Succeeded, "cancellation ignored": pool.Succeeded, "cancellation observed": pool.Cancelled}
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for _, outcome := range taskOutcomes {
			ctx, cancel := context.WithCancel(bg)
			f := pool.Submit(ctx, p, toFutureTask(func(w *pool.Worker) error { return outcome.body(w, cancel) }))
			receiveValue(t, outcome.name, f.Done())
			cancel()
			expected, listed := statuses[outcome.name]
			if !listed {
				expected = pool.Failed
			}
			expectEqual(t, outcome.name+": Cancel", f.Cancel(), false)
			expectEqual(t, outcome.name+": Status", f.Status(), expected)
			outcome.check(t, waitForError(bg, f))
		}
	})
}

func TestCancelingQueuedTasksReleasesTheirWaiters(t *testing.T) {
	forEachSaturatedPool(t, pool.Config{}, func(t *testing.T, p *pool.Pool, release func()) {
		ctx, cancel := context.WithCancel(bg)
		futures := make([]*pool.Future[int], scaleCount(10_000))
		var waiters sync.WaitGroup
		for i := range futures {
			f := pool.Submit([]context.Context{bg, ctx}[i%2], p, makeForbiddenTask(t))
			futures[i] = f
			if i%100 < 6 {
				waiters.Go(func() { expectError(t, "Wait", waitForError(bg, f), context.Canceled) })
			} else if i%100 < 12 {
				waiters.Go(func() { <-f.Done() })
			}
		}
		waiters.Go(func() {
			expectError(t, "Run", p.Run(ctx, func(w *pool.Worker) error { _, err := makeForbiddenTask(t)(w); return err }), context.Canceled)
		})
		time.Sleep(time.Millisecond)
		for i := 0; i < len(futures); i += 2 {
			expectEqual(t, "Cancel", futures[i].Cancel(), true)
			expectEqual(t, "a second Cancel", futures[i].Cancel(), false)
		}
		cancel()
		waitForAll(t, "the waiters", &waiters)
		release()
		waitForQuiescence(t, p)
		for _, f := range futures {
			expectEqual(t, "Status", f.Status(), pool.Cancelled)
		}
	})
}

func waitForAll(tb testing.TB, description string, wg *sync.WaitGroup) {
	receiveValue(tb, description, runInBackground(func() bool { wg.Wait(); return true }))
}

func TestCancelDuringTheRun(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for _, panics := range []bool{false, true} {
			gate := make(chan struct{})
			f := pool.Submit(bg, p, func(w *pool.Worker) (int, error) {
				gate <- struct{}{}
				runOnThief(t, w, func(w *pool.Worker) { receiveValue(t, "the task's context", w.Context().Done()) })
				if <-gate; panics {
					panicWith(errInjected)
				}
				return 1, nil
			})
			receiveValue(t, "the task", gate)
			expectEqual(t, "Cancel", f.Cancel(), true)
			expectEqual(t, "Done while the task runs", isClosed(f.Done()), false)
			close(gate)
			v, err := waitForResult(t, f)
			if expectEqual(t, "the value", v, 0); panics {
				expectPanicError(t, err, errInjected)
			} else {
				expectError(t, "Wait", err, context.Canceled)
				expectEqual(t, "Status", f.Status(), pool.Cancelled)
			}
		}
	})
}

func TestCancelRacesWithTheTask(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for i := range scaleCount(2000) {
			f := pool.Submit(bg, p, makeConstantTask(i))
			simulateWork(time.Duration(i%20) * time.Microsecond)
			canceled := f.Cancel()
			if v, err := waitForResult(t, f); canceled != (err != nil) || canceled != (f.Status() == pool.Cancelled) || !canceled && v != i {
				t.Fatalf("Cancel returned %v, and then the task is %v with %d, %v", canceled, f.Status(), v, err)
			}
		}
	}, 2)
}

func TestAnyNumberOfWaiters(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		var runs, resultCount atomic.Int32
		gate := make(chan struct{})
		f := pool.Submit(bg, p, func(*pool.Worker) (int, error) { runs.Add(1); <-gate; return 9, errInjected })
		wait := func(*pool.Worker) {
			v, err := f.Wait(bg)
			expectEqual(t, "the value beside the error", v, 9)
			expectError(t, "Wait", err, errInjected)
			resultCount.Add(1)
		}
		for range 20 {
			go wait(nil)
			expectNoError(t, p.Go(wait))
		}
		waitUntil(t, "the tasks to wait", func() bool { return p.Stats().Blocked >= 20 })
		close(gate)
		waitUntil(t, "the waiters", func() bool { return resultCount.Load() == 40 })
		expectEqual(t, "runs", runs.Load(), 1)
	})
}

func TestWaitInATaskTimesOutBeforeTheAwaitedTaskFinishes(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		runTask(t, p, func(*pool.Worker) {
			gate := make(chan struct{})
			f := pool.Submit(bg, p, func(*pool.Worker) (int, error) { receiveValue(t, "Wait to return", gate); return 1, nil })
			ctx, cancel := context.WithTimeout(bg, time.Millisecond)
			defer cancel()
			expectError(t, "Wait", waitForError(ctx, f), context.DeadlineExceeded)
			close(gate)
			expectNoError(t, waitForError(bg, f))
		})
	})
}

func TestFutureOutlivesTheTaskThatSubmittedIt(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for _, entry := range entryPoints {
			if !entry.skipsIfCanceled {
				continue // Group.Wait cancels the group's context
			}
			ctx, cancel := context.WithCancel(bg)
			defer cancel()
			gate := make(chan struct{})
			var f *pool.Future[int]
			expectNoError(t, entry.call(ctx, p, func(w *pool.Worker) error {
				f = pool.Submit(w.Context(), p, func(w *pool.Worker) (int, error) { <-gate; return 0, w.Context().Err() })
				return nil
			}))
			close(gate)
			_, err := waitForResult(t, f)
			expectNoError(t, err)
		}
	})
}

func TestStateNames(t *testing.T) {
	expectEqual(t, "the names", fmt.Sprint(
		pool.Pending, pool.Running, pool.Succeeded, pool.Failed, pool.Cancelled, pool.Status(9),
		pool.StateRunning, pool.StateShutdown, pool.StateStop, pool.StateTerminated, pool.Idle, pool.Active, pool.Blocked,
	), "pending running succeeded failed cancelled 9 running shutdown stop terminated idle active blocked")
}
