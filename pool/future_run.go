package pool

import (
	"context"
	"errors"
	"math"

	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

// This file is a Future as a task: how it is claimed, run and completed.

func (f *Future[R]) loadStatus() Status { return Status(f.state.Load()) }
func (f *Future[R]) isDone() bool       { return f.loadStatus() > Running }

// tryClaim makes the caller the one that completes f.
func (f *Future[R]) tryClaim() bool {
	return f.loadStatus() == Pending && f.state.CompareAndSwap(uint64(Pending), uint64(Running))
}

// tryClaimInQueue is tryClaim for a caller that has not taken f from its queue.
func (f *Future[R]) tryClaimInQueue() bool {
	if !f.tryClaim() {
		return false
	}
	if f.queue != nil {
		f.queue.RemoveStale()
	}
	return true
}

// tryAbandon ends the task with err, unless it has started.
func (f *Future[R]) tryAbandon(err error) bool {
	if !f.tryClaimInQueue() {
		return false
	}
	f.skip(err).wakeAll()
	return true
}

// skip ends the task, which the caller has claimed, without running it. The caller
// must wake the list that it returns.
func (f *Future[R]) skip(err error) *waitList {
	f.err = err
	if isCancellation(err) {
		return f.publish(Cancelled)
	}
	return f.publish(Failed)
}

func isCancellation(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func (f *Future[R]) run(w *Worker, _ goruntime.Attributes) {
	if f.tryClaim() {
		f.start(w)
	}
}

func (f *Future[R]) cancel() bool  { return f.tryAbandon(errStopped) }
func (f *Future[R]) isStale() bool { return f.loadStatus() != Pending }

func (f *Future[R]) invoke(w *Worker) {
	if f.fn != nil {
		f.value, f.err = f.fn(w)
	} else {
		f.source.(interface{ callNext(*Worker) }).callNext(w)
	}
}

func (f *Future[R]) start(w *Worker) {
	if err := f.ctx.parent.Err(); err != nil {
		f.skip(err).wakeAll()
		return
	}
	w.call(&f.scope, f)
}

func (f *Future[R]) finish(w *Worker, failure *PanicError) {
	var waiters *waitList
	if failure != nil {
		waiters = f.publishPanic(failure.unwrapNested())
	} else {
		waiters = f.publishResult(f.err)
	}
	if failure != nil || w.depth.Get() > 0 {
		w = nil // it is not about to look for a task
	}
	waiters.wakeFrom(w, math.MaxInt)
}

// panicked is Failed, in a way that Cancel does not override.
const panicked = Cancelled + 1

func (f *Future[R]) publishPanic(failure *PanicError) *waitList {
	var zero R
	f.value, f.err = zero, failure
	return f.publish(panicked)
}

// publishResult ends the work of f, which has left its value, with err.
func (f *Future[R]) publishResult(err error) *waitList {
	f.err = err
	switch {
	case err == nil:
		return f.publish(Succeeded)
	case isCancellation(err) && (f.ctx.parent.Err() != nil || f.pool != nil && f.pool.life.hasReached(stopping)):
		return f.publish(Cancelled)
	}
	return f.publish(Failed)
}

// completeWithError ends a claimed Future whose work was not one call of fn.
func (f *Future[R]) completeWithError(err error) {
	if failure, isPanic := err.(*PanicError); isPanic { //nolint:errorlint // the work's own panic, not one that it wrapped
		f.publishPanic(failure).wakeAll()
		return
	}
	if err == errStopped { //nolint:errorlint // the value itself
		f.skip(err).wakeAll()
		return
	}
	f.publishResult(err).wakeAll()
}

// publish sets the final status. The caller must wake the list that it returns.
func (f *Future[R]) publish(outcome Status) *waitList {
	f.fn, f.queue = nil, nil
	if f.scope.groups != nil {
		f.scope.groups = nil
	}
	for {
		state, final := f.state.Load(), outcome
		if state&cancelRequested != 0 {
			f.ctx.cancel() // before it is finished, in case Cancel has yet to
			if outcome != panicked {
				var zero R
				f.value, f.err, final = zero, context.Canceled, Cancelled
			}
		}
		if final == panicked {
			final = Failed
		}
		chaos.Point()
		if f.state.CompareAndSwap(state, uint64(final)) {
			break
		}
	}
	if f.source != nil {
		f.source.release()
	}
	f.ctx.finish()
	return &f.waiters
}

// addCallback calls fn when f is done, which may be at once.
func (f *Future[R]) addCallback(fn func()) {
	if !f.waiters.tryAdd(&waiter{callback: callbackFunc(fn)}, f.isDone) {
		fn()
	}
}

// watchContext makes the cancellation of f's context end f, while that is Pending,
// without anybody having to ask for its Status.
func (f *Future[R]) watchContext() {
	if f.Status() != Pending || f.ctx.parent.Done() == nil || f.isWatched.Swap(true) {
		return
	}
	stop := context.AfterFunc(f.ctx.parent, func() { f.Status() })
	f.addCallback(func() { stop() })
}
