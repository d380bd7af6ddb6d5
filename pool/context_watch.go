package pool

import (
	"context"
	"runtime"
	"sync/atomic"
	"weak"

	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// This file delivers cancellation to the task contexts that somebody waits on.

// A cancellation is why a context was canceled. It is immutable.
type cancellation struct {
	err    error
	values context.Context // base, or else its values with the cause
}

// newCancellation gives precedence to base, whose error Err may have returned already.
func newCancellation(base context.Context, cause error) *cancellation {
	if err := base.Err(); err != nil {
		return &cancellation{err, base}
	}
	values, cancel := context.WithCancelCause(context.WithoutCancel(base))
	cancel(cause)
	return &cancellation{context.Canceled, values}
}

// A contextWatch is a taskContext's Done channel, and its watcher.
type contextWatch struct {
	done chan struct{}
	*contextWatcher
}

// A contextWatcher is what the sources of cancellation refer to. Once the task has
// finished it refers to the Done channel weakly, and unsubscribes when that is
// unreachable. So a long-lived parent retains nothing that nobody can observe.
type contextWatcher struct {
	base         context.Context
	cancellation atomic.Pointer[cancellation] // set once, under mu
	isSubscribed atomic.Bool                  // to the outer contexts
	parent       atomic.Pointer[contextWatcher]

	mu         spin.Mutex // never held with another watcher's
	isFinished bool
	isClosed   bool // nobody can observe it, and it takes no more children
	isDetached bool // and it has passed its children on
	strongDone chan struct{}
	weakDone   goruntime.WeakChannel
	children   map[*contextWatcher]struct{}
	callbacks  map[*func()]struct{}
	stopBase   func() bool
	stopHook   stopHook
}

func (c *taskContext) startWatch() {
	done := make(chan struct{})
	w := &contextWatcher{base: c.base, strongDone: done}
	// Registered before it is published, so that nothing else writes the hook.
	isStopped := !c.isFinished.Load() && !c.pool.tryAddStopHook(&w.stopHook, w)
	watch := &contextWatch{done, w}
	chaos.Point()
	if !c.watch.CompareAndSwap(nil, watch) {
		w.stopHook.remove()
		return
	}
	if isStopped {
		w.fire(nil)
	}
	if c.base.Done() != nil {
		stopBase := callAfterCancel(c.base, func() { w.cancel(newCancellation(w.base, nil)) })
		w.mu.Lock()
		w.stopBase = stopBase
		w.mu.Unlock()
	}
	if outer := c.getOuter(); outer != nil {
		w.trySubscribe(outer.getWatch().contextWatcher) // which is not closed, since outer is reachable
	}
	w.isSubscribed.Store(true)
	if w.cancellation.Load() != nil { // its own unsubscribe may have come too early
		w.unsubscribe()
	}
	if c.isFinished.Load() {
		watch.finish()
	}
}

// A taskContextKey makes Value return the nearest taskContext.
type taskContextKey struct{}

// callAfterCancel is [context.AfterFunc], which would need a goroutine to wait for a
// taskContext that a wrapper such as context.WithValue hides.
func callAfterCancel(ctx context.Context, f func()) (stop func() bool) {
	if inner, ok := ctx.Value(taskContextKey{}).(*taskContext); ok && inner.hasDoneChannel(ctx.Done()) {
		return inner.AfterFunc(func() { go f() })
	}
	return context.AfterFunc(ctx, f)
}

// fire cancels the context when its pool stops.
func (w *contextWatcher) fire(*Worker) *waitList {
	w.cancel(newCancellation(w.base, errStopped))
	return nil
}

// trySubscribe makes w a child of parent, or cancels it if parent is canceled. It
// fails if parent is closed.
func (w *contextWatcher) trySubscribe(parent *contextWatcher) bool {
	parent.mu.Lock()
	reason, isClosed := parent.cancellation.Load(), parent.isClosed
	if reason == nil && !isClosed {
		if parent.children == nil {
			parent.children = make(map[*contextWatcher]struct{})
		}
		parent.children[w] = struct{}{}
		w.parent.Store(parent)
	}
	parent.mu.Unlock()
	if reason != nil {
		w.cancel(reason)
	}
	return reason != nil || !isClosed
}

// unsubscribe makes every source of cancellation forget w.
func (w *contextWatcher) unsubscribe() {
	w.stopHook.remove()
	if parent := w.parent.Swap(nil); parent != nil {
		parent.mu.Lock()
		delete(parent.children, w)
		parent.mu.Unlock()
	}
	w.mu.Lock()
	stopBase := w.stopBase
	w.stopBase = nil
	w.mu.Unlock()
	if stopBase != nil {
		stopBase()
	}
}

func (w *contextWatcher) addCallback(f func()) (stop func() bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cancellation.Load() != nil {
		go f() // the caller may hold a lock that f takes
		return func() bool { return false }
	}
	if w.callbacks == nil {
		w.callbacks = make(map[*func()]struct{})
	}
	w.callbacks[&f] = struct{}{}
	return func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		_, isRegistered := w.callbacks[&f]
		delete(w.callbacks, &f)
		return isRegistered
	}
}

