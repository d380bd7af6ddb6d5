package pool_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/forkjoin/forkjoin/pool"
)

// The tests here cover waits, cancellation and memory between tasks that depend on each other.

func returnInput(_ *pool.Worker, input int) (int, error) { return input, nil }

func TestCanceledWaitReturnsWhileTheAwaitedTaskHasTheOnlyPermit(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 1})
	runTask(t, p, func(*pool.Worker) {
		waitCtx, cancel := context.WithCancel(bg)
		defer cancel()
		f := pool.Submit(bg, p, func(w *pool.Worker) (int, error) {
			cancel()
			spinUntil(t, "Cancel", func() bool { runtime.Gosched(); return w.Context().Err() != nil })
			return 0, nil
		})
		_, err := f.Wait(waitCtx)
		expectError(t, "Wait", err, context.Canceled)
		expectEqual(t, "Cancel", f.Cancel(), true)
	})
}

func TestWaitWithoutSparesReturnsBeforeTheInputsAreDone(t *testing.T) {
	p := openSerialPool(t)
	unfinished, _ := pool.NewPromise[int]()
	runTask(t, p, func(w *pool.Worker) {
		failing, complete := pool.NewPromise[int]()
		time.AfterFunc(time.Millisecond, func() { complete(0, errInjected) })
		_, err := pool.WhenAll(unfinished, failing).Wait(w.Context())
		expectError(t, "WhenAll", err, errInjected)

		canceled := unfinished.Then(bg, p, returnInput)
		time.AfterFunc(time.Millisecond, func() { canceled.Cancel() })
		_, err = canceled.Wait(w.Context())
		expectError(t, "a canceled continuation", err, context.Canceled)

		ctx, cancel := context.WithTimeout(bg, time.Millisecond)
		defer cancel()
		_, err = unfinished.Then(ctx, p, returnInput).Wait(w.Context())
		expectError(t, "a continuation with a timeout", err, context.DeadlineExceeded)
	})
}

func TestGoTaskOfAGroupsTaskPassesTheLimit(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 2})
	g, _ := pool.NewGroup(bg, p)
	g.SetLimit(1)
	g.Go(func(*pool.Worker) error {
		added := make(chan struct{})
		expectNoError(t, p.Go(func(*pool.Worker) {
			g.Go(func(*pool.Worker) error { return errInjected })
			close(added)
		}))
		receiveValue(t, "Go at the limit", added)
		return nil
	})
	expectError(t, "Wait", g.Wait(), errInjected)
}

func TestPromiseIsEitherCompletedOrCanceled(t *testing.T) {
	for range scaleCount(20_000) {
		f, complete := pool.NewPromise[int]()
		var canceler sync.WaitGroup
		isCanceled := false
		canceler.Go(func() { isCanceled = f.Cancel() })
		isCompleted := complete(7, nil)
		canceler.Wait()
		if _, err := f.Wait(bg); isCompleted == isCanceled || isCompleted != (err == nil) {
			t.Fatalf("complete returned %t and Cancel %t, and the error is %v", isCompleted, isCanceled, err)
		}
	}
}

func TestCanceledChainIsNotRetainedByItsInput(t *testing.T) {
	skipInSlowBuild(t)
	p := openSerialPool(t)
	unfinished, _ := pool.NewPromise[int]()
	expectConstantHeap(t, 10_000, func(int) {
		ctx, cancel := context.WithCancel(bg)
		first := unfinished.Then(ctx, p, returnInput)
		last := first.Then(ctx, p, returnInput)
		cancel()
		_, err := last.Wait(bg)
		expectError(t, "Wait", err, context.Canceled)
		runtime.Gosched() // for the context's callback
	})
	runtime.KeepAlive(unfinished)
}

func TestInlineContinuationsLeaveNoQueueEntries(t *testing.T) {
	p := openSerialPool(t)
	finished, complete := pool.NewPromise[int]()
	complete(1024, nil)
	runOnWorker(t, p, func(*pool.Worker) {
		expectConstantHeap(t, 5000, func(int) {
			_, err := finished.Then(bg, p, func(_ *pool.Worker, size int) ([]byte, error) { return make([]byte, size), nil }).Wait(bg)
			expectNoError(t, err)
		})
	})
}

