package pool_test

import (
	"context"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool"
)

// A queuedCall submits a task that must never run. It returns a function that cancels the task.
type queuedCall struct {
	submit func(tb testing.TB, e pool.Executor) (cancel func())
	// isSynchronous says that the pool has seen the cancellation when cancel
	// returns. A context notifies the pool from another goroutine.
	isSynchronous bool
}

var queuedCalls = map[string]queuedCall{
	"Future.Cancel": {func(tb testing.TB, e pool.Executor) func() {
		f := pool.Submit(bg, e, makeForbiddenTask(tb))
		return func() { f.Cancel() }
	}, true},
	"Future.Cancel of a tree": {func(tb testing.TB, e pool.Executor) func() {
		f := submitSteps(bg, e, func(w *pool.Worker, _ *pool.Completer) error { _, err := makeForbiddenTask(tb)(w); return err })
		return func() { f.Cancel() }
	}, true},
	"Run": {func(tb testing.TB, e pool.Executor) func() {
		ctx, cancel := context.WithCancel(bg)
		result := runInBackground(func() error {
			return e.Run(ctx, func(w *pool.Worker) error { _, err := makeForbiddenTask(tb)(w); return err })
		})
		return func() { cancel(); expectError(tb, "Run", receiveValue(tb, "Run", result), context.Canceled) }
	}, true},
	"context": {func(tb testing.TB, e pool.Executor) func() {
		ctx, cancel := context.WithCancel(bg)
		pool.Submit(ctx, e, makeForbiddenTask(tb))
		return cancel
	}, false},
}

// expectFreeCapacity checks that e accepts exactly count more tasks.
func expectFreeCapacity(tb testing.TB, e pool.Executor, count int) {
	tb.Helper()
	for range count {
		expectNoError(tb, e.Go(noOp))
	}
	expectError(tb, "Go on a full queue", e.Go(noOp), pool.ErrQueueFull)
}

func TestCanceledTaskFreesItsCapacity(t *testing.T) {
	const maxQueued = 3
	for name, call := range queuedCalls {
		t.Run(name, func(t *testing.T) {
			p := openPool(t, pool.Config{Parallelism: 1, MaxSpares: -1, MaxQueued: maxQueued})
			for _, e := range getExecutors(p) {
				release := blockAllWorkers(t, p)
				expectFreeCapacityAfter := func(cancel func()) {
					cancel()
					if call.isSynchronous {
						expectNoError(t, e.Go(noOp))
					} else {
						waitUntil(t, "Go to succeed", func() bool { return e.Go(noOp) == nil })
					}
					expectFreeCapacity(t, e, 0)
				}
				expectNoError(t, e.Go(noOp)) // the canceled task is at neither end of the queue
				cancel := call.submit(t, e)
				waitUntil(t, "the task to be queued", func() bool { return p.Stats().Queued == 2 })
				expectFreeCapacity(t, e, 1)
				expectFreeCapacityAfter(cancel)
				release()
				waitForQuiescence(t, p)
			}
			blockAllWorkers(t, p)
			expectFreeCapacity(t, p, maxQueued) // dequeuing a canceled task must not free its capacity again
		})
	}
}

func TestTimedOutTaskFreesItsCapacity(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 1, MaxSpares: -1, MaxQueued: 1})
	blockAllWorkers(t, p)
	for range 3 {
		ctx, cancel := context.WithTimeout(bg, 2*time.Millisecond)
		defer cancel()
		pool.SubmitWait(ctx, p, makeForbiddenTask(t)) // no call on the Future may be needed to free the capacity
		<-ctx.Done()
	}
	waitUntil(t, "Go to succeed", func() bool { return p.Go(noOp) == nil })
	expectFreeCapacity(t, p, 0)
}

func TestCancellationUnblocksSubmitWait(t *testing.T) {
	for name, call := range queuedCalls {
		t.Run(name, func(t *testing.T) {
			p := openPool(t, pool.Config{Parallelism: 1, MaxSpares: -1, MaxQueued: 1})
			blockAllWorkers(t, p)
			cancel := call.submit(t, p)
			waitUntil(t, "the task to be queued", func() bool { return p.Stats().Queued == 1 })
			submitted := runInBackground(func() *pool.Future[int] { return pool.SubmitWait(bg, p, makeConstantTask(1)) })
			time.Sleep(time.Millisecond) // SubmitWait usually blocks meanwhile
			cancel()
			expectEqual(t, "Status", receiveValue(t, "SubmitWait", submitted).Status(), pool.Pending)
		})
	}
}
