package par

import (
	"context"
	"errors"
	"sync"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
	"github.com/forkjoin/forkjoin/pool/par/internal/loop"
)

// ForErr is [For] with a body that can fail. The first error, or the cancellation
// of ctx, skips the indices that have not started and cancels body's context.
// ForErr waits for the calls in progress, and then returns that error, or a
// [*pool.PanicError] if any call panicked. It returns nil only if every index ran.
//
// body's context is also canceled when ForErr returns, or the pool is stopped.
func ForErr(ctx context.Context, n int, body func(ctx context.Context, i int) error, opts ...Option) error {
	var c call
	c.init("ForErr", n, body, opts)
	return c.runErr(ctx, body)
}

// MapErr is [Map] with a function that can fail, as in [ForErr]. With an error
// it returns no slice.
func MapErr[T, U any](ctx context.Context, xs []T, f func(ctx context.Context, x T) (U, error), opts ...Option) ([]U, error) {
	var c call
	c.Near = getExtent(xs)
	c.init("MapErr", len(xs), f, opts)
	out := make([]U, len(xs))
	err := c.runErr(ctx, func(ctx context.Context, i int) (err error) {
		out[i], err = f(ctx, xs[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	return out, nil
}

var errNilContext = errors.New("par: ctx is nil, expected a Context")

// runErr runs c as a loop of single indices that can fail.
func (c *call) runErr(ctx context.Context, body func(context.Context, int) error) error {
	c.Preemptible = true
	return c.runFallible(ctx, func(b *fallibleBody, r *loop.WorkerRange, i, _ int) (int, error) {
		for ; r.ClaimIndex(i); i++ {
			err := b.own.Err()
			if err == nil {
				err = body(b.ctx, i)
			}
			if err != nil {
				return i, err
			}
		}
		return i, nil
	}, nil)
}

// A fallibleChunk is [loop.Body.Run] with an error. It checks b.own before each
// call of the user's function.
type fallibleChunk func(b *fallibleBody, r *loop.WorkerRange, lo, hi int) (int, error)

// runFallible runs c until runChunk fails or ctx is canceled. If every index has
// run, it calls finish, unless that is nil, in the same task.
func (c *call) runFallible(ctx context.Context, runChunk fallibleChunk, finish func(*loop.Loop)) error {
	if ctx == nil {
		return errNilContext
	}
	b := &fallibleBody{call: *c, runChunk: runChunk, finish: finish}
	b.own, b.cancel = context.WithCancelCause(ctx)
	defer b.cancel(nil)
	if w := pool.Current(); w != nil {
		b.isStoppable = true
		return w.Pool().Run(b.own, b.runTask)
	}
	// Pool.Run alone would make an external caller wait for a permit.
	return taskapi.Run(func(taskapi.Worker) error { return getCurrentPool().Run(b.own, b.runTask) })
}

type fallibleBody struct {
	call     call
	runChunk fallibleChunk
	finish   func(*loop.Loop)
	loop     *loop.Loop

	own         context.Context // canceled with the caller's, or at the first error
	cancel      context.CancelCauseFunc
	ctx         context.Context // for the user's function: also canceled when the pool stops
	isStoppable bool            // the pool may be another than the common one

	once sync.Once
	err  error
}

// runTask gives the loop a task of its own, so that Worker.Context is body's context.
func (b *fallibleBody) runTask(w *pool.Worker) error {
	defer b.cancel(nil) // before the task ends, which would arrange to do it later
	b.loop, b.ctx = loop.Get(), b.own
	if b.isStoppable {
		b.ctx = w.Context()
	}
	if err := b.call.tryRunOn(b.loop, b); err != nil {
		return err
	}
	if b.err == nil && b.finish != nil {
		b.finish(b.loop)
	}
	b.loop.Put()
	return b.err
}

func (b *fallibleBody) Run(r *loop.WorkerRange, lo, hi int) int {
	hasReturned := false
	defer func() {
		if !hasReturned {
			b.recordError(context.Canceled) // a panic: release the calls that wait on the context
		}
	}()
	if b.ctx.Err() != nil && b.own.Err() == nil {
		b.recordError(context.Cause(b.ctx)) // the pool has stopped
	}
	next, err := b.runChunk(b, r, lo, hi)
	if err != nil {
		b.recordError(err)
	}
	hasReturned = true
	return next
}

// recordError stops the loop, if err is its first error.
func (b *fallibleBody) recordError(err error) {
	b.once.Do(func() {
		b.err = err
		b.loop.Stop(0)
		b.cancel(err)
	})
}