// cancel cancels w and its descendants, in constant stack. It returns w's
// cancellation, which may be an earlier one.
func (w *contextWatcher) cancel(reason *cancellation) *cancellation {
	for pending := []*contextWatcher{w}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		for child := range next.cancelSelf(reason) {
			pending = append(pending, child)
		}
	}
	return w.cancellation.Load()
}

func (w *contextWatcher) cancelSelf(reason *cancellation) (children map[*contextWatcher]struct{}) {
	w.mu.Lock()
	if w.cancellation.Load() != nil {
		w.mu.Unlock()
		return nil
	}
	w.cancellation.Store(reason)
	done := w.strongDone
	if done == nil {
		done = w.weakDone.Value()
	}
	if done != nil {
		close(done)
	}
	children, callbacks := w.children, w.callbacks
	w.children, w.callbacks = nil, nil
	w.mu.Unlock()

	w.unsubscribe()
	for f := range callbacks {
		(*f)()
	}
	return children
}

// finish follows the end of the task, which can then no longer cancel the children.
func (watch *contextWatch) finish() {
	w := watch.contextWatcher
	w.stopHook.remove()
	w.mu.Lock()
	if w.isFinished || w.cancellation.Load() != nil {
		w.mu.Unlock()
		return
	}
	w.isFinished = true
	isSubscribed := w.isSubscribed.Load()
	isRoot := isSubscribed && w.parent.Load() == nil
	// A cleanup runs outside any synctest bubble, and must not touch a bubble's channels.
	if (!isRoot || w.base.Done() != nil) && !goruntime.InBubble() {
		// The cleanup's argument is weak, because the values of base may lead to the channel.
		w.strongDone, w.weakDone = nil, goruntime.MakeWeakChannel(watch.done, closeIfUnobserved, weak.Make(w))
	}
	// Passing on an only child keeps a chain of tasks from retaining its history. More
	// stay until the cleanup, or a recursion would move them once for each level.
	var children map[*contextWatcher]struct{}
	if isRoot || isSubscribed && len(w.children) == 1 {
		children, w.children = w.children, nil
	}
	w.mu.Unlock()
	w.passToParent(children)
}

// passToParent gives former children of w to its parent, if it has one.
func (w *contextWatcher) passToParent(children map[*contextWatcher]struct{}) {
	for child := range children {
		for parent := w.parent.Load(); parent != nil && !child.trySubscribe(parent); parent = w.parent.Load() {
			runtime.Gosched() // parent is passing w on
		}
		child.parent.CompareAndSwap(w, nil) // only now, or the child could take itself for a root
		if reason := w.cancellation.Load(); reason != nil {
			child.cancel(reason)
		}
		child.mu.Lock()
		isObsolete := child.isDetached || child.cancellation.Load() != nil
		child.mu.Unlock()
		if isObsolete { // its own unsubscribe may have come too early
			child.unsubscribe()
		}
	}
}

func closeIfUnobserved(reference weak.Pointer[contextWatcher]) {
	w := reference.Value()
	if w == nil {
		return
	}
	w.mu.Lock()
	if len(w.callbacks) > 0 {
		w.mu.Unlock()
		return
	}
	children := w.children
	w.isClosed, w.children = true, nil
	w.mu.Unlock()
	w.passToParent(children)
	w.mu.Lock()
	w.isDetached = true
	w.mu.Unlock()
	w.unsubscribe()
}