// collectNestedContexts returns the contexts of depth nested tasks, which have all finished.
func collectNestedContexts(w *pool.Worker, depth int, wrap func(context.Context) context.Context) ([]context.Context, error) {
	if depth == 0 {
		return nil, nil
	}
	return pool.Submit(wrap(w.Context()), w.Pool(), func(w *pool.Worker) ([]context.Context, error) {
		w.Context().Done()
		inner, err := collectNestedContexts(w, depth-1, wrap)
		return append(inner, w.Context()), err
	}).Wait(bg)
}

func wrapWithValue(ctx context.Context) context.Context {
	type key struct{}
	return context.WithValue(ctx, key{}, 1)
}

func TestCancelReachesFinishedDescendantsAfterCollections(t *testing.T) {
	for name, wrap := range map[string]func(context.Context) context.Context{
		"direct": func(ctx context.Context) context.Context { return ctx }, "wrapped": wrapWithValue,
	} {
		p := openSerialPool(t)
		collected := make(chan []<-chan struct{})
		f := pool.Submit(bg, p, func(w *pool.Worker) (int, error) {
			contexts, err := collectNestedContexts(w, 200, wrap)
			var channels []<-chan struct{}
			for i := 0; i < len(contexts); i += 7 { // the others become unreachable
				channels = append(channels, contexts[i].Done())
			}
			collected <- channels
			<-w.Context().Done()
			return 0, err
		})
		channels := receiveValue(t, "the contexts", collected)
		for range 3 {
			runtime.GC()
		}
		expectEqual(t, name+": Done before Cancel", isClosed(channels[0]), false)
		f.Cancel()
		for _, done := range channels {
			receiveValue(t, name+": Done", done)
		}
		if _, err := waitForResult(t, f); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: the error is %v, expected context.Canceled", name, err)
		}
	}
}

// A bubble fails if one of its goroutines is left.
func TestWrappedTaskContextNeedsNoGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runOnWorker(t, openSerialPool(t), func(w *pool.Worker) {
			contexts, err := collectNestedContexts(w, 3, wrapWithValue)
			expectNoError(t, err)
			expectEqual(t, "the number of contexts", len(contexts), 3)
		})
		runtime.GC()
	})
}

func TestGroupTaskStartsBesideSiblingsThatForkUntilItRuns(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 1})
	g, ctx := pool.NewGroup(bg, p)
	for range 3 {
		g.Go(func(w *pool.Worker) error {
			spinUntil(t, "the last task", func() bool { fib(w, 5); return ctx.Err() != nil })
			return nil
		})
	}
	g.Go(func(*pool.Worker) error { return context.DeadlineExceeded })
	expectError(t, "Wait", g.Wait(), context.DeadlineExceeded)
}

func TestWaitAcrossPoolsRunsTheInputsOfAPoolWithoutSpares(t *testing.T) {
	limited, other := openPool(t, pool.Config{Parallelism: 1, MaxSpares: -1}), openPool(t, pool.Config{})
	runTask(t, limited, func(*pool.Worker) {
		expectNoError(t, waitForError(bg, pool.Submit(bg, other, toFutureTask(func(*pool.Worker) error {
			waitUntil(t, "the only worker to block", func() bool { return limited.Stats().Blocked == 1 })
			periodic := pool.ScheduleWithDelay(bg, limited, 0, time.Microsecond, func(*pool.Worker) error { return context.DeadlineExceeded })
			expectError(t, "Wait", waitForError(bg, periodic), context.DeadlineExceeded)
			return nil
		}))))
	})
}

func TestWaitThatEndsBeforeItsInputsStaysWithinParallelism(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 1, MaxSpares: 8})
	first, completeFirst := pool.NewPromise[int]()
	second, completeSecond := pool.NewPromise[int]()
	defer completeFirst(0, nil)
	var isRunning, hasOverlapped, hasResumed atomic.Bool
	expectNoError(t, p.Go(func(*pool.Worker) {
		_, _ = pool.WhenAll(first.Then(bg, p, func(*pool.Worker, int) (int, error) { return 0, nil }), second).Wait(bg)
		hasOverlapped.Store(isRunning.Load())
		hasResumed.Store(true)
	}))
	waitUntil(t, "the waiter to block", func() bool { return p.Stats().Blocked == 1 })
	expectNoError(t, p.Go(func(*pool.Worker) {
		isRunning.Store(true)
		completeSecond(0, errInjected)
		for start := time.Now(); time.Since(start) < 50*time.Millisecond && !hasResumed.Load(); {
		}
		isRunning.Store(false)
	}))
	waitUntil(t, "the waiter to resume", hasResumed.Load)
	expectEqual(t, "whether two tasks ran at Parallelism 1", hasOverlapped.Load(), false)
}
