package pool

import (
	"context"

	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
)

// This file runs a task on the goroutine that waits for it.

// maxInlineDepth bounds how many awaited tasks nest on one stack, to a few megabytes.
// Deeper ones go to another worker.
const maxInlineDepth = 4096

// An inlineCall is the body of such a task, unless that is a Future. One of its two
// functions is set.
type inlineCall struct {
	scope scope
	ctx   contextSource // for a task that does not share another's
	fn    func(*Worker) error
	parFn func(taskapi.Worker) error
	err   error
	next  *inlineCall // in Worker.freeCalls

	propagatesPanic bool // see taskapi.Options
}

func (w *Worker) getInlineCall() *inlineCall {
	c := w.freeCalls
	if c == nil {
		return new(inlineCall)
	}
	w.freeCalls, c.next = c.next, nil
	return c
}

// runInline runs c, which getInlineCall returned, and returns its error or panic.
func (w *Worker) runInline(c *inlineCall) error {
	if w.sched.IsBlocked() {
		defer w.suspendBlock()()
	}
	w.call(&c.scope, c)
	err := c.err
	w.putInlineCall(c)
	return err
}

// putInlineCall keeps c, which may be nil, for reuse.
func (w *Worker) putInlineCall(c *inlineCall) {
	const maxCachedDepth = 32 >> chaos.Shrink
	if c != nil && w.depth.Get() < maxCachedDepth {
		c.scope, c.fn, c.parFn, c.err, c.propagatesPanic = scope{}, nil, nil, nil, false
		c.next, w.freeCalls = w.freeCalls, c
	}
}

func (c *inlineCall) invoke(w *Worker) {
	if c.fn != nil {
		c.err = c.fn(w)
	} else {
		c.err = c.parFn((*parWorker)(w))
	}
}

func (c *inlineCall) finish(_ *Worker, failure *PanicError) {
	if failure != nil {
		c.err = failure.unwrapNested()
	}
	if c.ctx.parent != nil {
		c.ctx.finish()
		c.ctx.parent = nil
	}
}

// canRunInline reports whether w, which may be nil, may run tasks of r while it waits
// with ctx. An inline task cannot be interrupted, and shares w's stack and thread.
func (w *Worker) canRunInline(ctx context.Context, r route) bool {
	if !r.isInternal(w) || !w.canServe(r.boundPartition) || w.depth.Get() >= maxInlineDepth {
		return false
	}
	return w.scope.ctx.isOwnContext(ctx) && !w.hasForeignThreadLock() || w.pool.sched.IsSpareLimitReached()
}
