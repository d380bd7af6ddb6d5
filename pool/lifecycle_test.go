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

func waitForState(tb testing.TB, p *pool.Pool, expected pool.State) {
	waitUntil(tb, "state "+expected.String(), func() bool { return p.Stats().State == expected })
}

func expectRejection(t *testing.T, p *pool.Pool) {
	t.Helper()
	rejected := func(*pool.Worker) error { t.Error("a rejected task ran"); return nil }
	for name, e := range getExecutors(p) {
		expectError(t, name+": Go", e.Go(func(w *pool.Worker) { _ = rejected(w) }), pool.ErrClosed)
		for _, entry := range entryPoints[:5] { // the last has a task of its own
			expectError(t, name+": "+entry.name, entry.call(bg, e, rejected), pool.ErrClosed)
		}
	}
	expectError(t, "Broadcast", p.Broadcast(bg, rejected), pool.ErrClosed)
}

func TestCloseFinishesAcceptedWork(t *testing.T) {
	forEachSaturatedPool(t, pool.Config{}, func(t *testing.T, p *pool.Pool, release func()) {
		var ran atomic.Int32
		count := func(w *pool.Worker) error { ran.Add(1); return w.Context().Err() }
		g, _ := pool.NewGroup(bg, p)
		g.Go(count)
		f := pool.Submit(bg, p, toFutureTask(count))
		expectNoError(t, p.Go(func(w *pool.Worker) {
			expectEqual(t, "fib", fib(w, 15), 610)
			for _, e := range getExecutors(p) {
				for _, entry := range entryPoints {
					expectNoError(t, entry.call(bg, e, count))
				}
				expectNoError(t, e.Go(func(w *pool.Worker) { expectNoError(t, count(w)) }))
			}
		}))
		closers := []<-chan error{runInBackground(p.Close), runInBackground(p.Close)}
		waitForState(t, p, pool.StateShutdown)
		expectRejection(t, p)
		expectEqual(t, "Close or Done, with work left", len(closers[0])+len(closers[1]) > 0 || isClosed(p.Done()), false)
		release()
		for _, closed := range closers {
			expectNoError(t, receiveValue(t, "Close", closed))
			expectEqual(t, "tasks run", int(ran.Load()), 2+3*(len(entryPoints)+1))
		}
		expectNoError(t, errors.Join(g.Wait(), waitForError(bg, f)))
	})
}

func TestClosedPool(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		for _, used := range []bool{false, true} {
			p := openPool(t, c)
			if used {
				runOnWorker(t, p, func(w *pool.Worker) { fib(w, 15) })
			}
			expectEqual(t, "Done of an open pool", isClosed(p.Done()), false)
			expectNoError(t, p.Close())
			expectEqual(t, "Done", isClosed(p.Done()), true)
			expectRejection(t, p)
			expectNoError(t, errors.Join(p.Close(), p.Shutdown(newCanceledContext()), p.Quiesce(bg)))
			s := p.Stats()
			expectEqual(t, "State", s.State, pool.StateTerminated)
			expectEqual(t, "the counts", [6]int{s.Workers, s.Spares, s.Active, s.Blocked, s.Queued, len(s.PerWorker)}, [6]int{})
		}
	})
}

func TestCloseWaitsForCallersOfRun(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		var closed <-chan error
		runTask(t, p, func(w *pool.Worker) {
			closed = runInBackground(p.Close)
			waitForState(t, p, pool.StateShutdown)
			runOnThief(t, w, noOp)
			expectEqual(t, "Close returning", len(closed), 0)
		})
		expectNoError(t, receiveValue(t, "Close", closed))
	})
}

func TestForcedShutdownReleasesEveryWaiter(t *testing.T) {
	forEachSaturatedPool(t, pool.Config{}, func(t *testing.T, p *pool.Pool, release func()) {
		forbiddenTask := func(*pool.Worker) error { t.Error("a canceled task ran"); return nil }
		var waiters sync.WaitGroup
		queued := 0
		wait := func(name string, tasks int, fn func() error) {
			waiters.Go(func() {
				err := fn()
				expectError(t, name, err, pool.ErrClosed)
				expectError(t, name, err, context.Canceled)
			})
			queued += tasks
			waitUntil(t, name+" to be queued", func() bool { return p.Stats().Queued >= queued })
		}
		for name, e := range getExecutors(p) {
			for _, entry := range append([]entryPoint{doneEntryPoint}, entryPoints[:5]...) {
				wait(name+": "+entry.name, 1, func() error { return entry.call(bg, e, forbiddenTask) })
			}
			expectNoError(t, e.Go(func(w *pool.Worker) { _ = forbiddenTask(w) }))
			queued++
		}
		wait("Broadcast", p.Parallelism(), func() error { return p.Broadcast(bg, forbiddenTask) })
		pool.Submit(bg, p, toFutureTask(forbiddenTask)).Cancel() // not Shutdown's to count

		var forced *pool.ShutdownError
		if err := p.Shutdown(newCanceledContext()); !errors.As(err, &forced) || !errors.Is(err, context.Canceled) {
			t.Fatalf("Shutdown returned %v", err)
		}
		expectEqual(t, "Cancelled", forced.Cancelled, queued)
		expectEqual(t, "State", p.Stats().State, pool.StateStop)
		waitForAll(t, "the waiters", &waiters)
		expectRejection(t, p)
		expectEqual(t, "Done, with tasks running", isClosed(p.Done()), false)
		release()
		receiveValue(t, "Done", p.Done())
	})
}

