package pool_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/forkjoin/forkjoin/pool"
)

// deriveContext uses ctx as a database or HTTP client does.
func deriveContext(ctx context.Context) {
	_, cancel := context.WithTimeout(ctx, time.Hour)
	cancel()
}

func allocateResult(w *pool.Worker) (*largeValue, error) {
	deriveContext(w.Context())
	return new(largeValue), nil
}

// runCleanups runs the garbage collector until the cleanups of objects that are unreachable now have been queued and run.
func runCleanups(tb testing.TB) {
	for range 3 { // a cleanup may make more objects unreachable
		done := make(chan struct{})
		runtime.AddCleanup(new(largeValue), func(done chan struct{}) { close(done) }, done)
		waitUntil(tb, "a cleanup", func() bool { runtime.GC(); return isClosed(done) })
	}
}

func TestFutureReachableFromItsOwnContextIsCollected(t *testing.T) {
	type key struct{}
	type request struct{ cached *pool.Future[*largeValue] }
	p := openPool(t, pool.Config{})
	for name, submit := range map[string]func(context.Context) *pool.Future[*largeValue]{
		"through a context value": func(ctx context.Context) *pool.Future[*largeValue] {
			r := new(request)
			r.cached = pool.Submit(context.WithValue(ctx, key{}, r), p, allocateResult)
			return r.cached
		},
		"through its parent's result": func(context.Context) *pool.Future[*largeValue] {
			inner, _ := waitForResult(t, pool.Submit(bg, p, func(w *pool.Worker) (*pool.Future[*largeValue], error) {
				return pool.Submit(w.Context(), p, allocateResult), nil
			}))
			return inner
		},
	} {
		ctx, cancel := context.WithCancel(bg)
		result, err := waitForResult(t, submit(ctx))
		expectNoError(t, err)
		cancel()
		waitForCollection(t, "a result reachable "+name, weak.Make(result))
	}
}

func TestTaskContextRetainsNoFutureOrResult(t *testing.T) {
	p := openPool(t, pool.Config{})
	var taskCtx context.Context
	f := pool.Submit(bg, p, func(w *pool.Worker) (*largeValue, error) { taskCtx = w.Context(); return allocateResult(w) })
	result, err := waitForResult(t, f)
	expectNoError(t, err)
	futureReference, resultReference := weak.Make(f), weak.Make(result)
	waitForCollection(t, "the Future", futureReference)
	waitForCollection(t, "the result", resultReference)
	expectNoError(t, taskCtx.Err())
}

func TestGarbageCollectorNeverCancelsATaskContext(t *testing.T) {
	p := openPool(t, pool.Config{})
	parent, cancel := context.WithCancel(bg)
	defer cancel()
	doneChannels := make(map[string]<-chan struct{})
	for _, entry := range entryPoints {
		if entry.skipsIfCanceled { // Group.Wait cancels the group's context
			expectNoError(t, entry.call(parent, p, func(w *pool.Worker) error { doneChannels[entry.name] = w.Context().Done(); return nil }))
		}
	}
	runCleanups(t)
	for name, done := range doneChannels {
		expectEqual(t, name+": whether Done is closed before the parent is canceled", isClosed(done), false)
	}
	cancel()
	for name, done := range doneChannels {
		receiveValue(t, name+": Done, after the parent is canceled", done)
	}
}

func TestLongLivedParentRetainsNothingForFinishedTasks(t *testing.T) {
	p := openPool(t, pool.Config{})
	parent, cancel := context.WithCancel(bg)
	defer cancel()
	before := measureLiveHeap()
	runTask(t, p, func(*pool.Worker) {
		for range 10_000 {
			expectNoError(t, waitForError(bg, pool.Submit(parent, p, allocateResult)))
		}
	})
	waitForHeapRelease(t, before)
}

// A stackProbe is a root context that reports a call from a deep stack.
type stackProbe struct {
	context.Context
	maxFrames int
	exceeded  atomic.Bool
}

func (s *stackProbe) checkDepth() {
	if runtime.Callers(s.maxFrames, make([]uintptr, 1)) > 0 {
		s.exceeded.Store(true)
	}
}

func (s *stackProbe) Value(key any) any           { s.checkDepth(); return s.Context.Value(key) }
func (s *stackProbe) Deadline() (time.Time, bool) { s.checkDepth(); return s.Context.Deadline() }

// Each task submits its successor with its own context.
func TestContextChainUsesConstantMemoryAndStack(t *testing.T) {
	skipInSlowBuild(t)
	type key struct{}
	type step = func(*pool.Worker) ([]byte, error)
	for name, submit := range map[string]func(context.Context, pool.Executor, step) *pool.Future[[]byte]{
		"Submit": pool.Submit[[]byte],
		"Schedule": func(ctx context.Context, e pool.Executor, fn step) *pool.Future[[]byte] {
			return pool.Schedule(ctx, e, 0, fn)
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := openPool(t, pool.Config{Parallelism: 1})
			root, cancel := context.WithCancel(context.WithValue(bg, key{}, "root"))
			defer cancel()
			probe := &stackProbe{Context: root, maxFrames: 200}
			before, remaining := measureLiveHeap(), 5000
			lastCtx := make(chan context.Context)
			var runStep step
			runStep = func(w *pool.Worker) ([]byte, error) {
				deriveContext(w.Context())
				if remaining--; remaining > 0 {
					submit(w.Context(), p, runStep)
				} else {
					lastCtx <- w.Context()
				}
				return make([]byte, 1024), nil
			}
			submit(probe, p, runStep)
			ctx := receiveValue(t, "the last task", lastCtx)
			waitForHeapRelease(t, before)
			expectEqual(t, "the root's value", ctx.Value(key{}), "root")
			expectEqual(t, "whether a context method recursed over the chain", probe.exceeded.Load(), false)
			expectNoError(t, ctx.Err())
			cancel()
			receiveValue(t, "the last context, after the root is canceled", ctx.Done())
		})
	}
}

func TestCancelReachesDescendantsThroughFinishedTasks(t *testing.T) {
	p := openPool(t, pool.Config{})
	lastCtx := make(chan context.Context)
	var submitChain func(ctx context.Context, length int)
	submitChain = func(ctx context.Context, length int) {
		pool.Submit(ctx, p, toFutureTask(func(w *pool.Worker) error {
			if length > 1 {
				submitChain(w.Context(), length-1)
			} else {
				lastCtx <- w.Context()
			}
			return nil
		}))
	}
	ancestor := pool.Submit(bg, p, toFutureTask(func(w *pool.Worker) error {
		submitChain(w.Context(), 100)
		<-w.Context().Done()
		return nil
	}))
	ctx := receiveValue(t, "the last task", lastCtx)
	expectNoError(t, ctx.Err())
	expectEqual(t, "Cancel", ancestor.Cancel(), true)
	receiveValue(t, "the last context", ctx.Done())
	expectError(t, "Err", ctx.Err(), context.Canceled)
}
