package pool

import (
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/timeline"
)

// A scope is what a task passes on to its forks, wherever they run. It stays
// unchanged until they have all ended.
type scope struct {
	ctx            *contextSource
	attributes     goruntime.Attributes
	boundPartition *Partition // nil unless the work is node-bound
	externalCaller *Worker    // of package par, if the work is its call or was forked from that
	groups         *groupLink // the limited groups whose tasks it descends from
}

// IsNodeBound implements taskapi.Scope.
func (s *scope) IsNodeBound() bool { return s.boundPartition != nil }

// newScope returns the scope of a task that caller, which may be nil, starts by way of r.
func newScope(ctx *contextSource, r route, caller *Worker) scope {
	s := scope{ctx: ctx, attributes: getCallerAttributes(caller), boundPartition: r.boundPartition}
	if caller != nil {
		s.groups = caller.scope.groups
	}
	return s
}

// noAttributes is the zero value.
var noAttributes goruntime.Attributes

// getCallerAttributes returns what a task should inherit from the calling
// goroutine, whose Worker is caller, or nil.
func getCallerAttributes(caller *Worker) goruntime.Attributes {
	if caller == nil {
		return goruntime.LoadAttributes()
	}
	if attributes := caller.getSelf().LoadAttributes(); attributes != caller.pool.attributes {
		return attributes
	}
	return noAttributes
}

// A body is the code of a task, and what to do about its end.
type body interface {
	invoke(*Worker)
	finish(w *Worker, failure *PanicError) // failure is nil if invoke and its forks returned
}

// A callState is what call restores when a task ends.
type callState struct {
	body          body
	scope         *scope
	attributes    goruntime.Attributes
	event         span
	failure       *PanicError
	floor         int32
	setsBoundSlot bool
	mustUnpin     bool
	hasReturned   bool
}

// call runs b as a task in scope s. Whether b returns, panics or exits the
// goroutine, call joins what b forked, and only then has b finish.
func (w *Worker) call(s *scope, b body) {
	c := callState{body: b}
	w.enterTask(&c, s)
	defer w.endTask(&c)
	b.invoke(w)
	c.hasReturned = true
}

func (w *Worker) endTask(c *callState) {
	if !c.hasReturned {
		if call, ok := c.body.(*inlineCall); !ok || !call.propagatesPanic {
			c.failure = w.describePanic(recover())
		}
	}
	if w.deque.Top() <= w.floor {
		w.leaveTask(c)
		return
	}
	defer w.leaveTask(c) // a fork may call runtime.Goexit
	w.unwind(w.floor, &c.failure)
}

func (w *Worker) enterTask(c *callState, s *scope) {
	if len(w.pool.partitions) > 1 {
		c.mustUnpin = w.pinForScope(s)
	}
	c.scope, c.attributes = w.scope, w.getSelf().LoadAttributes()
	c.floor = int32(w.floor)
	w.scope, w.floor = s, w.deque.Top()
	addCount(&w.depth, 1)
	addCount(&w.counts.tasks, 1)
	c.event = w.beginEvent(timeline.Task)

	attributes := w.pool.attributes
	if s.attributes != noAttributes {
		attributes = w.pool.labeler.AddLabel(s.attributes)
	}
	if attributes != c.attributes {
		goruntime.StoreAttributes(attributes)
	}
	c.setsBoundSlot = s.boundPartition != nil && w.firstBoundSlot.Load() == noBoundSlot
	if c.setsBoundSlot {
		w.firstBoundSlot.Store(int32(w.floor))
	}
}

func (w *Worker) leaveTask(c *callState) {
	w.scope, w.floor = c.scope, int(c.floor)
	addCount(&w.depth, -1)
	if c.setsBoundSlot {
		w.firstBoundSlot.Store(noBoundSlot)
	}
	if c.mustUnpin {
		w.unpinAfterTask()
	}
	if w.getSelf().LoadAttributes() != c.attributes {
		goruntime.StoreAttributes(c.attributes)
	}
	c.event.end()
	c.body.finish(w, c.failure)
}
