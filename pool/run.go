package pool

import (
	"context"

	"github.com/forkjoin/forkjoin/asm"
)

// Run runs fn as a task, waits for it and for all that it forked, and returns
// its error, or a [*PanicError] if it panicked. If ctx is canceled before fn starts,
// fn is skipped; after that it is for fn to notice, through [Worker.Context].
//
// fn runs on the calling goroutine, which counts as one of the Parallelism. It is
// queued for the pool's own workers instead if that many tasks are running, or the
// pool has CPUs, PinCPU or OnStart in its Config, or the caller is a task of another pool.
func (p *Pool) Run(ctx context.Context, fn func(*Worker) error) error { return p.route().Run(ctx, fn) }

// Run is [Pool.Run] for work that stays on the partition's node. It runs on the
// calling goroutine only if that is one of the node's workers.
func (pt *Partition) Run(ctx context.Context, fn func(*Worker) error) error {
	return pt.route().Run(ctx, fn)
}

func (r route) Run(ctx context.Context, fn func(*Worker) error) error {
	if err := checkCall(ctx, fn == nil); err != nil {
		return err
	}
	goroutine := asm.Goroutine()
	w := workers.Get(goroutine)
	r = r.resolve(w)
	if w == nil && r.boundPartition == nil {
		w = r.pool.tryAttachExternalWorker(goroutine)
		if w != nil {
			defer w.detachExternalWorker()
		}
	}
	if !r.isInternal(w) || !w.canServe(r.boundPartition) {
		f := Submit(ctx, r, func(w *Worker) (struct{}, error) {
			// fn would have run unpinned on its caller, and a locked thread is slow to hand back to that.
			w.avoidPinning(r.boundPartition)
			return struct{}{}, fn(w)
		})
		_, err := f.Wait(context.Background())
		return err
	}
	w.consumeBudget(taskCost)
	c := w.getInlineCall()
	c.scope, c.fn = newScope(&w.pool.ctx, r, w), fn
	if ctx != context.Background() {
		c.ctx.init(w.pool, ctx)
		c.scope.ctx = &c.ctx
	}
	return w.runInline(c)
}

// Invoke is [Pool.Run] for a recursive function: it returns f(w, a). If the error is
// not nil, the result is the zero value.
func Invoke[A, R any](ctx context.Context, e Executor, f func(*Worker, A) R, a A) (R, error) {
	var result, zero R
	if f == nil {
		return zero, errNilTask
	}
	err := e.route().Run(ctx, func(w *Worker) error {
		result = f(w, a)
		return nil
	})
	if err != nil {
		return zero, err
	}
	return result, nil
}

// checkCall returns the reason not to start a task, if any.
func checkCall(ctx context.Context, isNilTask bool) error {
	switch {
	case isNilTask:
		return errNilTask
	case ctx == nil:
		return errNilContext
	}
	return ctx.Err()
}
