package pool_test

import (
	"context"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
)

func TestNilTaskIsRejectedAtTheCall(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 1})
	for _, e := range getExecutors(p) {
		expectContains(t, e.Go(nil), "nil task")
		expectContains(t, e.Run(bg, nil), "nil task")
		for _, f := range []*pool.Future[int]{pool.Submit[int](bg, e, nil), pool.SubmitWait[int](bg, e, nil)} {
			expectEqual(t, "Status", f.Status(), pool.Failed)
			expectContains(t, waitForError(bg, f), "nil task")
		}
		g, _ := pool.NewGroup(bg, e)
		expectContains(t, recoverPanic(func() { g.Go(nil) }), "nil task")
		expectContains(t, recoverPanic(func() { g.TryGo(nil) }), "nil task")
		expectNoError(t, g.Wait())
	}
	expectContains(t, p.Broadcast(bg, nil), "nil task")
	expectEqual(t, "Tasks", p.Stats().Tasks, 0)

	runTask(t, p, func(w *pool.Worker) {
		unexpected := func(*pool.Worker) { t.Error("Do ran part of a rejected call") }
		for range 2 { // with new frames, then with reused ones
			expectContains(t, recoverPanic(func() { pool.Join[int, int](w, nil, 1, 2) }), "nil task")
			fib(w, 3)
			expectContains(t, recoverPanic(func() { pool.Join[int, int](w, nil, 1, 2) }), "nil task")
			expectContains(t, recoverPanic(func() { pool.Both(w, nil, 1, 2) }), "nil task")
			expectContains(t, recoverPanic(func() { pool.Fork[int, int](w, nil, 1) }), "nil task")
			expectContains(t, recoverPanic(func() { w.Do(unexpected, nil, unexpected) }), "nil task")
			expectContains(t, recoverPanic(func() { w.Block(nil) }), "nil task")
		}
	})
}

func TestNilContextIsRejectedAtTheCall(t *testing.T) {
	var nilContext context.Context
	p := openPool(t, pool.Config{Parallelism: 1, MaxSpares: -1})
	task := func(*pool.Worker) error { return nil }
	blockAllWorkers(t, p)
	for _, err := range []error{
		p.Run(nilContext, task), p.Broadcast(nilContext, task), p.Quiesce(nilContext), p.Shutdown(nilContext),
		waitForError(bg, pool.Submit(nilContext, p, toFutureTask(task))), waitForError(nilContext, pool.Submit(bg, p, toFutureTask(task))),
	} {
		expectContains(t, err, "nil Context")
	}
	expectEqual(t, "State", p.Stats().State, pool.StateRunning)
}

func TestInvalidTaskJoinPanics(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		var stale pool.Task[int]
		runTask(t, p, func(w *pool.Worker) {
			join := func(task pool.Task[int]) any { return recoverPanic(func() { task.Join(w) }) }
			expectContains(t, join(pool.Task[int]{}), "Fork did not return")

			first := pool.Fork(w, fib, 5)
			first.Join(w)
			expectContains(t, join(first), "joined twice")
			second, third := pool.Fork(w, fib, 6), pool.Fork(w, fib, 7)
			expectContains(t, join(first), "joined twice") // although its frame is in use again
			expectEqual(t, "the older result", second.Join(w), 8)
			expectContains(t, join(second), "joined twice")
			expectEqual(t, "the newer result", third.Join(w), 13)

			failed := pool.Fork(w, func(*pool.Worker, int) int { panic(errInjected) }, 0)
			expectEqual(t, "the first Join's panic", join(failed), any(errInjected))
			expectContains(t, join(failed), "joined twice")

			ownTask := pool.Fork(w, fib, 8)
			runOnThief(t, w, func(thief *pool.Worker) {
				expectContains(t, recoverPanic(func() { ownTask.Join(thief) }), "did not fork it")
			})
			expectEqual(t, "the result", ownTask.Join(w), 21)
			stale = pool.Fork(w, fib, 9)
		})
		runTask(t, p, func(w *pool.Worker) { expectContains(t, recoverPanic(func() { stale.Join(w) }), "pool: Task joined") })
	})
}

