package pool

import (
	"context"
	"math/bits"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// This file is the life of a tree of Completers: how it is accepted, and how it ends.

// A tree is what the nodes under one root share.
type tree struct {
	root       Completer
	route      route
	scope      *scope
	ctx        *taskContext // the steps'
	proxy      proxyTask
	proxyQueue atomic.Pointer[taskQueue] // that a proxy was last put in
	ready      readySteps
	isOver     atomic.Bool // no more steps may start; set under mu

	waiters *waitList // the future's
	future  interface {
		isDone() bool
		tryClaim() bool
		completeWithError(err error)
	}

	mu           spin.Mutex
	err          error
	enteredCount int  // goroutines between tryEnter and leave; the last to leave completes the future
	isClaimed    bool // the future is Running, or has been

	stopHook     stopHook
	stopWatching func() bool
}

// maxShardCount bounds what a tree costs to make, and to search for a step.
const maxShardCount = 128 >> chaos.Shrink

// newTree returns a Future and its tree, which the caller must start and then leave.
// If the tree is nil, the Future has failed.
func newTree[R any](ctx context.Context, e Executor, caller *Worker, isNilTask bool) (*Future[R], *tree) {
	r, f := e.route().resolve(caller), new(Future[R])
	p := r.pool
	f.initTask(ctx, r, caller)
	f.isTask = false
	if err := checkCall(ctx, isNilTask); err != nil {
		f.tryAbandon(err)
		return f, nil
	}
	t := &tree{route: r, scope: &f.scope, ctx: f.ctx.getTaskContext(), waiters: &f.waiters, future: f, enteredCount: 1}
	t.root.tree, t.proxy = t, proxyTask{t, &f.ctx}
	// External workers and spares have indices too, so allow for them.
	t.ready.shards = make([]shard, min(1<<bits.Len(uint(2*p.sched.Limits().Parallelism-2)), maxShardCount))
	if !p.tryAccept(caller, &t.stopHook, t) {
		f.tryAbandon(p.life.rejectionErr)
		return f, nil
	}
	f.source, t.stopWatching = t, t.ctx.AfterFunc(t.interrupt)
	return f, t
}

// tryEnter reports whether the caller may run steps. If so, it must leave afterwards.
func (t *tree) tryEnter() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isOver.Load() || !t.tryClaimLocked() {
		return false
	}
	t.enteredCount++
	return true
}

// tryClaimLocked reports whether the future is the tree's to complete. Until then,
// Cancel can complete it directly.
func (t *tree) tryClaimLocked() bool {
	t.isClaimed = t.isClaimed || t.future.tryClaim()
	return t.isClaimed
}

func (t *tree) leave() {
	t.mu.Lock()
	t.enteredCount--
	t.unlockAndComplete()
}

// unlockAndComplete completes the future if the tree is over and no step is running.
func (t *tree) unlockAndComplete() {
	isLast := t.isOver.Load() && t.enteredCount == 0 && t.tryClaimLocked()
	err := t.err
	t.mu.Unlock()
	chaos.Point()
	if isLast {
		t.future.completeWithError(err)
	}
}

// end lets no more steps start, and reports whether it was the first to. If so
// err is the outcome, unless a step that is still running panics.
func (t *tree) end(err error) (isFirst bool) {
	t.mu.Lock()
	if t.isOver.Load() {
		// After a success, only a panic counts.
		if merged := mergeErrors(errStopped, err); merged != errStopped { //nolint:errorlint // the value itself
			t.err = mergeErrors(t.err, err)
		}
		t.mu.Unlock()
		return false
	}
	t.err = err
	t.isOver.Store(true)
	t.unlockAndComplete()
	return true
}

// abort is end before the root has completed: it tells the running steps too.
func (t *tree) abort(err error) (isFirst bool) {
	isFirst = t.end(err)
	if isFirst {
		t.ctx.cancel(nil)
	}
	return isFirst
}

// interrupt follows the cancellation of t.ctx.
func (t *tree) interrupt() {
	if err := t.scope.ctx.parent.Err(); err != nil {
		t.end(err)
	} else if t.route.pool.life.hasReached(stopping) {
		t.fire(nil)
	} else {
		t.end(context.Canceled)
	}
}

// fire cancels the tree when its pool stops. It counts the steps that were ready, or
// else one for a tree with none running.
func (t *tree) fire(*Worker) *waitList {
	t.mu.Lock()
	if t.isOver.Load() || !t.tryClaimLocked() {
		t.mu.Unlock()
		return nil
	}
	t.err = errStopped
	t.isOver.Store(true)
	// A step that a worker has taken will run, so the count is exact.
	skippedCount := t.ready.dropSteps()
	if t.enteredCount == 0 {
		skippedCount = max(skippedCount, 1)
	}
	t.route.pool.life.canceledCount.Add(int64(skippedCount))
	t.unlockAndComplete()
	return nil
}

func (*tree) getInput() awaitable { return nil }

// release drops all that the tree holds, once its future is done.
func (t *tree) release() {
	t.mu.Lock()
	t.isOver.Store(true) // news only if the future was canceled while Pending
	t.root.next = nil
	hasSucceeded := t.isClaimed && t.err == nil
	t.mu.Unlock()
	t.stopWatching()
	if !hasSucceeded {
		t.ctx.cancel(nil) // so that the submitter's context forgets ours at once
	}
	t.ready.dropSteps()
	t.ready.helpers.wakeAll()
	if q := t.proxyQueue.Swap(nil); q != nil {
		for range t.ready.proxyCount.Load() {
			q.RemoveStale()
		}
	}
	t.route.pool.releaseAccepted(&t.stopHook)
}