func TestForcedShutdownCancelsRunningTasksContexts(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		p := openPool(t, c)
		cancelable, cancel := context.WithCancel(bg)
		defer cancel()
		var started, finished sync.WaitGroup
		task := func(w *pool.Worker) error {
			started.Done()
			w.Block(func() { <-w.Context().Done() })
			expectEqual(t, "fib, after the stop", fib(w, 12), 144)
			expectError(t, "Go, after the stop", p.Go(noOp), pool.ErrClosed)
			return w.Context().Err()
		}
		for _, ctx := range []context.Context{bg, cancelable} {
			for _, entry := range entryPoints {
				started.Add(1)
				finished.Go(func() { expectError(t, entry.name, entry.call(ctx, p, task), context.Canceled) })
			}
		}
		started.Add(1)
		expectNoError(t, p.Go(func(w *pool.Worker) { _ = task(w) }))
		waitForAll(t, "the tasks to start", &started)
		start := time.Now()
		ctx, stop := context.WithTimeout(bg, 2*time.Millisecond)
		defer stop()
		expectError(t, "Shutdown", p.Shutdown(ctx), context.DeadlineExceeded)
		expectEqual(t, "whether Shutdown returned early", time.Since(start) < 2*time.Millisecond, false)
		waitForAll(t, "the tasks to finish", &finished)
	})
}

func TestShutdownOfAnIdlePoolIgnoresCanceledContext(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		runOnWorker(t, p, noOp)
		waitForQuiescence(t, p)
		expectNoError(t, p.Shutdown(newCanceledContext()))
	})
}

func TestSubmitRacesWithClose(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		for round := range scaleCount(100) {
			p := openPool(t, c)
			var accepted, ran, canceledWaits atomic.Int64
			var wg sync.WaitGroup
			wg.Go(func() {
				for i := 0; i < 1000 && p.Go(func(*pool.Worker) { ran.Add(1) }) == nil; i++ {
					accepted.Add(1)
				}
			})
			for _, entry := range entryPoints[:5] {
				wg.Go(func() {
					for range 100 {
						runs := 0
						err := entry.call(bg, p, func(*pool.Worker) error { runs++; return nil })
						if err == nil {
							expectEqual(t, entry.name+": runs", runs, 1)
							continue
						}
						expectError(t, entry.name, err, pool.ErrClosed)
						expectEqual(t, entry.name+": runs of a rejected task", runs, 0)
						if errors.Is(err, context.Canceled) {
							canceledWaits.Add(1)
						}
						return
					}
				})
			}
			simulateWork(time.Duration(round%25) * 10 * time.Microsecond)
			forced := new(pool.ShutdownError)
			if err := p.Shutdown([]context.Context{bg, newCanceledContext()}[round%2]); err != nil && !errors.As(err, &forced) {
				t.Fatal(err)
			}
			receiveValue(t, "Done", p.Done())
			waitForAll(t, "the submitters", &wg)
			// A wait may also report a stop that rejected its task.
			if lost := accepted.Load() - ran.Load(); lost < 0 || lost > int64(forced.Cancelled) || lost+canceledWaits.Load() < int64(forced.Cancelled) {
				t.Fatalf("%d of Go's tasks did not run and %d waits were canceled, but Shutdown counted %d", lost, canceledWaits.Load(), forced.Cancelled)
			}
		}
	})
}

func TestQuiesce(t *testing.T) {
	forEachSaturatedPool(t, pool.Config{}, func(t *testing.T, p *pool.Pool, release func()) {
		var runCount atomic.Int32
		var resubmit action
		resubmit = func(w *pool.Worker) {
			if n := runCount.Add(1); n < 200 {
				if n%50 == 0 {
					w.Block(func() { time.Sleep(time.Millisecond) })
				}
				expectNoError(t, p.Go(resubmit))
			}
		}
		expectNoError(t, p.Go(resubmit))
		expectError(t, "Quiesce of a busy pool", p.Quiesce(newCanceledContext()), context.Canceled)
		release()
		runTask(t, openPool(t, pool.Config{Parallelism: 1}), func(*pool.Worker) { expectNoError(t, p.Quiesce(bg)) })
		expectEqual(t, "the run count", runCount.Load(), 200)
		expectEqual(t, "Queued", p.Stats().Queued, 0)
		runOnWorker(t, p, noOp)
	})
}

func TestCommonPoolIgnoresClose(t *testing.T) {
	p := pool.Common()
	expectNoError(t, errors.Join(p.Close(), p.Shutdown(newCanceledContext())))
	expectEqual(t, "Common", pool.Common(), p)
	expectEqual(t, "State", p.Stats().State, pool.StateRunning)
	runOnWorker(t, p, noOp)
}