// A task that runs on its parent's Worker is still not the forker. Either the
// misuse is reported or it is harmless.
func TestJoinByAnotherTaskOnTheSameWorker(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 1})
	forEachForkMethod(t, func(t *testing.T, method forkMethod) {
		for _, half := range []int{0, 1} {
			runs := make(runCounts, 3)
			err := p.Run(bg, func(w *pool.Worker) error {
				older := pool.Fork(w, func(*pool.Worker, int) int { runs[2].Add(1); return 7 }, 0)
				halves := [2]action{func(*pool.Worker) { runs[0].Add(1) }, func(*pool.Worker) { runs[1].Add(1) }}
				halves[half] = func(w *pool.Worker) { runs[half].Add(1); expectEqual(t, "the result", older.Join(w), 7) }
				method.call(w, halves[0], halves[1])
				return nil
			})
			if err != nil {
				expectContains(t, err, "pool: Task joined")
			}
			runs.expectEachRanOnce(t)
		}
	})
}

func TestWorkerOnTheWrongGoroutinePanics(t *testing.T) {
	uses := map[string]action{
		"Do":    func(w *pool.Worker) { w.Do(noOp) },
		"Block": func(w *pool.Worker) { w.Block(func() {}) },
	}
	if raceEnabled {
		for _, method := range forkMethods {
			uses[method.name] = func(w *pool.Worker) { method.call(w, noOp, noOp) }
		}
	}
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for _, use := range uses {
			misuse := func(w *pool.Worker) { expectContains(t, recoverPanic(func() { use(w) }), "wrong goroutine") }
			var escapedWorker *pool.Worker
			runTask(t, p, func(w *pool.Worker) {
				use(w)
				<-runInBackground(func() bool { misuse(w); return true })
				runOnThief(t, w, func(*pool.Worker) { misuse(w) })
				escapedWorker = w
			})
			misuse(escapedWorker)
			expectContains(t, recoverPanic(func() { use(nil) }), "nil Worker")
		}
	})
}

func TestWaitingForOwnPoolIsAnError(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		expectErrors := func(*pool.Worker) {
			expectContains(t, p.Close(), "Close", "own task")
			expectContains(t, p.Shutdown(bg), "Shutdown", "own task")
			expectContains(t, p.Quiesce(bg), "Quiesce", "own task")
		}
		runTask(t, p, expectErrors)
		runOnWorker(t, p, expectErrors)
		runTask(t, p, func(w *pool.Worker) { runOnThief(t, w, expectErrors); w.Block(func() { expectErrors(w) }) })
		expectEqual(t, "State", p.Stats().State, pool.StateRunning)
	})
}

// Such a join would compact the frames below the inner task, which would then return without joining its own.
func TestJoinByAnInnerTaskOnTheSameWorkerPanics(t *testing.T) {
	runTask(t, openPool(t, pool.Config{Parallelism: 1}), func(w *pool.Worker) {
		task, ran := pool.Fork(w, fib, 3), false
		expectContains(t, recoverPanic(func() {
			w.Do(func(w *pool.Worker) { task.Join(w) }, func(*pool.Worker) { ran = true })
		}), "did not fork it")
		expectEqual(t, "whether Do ran its second function", ran, true)
		expectEqual(t, "the forker's own join", task.Join(w), serialFib(3))
	})
}

func TestTaskJoinedUnderBothRunsOnce(t *testing.T) {
	runTask(t, openPool(t, pool.Config{Parallelism: 1}), func(w *pool.Worker) {
		for range 200 {
			fib(w, 15) // forks stay private only while they come quickly
			runs := 0
			w.Do(func(w *pool.Worker) {
				task := pool.Fork(w, func(*pool.Worker, int) int { runs++; return 0 }, 0)
				var descend func(*pool.Worker, int)
				descend = func(w *pool.Worker, depth int) {
					if depth > 0 {
						pool.Both(w, descend, depth-1, -1)
					} else if depth == 0 {
						task.Join(w)
					}
				}
				descend(w, 3)
			}, func(*pool.Worker) {})
			expectEqual(t, "runs of the task", runs, 1)
		}
	})
}
