package pool_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool"
)

func fibWithSurplusCheck(w *pool.Worker, n int) int {
	if n < 2 {
		return n
	}
	if w.HasSurplusTasks() {
		return fibWithSurplusCheck(w, n-1) + fibWithSurplusCheck(w, n-2)
	}
	a, b := pool.Join(w, fibWithSurplusCheck, n-1, n-2)
	return a + b
}

func TestInvokeReturnsTheResult(t *testing.T) {
	forEachCaller(t, func(t *testing.T, p *pool.Pool) {
		for name, e := range getExecutors(p) {
			actual, err := pool.Invoke(bg, e, fibWithSurplusCheck, 12)
			expectNoError(t, err)
			expectEqual(t, name+": the result", actual, serialFib(12))
		}
	})
}

func TestInvokeBehavesAsRun(t *testing.T) {
	type key struct{}
	p := openPool(t, pool.Config{Parallelism: 2})
	var forkRuns atomic.Int32
	caller := asm.GoroutineID()
	value, err := pool.Invoke(context.WithValue(bg, key{}, "value"), p, func(w *pool.Worker, k key) any {
		expectEqual(t, "the goroutine on an idle pool", asm.GoroutineID(), caller)
		pool.Fork(w, func(*pool.Worker, int) int32 { return forkRuns.Add(1) }, 0)
		return w.Context().Value(k)
	}, key{})
	expectNoError(t, err)
	expectEqual(t, "the context's value", value, "value")
	expectEqual(t, "runs of the unjoined fork", forkRuns.Load(), 1)

	for _, fn := range []action{
		func(*pool.Worker) { panicWith(errInjected) },
		func(w *pool.Worker) {
			pool.Fork(w, callActionWithResult, func(*pool.Worker) { panicWith(errInjected) })
		},
	} {
		_, err = pool.Invoke(bg, p, callActionWithResult, fn)
		expectPanicError(t, err, errInjected)
	}
}

func TestInvokeSkipsTheFunctionOnError(t *testing.T) {
	var nilContext context.Context
	p := openPool(t, pool.Config{Parallelism: 1})
	invoke := func(ctx context.Context) error {
		result, err := pool.Invoke(ctx, p, func(*pool.Worker, int) int { t.Error("a skipped function ran"); return 1 }, 0)
		expectEqual(t, "the result", result, 0)
		return err
	}
	expectError(t, "a canceled context", invoke(newCanceledContext()), context.Canceled)
	expectContains(t, invoke(nilContext), "nil")
	_, err := pool.Invoke[int, int](bg, p, nil, 0)
	expectNilArgumentError(t, err)
	expectNoError(t, p.Close())
	expectError(t, "a closed pool", invoke(bg), pool.ErrClosed)
}

// expectNilArgumentError checks that err reports a nil argument, and is not the panic of using one.
func expectNilArgumentError(tb testing.TB, err error) {
	tb.Helper()
	expectContains(tb, err, "nil")
	expectEqual(tb, "whether the error is a PanicError", errors.As(err, new(*pool.PanicError)), false)
}

func TestHasSurplusTasksFollowsTheQueuedForks(t *testing.T) {
	runTask(t, openSerialPool(t), func(w *pool.Worker) {
		for range 3 {
			expectEqual(t, "HasSurplusTasks with no fork", w.HasSurplusTasks(), false)
			tasks := make([]pool.Task[int], 64)
			for i := range tasks {
				tasks[i] = pool.Fork(w, identity, i)
			}
			expectMostlySurplus(t, w)
			for _, task := range slices.Backward(tasks) {
				task.Join(w)
			}
		}
	})
}

// expectMostlySurplus allows for HasSurplusTasks returning false when maintenance is due.
func expectMostlySurplus(tb testing.TB, w *pool.Worker) {
	tb.Helper()
	for range 100 {
		if w.HasSurplusTasks() {
			return
		}
		pool.Join(w, identity, 0, 0)
	}
	tb.Error("HasSurplusTasks is always false with 64 queued forks, expected true")
}

func TestHasSurplusTasksIsFalseAfterThievesTakeTheForks(t *testing.T) {
	runTask(t, openPool(t, pool.Config{Parallelism: 2}), func(w *pool.Worker) {
		const forkCount = 64
		var runCount atomic.Int32
		for range forkCount {
			pool.Fork(w, func(*pool.Worker, int) int32 { return runCount.Add(1) }, 0)
		}
		spinUntil(t, "the thief", func() bool { return runCount.Load() == forkCount })
		spinUntil(t, "HasSurplusTasks to be false", func() bool { return !w.HasSurplusTasks() })
	})
}

func TestHasSurplusTasksAvoidsMostForks(t *testing.T) {
	if testing.Short() || raceEnabled {
		t.Skip("in the slower variants of the tests, calls are long enough to be forked anyway")
	}
	const depth = 23
	forkCount := 0
	var visit func(*pool.Worker, int)
	visit = func(w *pool.Worker, level int) {
		switch {
		case level == depth:
		case w.HasSurplusTasks():
			visit(w, level+1)
			visit(w, level+1)
		default:
			forkCount++
			pool.Both(w, visit, level+1, level+1)
		}
	}
	runTask(t, openSerialPool(t), func(w *pool.Worker) { visit(w, 0) })
	if forkCount == 0 || forkCount > 1<<depth/4 {
		t.Errorf("%d of %d calls forked, expected some but at most a quarter", forkCount, 1<<depth-1)
	}
}

// A recursion that no longer forks must still run the pool's maintenance.
func TestUrgentTaskStartsDuringARecursionWithSurplus(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 1})
	runTask(t, p, func(w *pool.Worker) {
		for i := range 64 {
			pool.Fork(w, identity, i)
		}
		var started atomic.Bool
		expectNoError(t, p.Urgent().Go(func(*pool.Worker) { started.Store(true) }))
		spinUntil(t, "the urgent task", func() bool { fibWithSurplusCheck(w, 15); return started.Load() })
	})
}

func TestOneForkIsASurplusOnceNobodySteals(t *testing.T) {
	if testing.Short() || raceEnabled {
		t.Skip("in the slower variants of the tests, calls are long enough to be forked anyway")
	}
	runTask(t, openSerialPool(t), func(w *pool.Worker) {
		pool.Fork(w, identity, 0)
		expectEqual(t, "HasSurplusTasks at first", w.HasSurplusTasks(), false)
		spinUntil(t, "a surplus", func() bool { fib(w, 20); return w.HasSurplusTasks() })
	})
}
