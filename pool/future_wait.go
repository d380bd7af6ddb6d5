package pool

import (
	"context"

	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// This file is how a goroutine waits for a Future, and what a task does meanwhile.

// An awaitable is a Future of any type.
type awaitable interface {
	// wait returns nil when the Future is done, or ctx's error.
	wait(ctx context.Context) error
	// getInput is that of the Future's source, or nil.
	getInput() awaitable
}

// A futureSource is what completes a Future, or makes it ready, if that is not a plain task.
type futureSource interface {
	// getInput returns an unfinished Future that must finish first, or nil.
	getInput() awaitable
	// release is called once, when the Future is done and before its waiters are woken.
	release()
}

func (f *Future[R]) getInput() awaitable {
	if f.source == nil || f.isDone() {
		return nil
	}
	return f.source.getInput()
}

func (f *Future[R]) wait(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	if f.Status() > Running {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	w := Current()
	if w != nil {
		f.help(ctx, w)
	}
	if f.pool != nil && !f.isDone() {
		spin.Until(f.pool.getSpinTimeout(w), 1, f.isDone)
	}
	for f.Status() <= Running {
		if err := ctx.Err(); err != nil {
			return err
		}
		var skipped <-chan struct{}
		if f.loadStatus() == Pending {
			skipped = f.ctx.parent.Done()
		}
		f.waiters.sleep(w, f.isDone, ctx.Done(), skipped)
	}
	return nil
}

// help makes sure that f progresses although w, which is about to wait for it, may
// be the only worker that the pool can have.
func (f *Future[R]) help(ctx context.Context, w *Worker) {
	if t, isTree := f.source.(*tree); isTree {
		t.help(ctx, w)
		return
	}
	if f.source != nil && f.hasHardLimit { // the workers of that pool may all block, now or later
		f.waitForInputsOrResult(ctx)
		if w.sched.State() == sched.Retaken && ctx.Err() == nil { // it has canceled a wait of its own
			w.resume(w.beginWait())
		}
	}
	if f.isTask && f.loadStatus() == Pending && f.getInput() == nil {
		f.runOrPrioritize(ctx, w)
	}
}

// waitForInputsOrResult is waitForInputs until f is done, which may be before its inputs are.
func (f *Future[R]) waitForInputsOrResult(ctx context.Context) {
	if f.getInput() == nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f.watchContext()
	onDone := &waiter{callback: callbackFunc(cancel)}
	if f.waiters.tryAdd(onDone, f.isDone) {
		waitForInputs(ctx, f)
		f.waiters.tryRemove(onDone)
	}
}

// waitForInputs waits for everything that f depends on, innermost first, so that
// each wait can run its task. It does not recurse.
func waitForInputs(ctx context.Context, f awaitable) {
	for path := []awaitable{f}; ; {
		last := path[len(path)-1]
		if input := last.getInput(); input != nil {
			path = append(path, input)
			continue
		}
		path = path[:len(path)-1]
		if len(path) == 0 || last.wait(ctx) != nil {
			return
		}
	}
}

// runOrPrioritize runs the task on w if it can, and otherwise puts it ahead of the queues.
func (f *Future[R]) runOrPrioritize(ctx context.Context, w *Worker) {
	r := route{pool: f.pool, boundPartition: f.scope.boundPartition}
	if !w.canRunInline(ctx, r) {
		_ = r.pushAwaited(entry{task: (*awaitedFuture[R])(f)}) // a pool that is stopping cancels the task's own entry
		return
	}
	if w.sched.IsBlocked() {
		defer w.suspendBlock()()
	}
	w.consumeBudget(taskCost)
	if f.tryClaimInQueue() {
		f.start(w)
	}
}

// An awaitedFuture is a Future's second entry, whose claim makes the first one stale.
type awaitedFuture[R any] Future[R]

func (a *awaitedFuture[R]) run(w *Worker, _ goruntime.Attributes) {
	f := (*Future[R])(a)
	if f.tryClaimInQueue() {
		f.start(w)
	}
}

func (a *awaitedFuture[R]) cancel() bool  { return (*Future[R])(a).cancel() }
func (a *awaitedFuture[R]) isStale() bool { return (*Future[R])(a).isStale() }
