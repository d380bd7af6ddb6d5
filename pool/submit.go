package pool

import (
	"context"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

// An Executor is a way into a pool: the [Pool] itself, one of its
// [Partition]s, or its [Pool.Urgent] queue.
type Executor interface {
	// Run runs fn as a task and waits for it. See [Pool.Run].
	Run(ctx context.Context, fn func(*Worker) error) error
	// Go runs fn as a task and does not wait. See [Pool.Go].
	Go(fn func(*Worker)) error

	route() route
}

// A route says where a task is to be queued.
type route struct {
	pool           *Pool
	boundPartition *Partition // nil for any
	isUrgent       bool
}

func (p *Pool) route() route       { return route{pool: p} }
func (pt *Partition) route() route { return route{pool: pt.pool, boundPartition: pt} }
func (r route) route() route       { return r }

// Urgent returns an Executor whose tasks start before all that are queued in
// the ordinary way, in the order given. They do not interrupt running tasks.
func (p *Pool) Urgent() Executor { return route{pool: p, isUrgent: true} }

// resolve returns r as it applies to a caller whose Worker is w, or nil. Node-bound
// work passes its binding on, and a synctest bubble has its own workers.
func (r route) resolve(w *Worker) route {
	if !r.isInternal(w) {
		r.pool = r.pool.resolve(w)
		if r.boundPartition != nil {
			r.boundPartition = r.pool.partitions[r.boundPartition.index]
		}
	}
	if r.boundPartition == nil && r.isInternal(w) {
		r.boundPartition = w.scope.boundPartition
	}
	return r
}

// isInternal reports whether w, which may be nil, works for r's pool.
func (r route) isInternal(w *Worker) bool { return w != nil && w.pool == r.pool }

// Go queues fn to run on one of the pool's workers, and returns at once. It
// fails with [ErrClosed] or [ErrQueueFull]; otherwise fn runs once, unless
// Shutdown cancels and counts it. A panic in fn goes to Config.OnPanic.
func (p *Pool) Go(fn func(*Worker)) error { return p.route().Go(fn) }

// Go is [Pool.Go] for work that stays on the partition's node.
func (pt *Partition) Go(fn func(*Worker)) error { return pt.route().Go(fn) }

func (r route) Go(fn func(*Worker)) error {
	if fn == nil {
		return errNilTask
	}
	goroutine := asm.Goroutine()
	w, self := workers.Get(goroutine), goruntime.Self(goroutine)
	if w == nil && r.boundPartition == nil && self.Bubble() == r.pool.bubble { // the usual case, in fewer steps
		return r.findSubmissionQueue(goroutine).push(entry{goTask(fn), self.LoadAttributes()}, false, false)
	}
	r = r.resolve(w)
	e := entry{goTask(fn), getCallerAttributes(w)}
	if r.boundPartition != nil {
		e.task = boundGoTask(fn)
	}
	if w != nil && w.scope.groups != nil {
		e.task = &descendantGoTask{e.task, w.scope.groups}
	}
	return r.findDestination(goroutine, w).push(e, r.isInternal(w), false)
}

// A task is something in a queue.
type task interface {
	// run runs the task on w, at the top level, with its submitter's attributes.
	run(w *Worker, attributes goruntime.Attributes)
	// cancel is called instead of run when the pool stops. It reports whether
	// there was anything left to cancel.
	cancel() bool
	// isStale reports whether run would do nothing. If so, the caller must drop the task.
	isStale() bool
}
