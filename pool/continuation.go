package pool

import (
	"context"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

// Then submits fn to e once f has succeeded, with f's value. No worker or goroutine
// waits meanwhile. If f fails, fn is skipped and the result has f's error. Canceling
// the result, or ctx, does not cancel f.
//
// A chain of any length succeeds or fails in constant stack. MaxQueued does not reject
// a continuation, and Close does not wait for one that is not ready: if it becomes
// ready after its pool has terminated, it fails with [ErrClosed].
func (f *Future[R]) Then[U any](ctx context.Context, e Executor, fn func(*Worker, R) (U, error)) *Future[U] {
	c := newContinuation(ctx, e, f, fn)
	if c.loadStatus() == Pending {
		c.subscribe()
		// In a chain with one context, the failure of the first link reaches the others.
		if !f.isDone() && !isSameCancellation(f.ctx.parent, ctx) {
			f.watchContext()
			c.watchContext()
		}
	}
	return &c.Future
}

func isSameCancellation(a, b context.Context) bool {
	first, isFirstTask := a.(*taskContext)
	second, isSecondTask := b.(*taskContext)
	if isFirstTask || isSecondTask { // without making a Done channel
		return first == second
	}
	return a.Done() == b.Done()
}

// A continuation is a task that is queued when its input succeeds.
type continuation[R, U any] struct {
	Future[U]
	link        waiter                    // in the input's list
	input       atomic.Pointer[Future[R]] // cleared when done, so that a chain does not retain its history
	readyQueue  atomic.Pointer[taskQueue] // that it was put in, until it is done
	next        func(*Worker, R) (U, error)
	isDequeued  atomic.Bool
	isUrgent    bool
	hasStopHook bool // which cancels and counts it if the pool is stopping
}

// newContinuation returns one that has failed if an argument is invalid. Otherwise
// the caller must call subscribe.
func newContinuation[R, U any](ctx context.Context, e Executor, input *Future[R], fn func(*Worker, R) (U, error)) *continuation[R, U] {
	w := Current()
	r := e.route().resolve(w)
	c := &continuation[R, U]{next: fn, isUrgent: r.isUrgent}
	c.initTask(ctx, r, w)
	c.source, c.link.callback = c, c
	c.hasHardLimit = c.hasHardLimit || input.hasHardLimit
	c.input.Store(input)
	if err := checkCall(ctx, fn == nil); err != nil {
		c.tryAbandon(err)
	}
	return c
}

func (c *continuation[R, U]) subscribe() {
	input := c.input.Load()
	if input.waiters.tryAdd(&c.link, input.isDone) {
		return
	}
	if waiters := c.fire(nil); waiters != nil {
		waiters.wakeAll()
	}
}

// callNext stands for fn, which would be one more allocation. It checks for failure
// too, since a waiter may run the task before fire has.
func (c *continuation[R, U]) callNext(w *Worker) {
	input := c.input.Load()
	if input.err != nil {
		c.err = input.err
		return
	}
	c.value, c.err = c.next(w, input.value)
}

// fire follows the completion of the input.
func (c *continuation[R, U]) fire(idleWorker *Worker) *waitList {
	input := c.input.Load()
	if input == nil {
		return nil
	}
	err := input.err
	if err == nil {
		err = c.enqueue(idleWorker)
	}
	if err != nil && c.tryClaim() {
		return c.skip(err)
	}
	return nil
}

func (c *continuation[R, U]) enqueue(idleWorker *Worker) error {
	r := route{pool: c.pool, boundPartition: c.scope.boundPartition, isUrgent: c.isUrgent}
	if w := idleWorker; r.isInternal(w) && w.nextTask == nil && r == r.pool.route() {
		w.nextTask = &c.Future // waking another worker for it would cost more than a small task
		return nil
	}
	q, err := r.pushAccepted(entry{task: c}, Current())
	if err == nil && !c.isDequeued.Load() {
		// Pairs with release, in case a waiter has run the task already.
		c.readyQueue.Store(q)
		if c.isDone() {
			c.removeStaleEntry()
		}
	}
	if c.hasStopHook && c.pool.life.hasReached(stopping) {
		return nil
	}
	return err
}

func (c *continuation[R, U]) run(w *Worker, attributes goruntime.Attributes) {
	c.isDequeued.Store(true)
	c.Future.run(w, attributes)
}

func (c *continuation[R, U]) removeStaleEntry() {
	if q := c.readyQueue.Swap(nil); q != nil && !c.isDequeued.Load() {
		q.RemoveStale()
	}
}

func (c *continuation[R, U]) getInput() awaitable {
	if input := c.input.Load(); input != nil && !input.isDone() {
		return input
	}
	return nil
}

func (c *continuation[R, U]) release() {
	c.next = nil
	if c.readyQueue.Load() != nil {
		c.removeStaleEntry()
	}
	if input := c.input.Swap(nil); !input.isDone() {
		input.waiters.tryRemove(&c.link)
	}
}
