package pool

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
)

// A Future is the outcome of a task that may not have ended yet. Any number of
// goroutines may use it at once.
type Future[R any] struct {
	// state is a Status, with cancelRequested. Whoever moves it from Pending to
	// Running owns fn, queue, value and err until it moves it on.
	state   asm.Uint64
	waiters waitList
	fn      func(*Worker) (R, error)
	queue   *taskQueue // that Submit put it in
	value   R
	err     error

	// Fixed before it is returned.
	pool   *Pool // nil if it belongs to none
	scope  scope
	ctx    contextSource
	source futureSource // nil for a Future of Submit
	isTask bool         // fn computes the outcome, and a waiter may run it

	// hasHardLimit says that its pool, or that of a direct or indirect input, has a hard limit on spares.
	hasHardLimit bool

	isWatched atomic.Bool // see watchContext
	done      atomic.Pointer[chan struct{}]
}

// A Status says how far a Future's task has come.
type Status uint8

const (
	Pending   Status = iota // not started
	Running                 // started, not ended
	Succeeded               // returned a nil error
	Failed                  // returned an error, panicked, or was rejected
	Cancelled               // skipped, or canceled while it ran
)

// cancelRequested is added to Running by Cancel.
const cancelRequested = 1 << 8

// String returns the constant's name in lower case.
func (s Status) String() string {
	return getEnumName(int(s), "pending", "running", "succeeded", "failed", "cancelled")
}

// Submit queues fn to run on one of e's workers, and returns at once. If ctx is
// canceled before fn starts, fn is skipped; after that it is for fn to notice,
// through [Worker.Context]. If e rejects the task, the Future has already
// failed, with [ErrClosed] or [ErrQueueFull].
func Submit[R any](ctx context.Context, e Executor, fn func(*Worker) (R, error)) *Future[R] {
	return submit(ctx, e, fn, false)
}

// SubmitWait is [Submit], but when the queue is full it waits for capacity, until ctx is canceled.
func SubmitWait[R any](ctx context.Context, e Executor, fn func(*Worker) (R, error)) *Future[R] {
	return submit(ctx, e, fn, true)
}

func submit[R any](ctx context.Context, e Executor, fn func(*Worker) (R, error), waitsForCapacity bool) *Future[R] {
	goroutine := asm.Goroutine()
	w := workers.Get(goroutine)
	r := e.route().resolve(w)
	p, isInternal := r.pool, r.isInternal(w)
	f := &Future[R]{fn: fn}
	f.initTask(ctx, r, w)
	for {
		err := checkCall(ctx, fn == nil)
		if err == nil {
			d := r.findDestination(goroutine, w)
			f.queue = d.queue
			err = d.push(entry{task: f}, isInternal, true)
		}
		if err == nil {
			if p.config.MaxQueued != 0 && !isInternal {
				f.watchContext() // so that a timeout frees its capacity
			}
			return f
		}
		f.queue = nil
		if !waitsForCapacity || isInternal || !errors.Is(err, ErrQueueFull) {
			f.tryAbandon(err)
			if waitsForCapacity && p.capacity.IsAvailable() {
				p.capacityWaiters.wake(1) // we may have been woken for that unit
			}
			return f
		}
		p.capacityWaiters.sleep(w, func() bool { return p.capacity.IsAvailable() || p.life.hasReached(draining) }, ctx.Done(), nil)
	}
}

// initTask prepares f to run f.fn by way of r. caller may be nil.
func (f *Future[R]) initTask(ctx context.Context, r route, caller *Worker) {
	f.pool, f.isTask, f.hasHardLimit = r.pool, true, r.pool.sched.HasHardLimit()
	f.ctx.init(r.pool, ctx)
	f.scope = newScope(&f.ctx, r, caller)
}

// Wait waits for the task to end, and returns its result. The error is a
// [*PanicError] if the task panicked, and a context's error if it was canceled.
// If ctx is canceled first, Wait returns ctx's error and the task continues.
//
// A task that waits with its own context, or with one that cannot be canceled, runs
// the awaited task itself if that has not started. So does any task once an explicit
// Config.MaxSpares is exhausted. Wait then returns only when that task does.
func (f *Future[R]) Wait(ctx context.Context) (R, error) {
	if !f.isDone() {
		if err := f.wait(ctx); err != nil {
			var zero R
			return zero, err
		}
	}
	return f.value, f.err
}

// Done returns a channel that is closed when the task has ended or been
// skipped. In a task, prefer Wait, which can run the task itself.
func (f *Future[R]) Done() <-chan struct{} {
	if done := f.done.Load(); done != nil {
		return *done
	}
	done := make(chan struct{})
	if !f.done.CompareAndSwap(nil, &done) {
		return *f.done.Load()
	}
	f.watchContext()
	f.addCallback(func() { close(done) })
	return done
}

// Cancel skips the task if it has not started, and otherwise cancels its context.
// Either way the outcome is context.Canceled, unless the task panics; waiters
// get it once the task has ended. Cancel returns false if it has ended already.
func (f *Future[R]) Cancel() bool {
	if f.tryAbandon(context.Canceled) {
		return true
	}
	for {
		state := f.state.Load()
		if Status(state) != Running {
			return false
		}
		chaos.Point()
		if f.pool == nil { // it has no task, so its outcome is being published
			runtime.Gosched()
		} else if f.state.CompareAndSwap(state, state|cancelRequested) {
			f.ctx.cancel()
			return true
		}
	}
}

// Status returns how far the task has come.
func (f *Future[R]) Status() Status {
	// Nothing watches the context of a queued task until somebody depends on that.
	if f.loadStatus() == Pending {
		if err := f.ctx.parent.Err(); err != nil {
			f.tryAbandon(err)
		}
	}
	return f.loadStatus()
}
