package pool

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// Schedule is [Submit] once delay has passed. Until then the task uses no worker
// and no capacity of a queue, and when it is due a full queue does not reject it.
//
// Close waits for the task, however far off it is: cancel it first if that is
// not intended. A forced Shutdown cancels and counts it.
func Schedule[R any](ctx context.Context, e Executor, delay time.Duration, fn func(*Worker) (R, error)) *Future[R] {
	var next func(*Worker, struct{}) (R, error)
	if fn != nil {
		next = func(w *Worker, _ struct{}) (R, error) { return fn(w) }
	}
	// A delayed task is the continuation of a promise that a timer completes.
	due, completeDue := NewPromise[struct{}]()
	c := newContinuation(ctx, e, due, next)
	p, hook := c.pool, new(stopHook)
	if c.isDone() {
		return &c.Future
	}
	c.hasStopHook = true
	c.subscribe()
	if !p.tryAccept(Current(), hook, callbackFunc(func() { p.cancelTask(&c.Future) })) {
		c.tryAbandon(p.life.rejectionErr)
		return &c.Future
	}
	delayTimer := time.AfterFunc(delay, func() { completeDue(struct{}{}, nil) })
	c.addCallback(func() {
		delayTimer.Stop()
		completeDue(struct{}{}, nil) // a task may be waiting for it; see waitForInputs
		p.releaseAccepted(hook)
	})
	c.watchContext()
	return &c.Future
}

// ScheduleAtRate runs fn after delay, and then at every multiple of period from
// that time. Runs never overlap: one that is overdue starts when the last has
// ended and, as with a [time.Ticker], further missed ones are dropped.
//
// The Future never succeeds. It completes with fn's first error or panic, when ctx
// or the Future is canceled, or with [ErrClosed] once the pool is closed; Close lets
// a run that has started finish.
func ScheduleAtRate(ctx context.Context, e Executor, delay, period time.Duration, fn func(*Worker) error) *Future[struct{}] {
	dueTime := time.Now().Add(max(delay, 0))
	return schedulePeriodic(ctx, e, delay, period, fn, func() time.Duration {
		dueTime = dueTime.Add(getNextPeriod(time.Since(dueTime), period))
		return time.Until(dueTime)
	})
}

// getNextPeriod returns when the run after one that was due at 0 is due, if that one
// ended at elapsed: after one period, or at the latest multiple that it missed.
func getNextPeriod(elapsed, period time.Duration) time.Duration {
	return max(elapsed.Truncate(period), period)
}

// ScheduleWithDelay is [ScheduleAtRate], but waits for period after the end of each run.
func ScheduleWithDelay(ctx context.Context, e Executor, delay, period time.Duration, fn func(*Worker) error) *Future[struct{}] {
	return schedulePeriodic(ctx, e, delay, period, fn, func() time.Duration { return period })
}

// A periodicTask is a series of delayed tasks, each of which schedules the next. The
// first to fail completes the Future.
type periodicTask struct {
	Future[struct{}]
	route        route
	work         func(*Worker) error
	getNextDelay func() time.Duration
	drainHook    waiter
	isFinishing  atomic.Bool

	mu         sync.Mutex
	nextRun    *Future[struct{}] // the latest that was scheduled
	hasStarted bool              // the Future has been claimed; until then Cancel ends it directly
}

func schedulePeriodic(ctx context.Context, e Executor, delay, period time.Duration, fn func(*Worker) error, getNextDelay func() time.Duration) *Future[struct{}] {
	w := Current()
	t := &periodicTask{route: e.route().resolve(w), work: fn, getNextDelay: getNextDelay}
	t.initTask(ctx, t.route, w)
	t.isTask = false
	err := checkCall(ctx, fn == nil)
	if err == nil && period <= 0 {
		err = fmt.Errorf("pool: period is %v, expected more than 0", period)
	}
	if err == nil && t.pool.isRejecting(w) {
		err = t.pool.life.rejectionErr
	}
	if err != nil {
		t.tryAbandon(err)
		return &t.Future
	}
	t.source, t.drainHook.callback = t, callbackFunc(t.cancelIfDraining)
	life := &t.pool.life
	life.drainHooks.tryAdd(&t.drainHook, func() bool { return life.hasReached(draining) })
	t.scheduleRun(t.ctx.getContext(), delay)
	return &t.Future
}

func (t *periodicTask) scheduleRun(ctx context.Context, delay time.Duration) {
	// The lock keeps the run from scheduling its successor before it is recorded itself.
	t.mu.Lock()
	run := Schedule(ctx, t.route, delay, func(w *Worker) (struct{}, error) { return struct{}{}, t.runOnce(ctx, w) })
	t.nextRun = run
	t.mu.Unlock()
	run.addCallback(func() {
		if run.err != nil && t.tryFinish() {
			t.completeWithError(t.explainError(run.err))
		}
	})
	t.cancelIfDraining()
}

func (t *periodicTask) runOnce(ctx context.Context, w *Worker) error {
	if !t.tryStart() {
		return context.Canceled
	}
	// Do also joins what the run has forked.
	var err error
	w.Do(func(w *Worker) { err = t.work(w) })
	if err == nil && t.pool.life.hasReached(draining) {
		err = errStopped
	}
	if err == nil {
		t.scheduleRun(ctx, t.getNextDelay())
	}
	return err
}

// explainError tells a closed pool from a caller's cancellation, which both cancel the runs' context.
func (t *periodicTask) explainError(err error) error {
	if err == context.Canceled && t.ctx.parent.Err() == nil && t.pool.life.hasReached(stopping) { //nolint:errorlint // the value itself
		return errStopped
	}
	return err
}

// tryFinish reports whether the caller is to complete the Future.
func (t *periodicTask) tryFinish() bool { return t.tryStart() && !t.isFinishing.Swap(true) }

// tryStart reports whether the runs are to complete the Future.
func (t *periodicTask) tryStart() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hasStarted = t.hasStarted || t.tryClaim()
	return t.hasStarted
}

func (t *periodicTask) getNextRun() *Future[struct{}] {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.nextRun
}

// cancelIfDraining ends the task between two runs once its pool is closed.
func (t *periodicTask) cancelIfDraining() {
	if run := t.getNextRun(); run != nil && t.pool.life.hasReached(draining) {
		run.tryAbandon(errStopped)
	}
}

func (t *periodicTask) getInput() awaitable {
	if run := t.getNextRun(); run != nil && !run.isDone() {
		return run
	}
	return nil
}

func (t *periodicTask) release() {
	t.pool.life.drainHooks.tryRemove(&t.drainHook)
	t.mu.Lock()
	run := t.nextRun
	t.nextRun, t.work = nil, nil
	t.mu.Unlock()
	if run != nil {
		run.tryAbandon(context.Canceled)
	}
}
