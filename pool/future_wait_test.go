package pool_test

import (
	"context"
	"testing"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// expectCancelableWait submits a task and waits for it with the same context,
// which the task cancels. Wait must return before the task does.
func expectCancelableWait(tb testing.TB, parent context.Context, e pool.Executor) {
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	waiter, waitReturned := asm.GoroutineID(), make(chan struct{})
	f := pool.Submit(ctx, e, toFutureTask(func(*pool.Worker) error {
		if asm.GoroutineID() == waiter {
			tb.Error("the task runs inline, so Wait cannot return when its context is canceled")
			return nil
		}
		cancel()
		<-waitReturned
		return nil
	}))
	expectError(tb, "Wait", waitForError(ctx, f), context.Canceled)
	close(waitReturned)
	expectNoError(tb, waitForError(bg, f))
}

func TestWaitReturnsWhenTheSharedContextIsCanceled(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for name, from := range getCallers(t, p) {
			t.Run(name, func(t *testing.T) { from(func() { expectCancelableWait(t, bg, p) }) })
		}
		t.Run("derived from the task's context", func(t *testing.T) {
			runTask(t, p, func(w *pool.Worker) { expectCancelableWait(t, w.Context(), p) })
		})
	})
	t.Run("loop", func(t *testing.T) { par.For(2, func(int) { expectCancelableWait(t, bg, pool.Common()) }) })
}

func TestWaitIsCancelableBeyondDefaultMaxSpares(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 1})
	gate := make(chan struct{})
	defer close(gate)
	for range defaultMaxSpares {
		expectNoError(t, p.Go(func(w *pool.Worker) { w.Block(func() { <-gate }) }))
	}
	waitUntil(t, "the tasks to block", func() bool { return p.Stats().Blocked == defaultMaxSpares })
	runOnWorker(t, p, func(*pool.Worker) { expectCancelableWait(t, bg, p) })
}

func TestWaitRunsTheTaskInlineWhenExplicitMaxSparesIsExhausted(t *testing.T) {
	p := openSerialPool(t)
	runOnWorker(t, p, func(waiter *pool.Worker) {
		ctx, cancel := context.WithCancel(bg)
		defer cancel()
		runner, err := pool.Submit(ctx, p, func(w *pool.Worker) (*pool.Worker, error) { return w, nil }).Wait(ctx)
		expectNoError(t, err)
		expectEqual(t, "the task's worker", runner, waiter)
	})
}

// Unbounded inline execution takes several frames for each link.
func TestChainOfWaitsHasBoundedStackDepth(t *testing.T) {
	skipInSlowBuild(t)
	const linkCount = 40_000
	p := openPool(t, pool.Config{Parallelism: 1})
	probe := &stackProbe{maxFrames: linkCount}
	runTask(t, p, func(*pool.Worker) {
		last := pool.Submit(bg, p, makeConstantTask(0))
		for i := range linkCount {
			previous := last
			last = pool.Submit(bg, p, func(*pool.Worker) (int, error) {
				if i%(linkCount/8) == 0 {
					probe.checkDepth()
				}
				value, err := previous.Wait(bg)
				return value + 1, err
			})
		}
		value, err := last.Wait(bg)
		expectNoError(t, err)
		expectEqual(t, "the last value", value, linkCount)
	})
	expectEqual(t, "whether a stack had more frames than the chain has links", probe.exceeded.Load(), false)
}
