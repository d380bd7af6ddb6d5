package pool

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/chaos"
)

// Context returns the context of the running task: that of the Run, Submit or
// Group that it descends from, on whichever worker. It is also canceled when the
// task's Future is, or when Shutdown stops the pool.
//
// The end of the task does not cancel it, so it can be passed to work that outlives the task.
func (w *Worker) Context() context.Context { return w.scope.ctx.getContext() }

// A contextSource makes a task's context on demand, since most tasks never ask for
// it. The context is a separate object, so that it retains no Future or result.
type contextSource struct {
	parent  context.Context
	pool    *Pool // nil if parent is already canceled with everything that it should be
	context atomic.Pointer[taskContext]
}

func (s *contextSource) init(p *Pool, parent context.Context) { s.parent, s.pool = parent, p }

func (s *contextSource) getContext() context.Context {
	if s.pool == nil {
		return s.parent
	}
	return s.getTaskContext()
}

func (s *contextSource) getTaskContext() *taskContext {
	for {
		if c := s.context.Load(); c != nil {
			return c
		}
		c := newTaskContext(s.pool, s.parent)
		chaos.Point()
		if s.context.CompareAndSwap(nil, c) {
			return c
		}
		c.finish() // another goroutine asked at the same time
	}
}

// cancel cancels the task's context, but not its parent.
func (s *contextSource) cancel() { s.getTaskContext().cancel(nil) }

// finish follows the end of the task.
func (s *contextSource) finish() {
	if s.context.Load() == nil {
		return
	}
	if c := s.context.Swap(nil); c != nil {
		c.finish()
	}
}

// isOwnContext reports whether ctx cannot be canceled, or only together with the task's context.
func (s *contextSource) isOwnContext(ctx context.Context) bool {
	own := s.context.Load()
	if c, ok := ctx.(*taskContext); ok { // without making a Done channel
		parent, _ := s.parent.(*taskContext)
		return c == own || c == parent
	}
	done := ctx.Done()
	return done == nil || done == s.parent.Done() || own != nil && own.hasDoneChannel(done)
}

// A taskContext is the context of one task. Registering with the sources of
// cancellation costs more than running a task, so it puts that off until somebody
// needs a Done channel. Until then, Err asks each source in turn.
//
// The sources are base, and the pool and the Future of this task and of each outer one, while unfinished.
type taskContext struct {
	base  context.Context // the nearest ancestor that is not a taskContext
	pool  *Pool
	depth uint32 // may wrap

	isFinished atomic.Bool                 // pairs with watch: the setter of either sees the other
	outer      atomic.Pointer[taskContext] // the nearest ancestor not known to have finished
	watch      atomic.Pointer[contextWatch]
}

// watchPeriod bounds the chain that Err walks: one context in so many is watched from the start.
const watchPeriod = 32 >> chaos.Shrink

func newTaskContext(p *Pool, parent context.Context) *taskContext {
	c := &taskContext{base: parent, pool: p}
	if outer, ok := parent.(*taskContext); ok {
		c.base = outer.base
		c.outer.Store(outer)
		if outer = c.getOuter(); outer != nil {
			c.depth = outer.depth + 1
		}
	}
	if c.depth%watchPeriod == watchPeriod-1 {
		c.getWatch()
	}
	return c
}

// getOuter returns the nearest ancestor that can still cancel c or has been canceled.
// It unlinks the others, so that a chain of tasks does not retain its history.
func (c *taskContext) getOuter() *taskContext {
	first := c.outer.Load()
	outer := first
	for outer != nil && outer.isFinished.Load() && outer.getCancellation() == nil {
		outer = outer.outer.Load()
	}
	if outer != first {
		c.outer.Store(outer)
	}
	return outer
}

func (c *taskContext) Deadline() (time.Time, bool) { return c.base.Deadline() }
func (c *taskContext) String() string              { return "pool.Worker.Context" }

func (c *taskContext) Done() <-chan struct{} {
	done := c.getWatch().done
	_ = c.Err() // closes it, if the watcher has yet to hear from base
	return done
}

func (c *taskContext) Err() error {
	if recorded := c.getCancellation(); recorded != nil {
		return recorded.err
	}
	if err := c.base.Err(); err != nil {
		if c.watch.Load() == nil {
			return err
		}
		return c.cancel(nil).err
	}
	for x := c; x != nil; x = x.getOuter() {
		if found := x.getCancellation(); found != nil {
			return c.getWatch().cancel(found).err
		}
		if !x.isFinished.Load() && x.pool.life.hasReached(stopping) {
			return c.cancel(errStopped).err
		}
		if watch := x.watch.Load(); watch != nil && watch.isSubscribed.Load() {
			break // the outer contexts tell it
		}
	}
	return nil
}

func (c *taskContext) Value(key any) any {
	if _, ok := key.(taskContextKey); ok {
		return c
	}
	if recorded := c.getCancellation(); recorded != nil {
		return recorded.values.Value(key) // which lets context.Cause find the cause
	}
	return c.base.Value(key)
}

// AfterFunc is how package context registers a derived context without a goroutine.
// f runs on the goroutine that cancels c, unless c is canceled already.
func (c *taskContext) AfterFunc(f func()) (stop func() bool) { return c.getWatch().addCallback(f) }

func (c *taskContext) getCancellation() *cancellation {
	if watch := c.watch.Load(); watch != nil {
		return watch.cancellation.Load()
	}
	return nil
}

func (c *taskContext) hasDoneChannel(done <-chan struct{}) bool {
	watch := c.watch.Load()
	return watch != nil && watch.done == done
}

// cancel returns the cancellation in effect, which may be an earlier one.
func (c *taskContext) cancel(cause error) *cancellation {
	return c.getWatch().cancel(newCancellation(c.base, cause))
}

// finish does not cancel c: the task may have given it to work that continues.
func (c *taskContext) finish() {
	c.isFinished.Store(true)
	c.getOuter()
	if watch := c.watch.Load(); watch != nil {
		watch.finish()
	}
}

// getWatch starts watching c, and first those outer contexts that it needs.
func (c *taskContext) getWatch() *contextWatch {
	if watch := c.watch.Load(); watch != nil {
		return watch
	}
	var buffer [4]*taskContext
	unwatched := buffer[:0]
	for x := c; x != nil && x.watch.Load() == nil; x = x.getOuter() {
		unwatched = append(unwatched, x)
	}
	for i := len(unwatched) - 1; i >= 0; i-- {
		unwatched[i].startWatch()
	}
	return c.watch.Load()
}
