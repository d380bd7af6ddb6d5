// Package taskapi is the interface through which package par uses the parts of
// the scheduler that package pool does not export.
package taskapi

import (
	"context"

	"github.com/forkjoin/forkjoin/numa"
)

// Run runs fn on the calling goroutine, at once, as part of the calling task. A
// caller that is not a task becomes an external worker of the common pool, which
// needs no permit. Run returns after everything that fn forked. The error is fn's,
// a *pool.PanicError, or the pool's rejection. No context makes Run skip fn.
//
// Package pool sets Run when it is initialized.
var Run func(fn func(Worker) error) error

// RunWith is Run with options. Package pool sets it too.
var RunWith func(options Options, fn func(Worker) error) error

// Options adjust the task of RunWith.
type Options struct {
	// Context, unless nil, replaces that of the calling task, as in Pool.Run.
	Context context.Context

	// PropagatesPanic lets a panic of fn continue into the caller, with its value and its stack.
	PropagatesPanic bool
}

// A Worker is a pool.Worker. Only its own goroutine may call its methods, except
// where a method says otherwise.
type Worker interface {
	Index() int
	Node() int
	Block(fn func())

	// Parallelism returns that of the worker's pool. Any goroutine may call it.
	Parallelism() int

	// PoolID identifies the worker's pool without keeping it reachable.
	PoolID() uintptr

	// ConsumeBudget counts as one fork: it runs maintenance if that is due.
	ConsumeBudget()

	// RunMaintenance is for a caller that reads the clock itself. It may pass
	// the worker's permit to other work, and wait to get one back.
	RunMaintenance()

	// ForkStealOnly forks f(a), and f(b) unless b is 0, for thieves alone. The
	// calls that no thief has taken are dropped when the caller passes mark to
	// JoinStolen, or its task ends. JoinStolen waits for the others.
	ForkStealOnly(f func(Worker, int), a, b int) (mark int)
	JoinStolen(mark int)

	// Scope returns what the running task passes on to its forks.
	Scope() Scope

	// SubmitRemote queues fn for any worker, preferably one on node, as if it had
	// been forked in scope. Any goroutine may call it while the task of scope
	// lasts. That task must call CancelOrWait before it ends, unless fn has
	// returned, or scope is nil, which makes fn an independent task.
	SubmitRemote(scope Scope, node int, fn func(Worker)) RemoteTask

	// RunInScope runs fn as if it had been forked in scope, and returns as Run
	// does. If scope is node-bound, the calling task must be bound to the same node.
	RunInScope(scope Scope, fn func(Worker) error) error

	// SetBlockObserver replaces the worker's observer, which may be nil. The
	// caller restores previous before its task ends. An observer bounds its own
	// concurrency, so the default MaxSpares does not count a worker that has one.
	SetBlockObserver(observer BlockObserver) (previous BlockObserver)

	// IsNodeBound reports whether the running task must stay on its node.
	IsNodeBound() bool

	// FreePermitCount returns how many more tasks the pool could start, or 0 if
	// its workers should not spin.
	FreePermitCount() int

	// IsPermitNeeded reports whether other work waits for the worker's permit.
	IsPermitNeeded() bool

	// NodeWorkers returns the nodes that the running task can spread over, by
	// ascending id, or nil if there are not several.
	NodeWorkers() ([]NodeWorkers, *numa.Topology)
}

// A Scope is a task's context, goroutine attributes and node binding. Only
// package pool implements it.
type Scope interface{ IsNodeBound() bool }

// A RemoteTask is a call that SubmitRemote has queued.
type RemoteTask interface {
	// CancelOrWait cancels the call if it has not started. Otherwise it waits for
	// the call and returns its panic, if any. A canceled call retains no memory.
	CancelOrWait() error
}

// A BlockObserver is notified, on the worker's goroutine, when a task declares
// that it blocks: in Worker.Block, and while it sleeps in Future.Wait, Group.Wait
// and the like. A wait for a stolen fork or a RemoteTask is not reported.
// The methods must not block or fork; they may call SubmitRemote.
type BlockObserver interface {
	BeforeBlock()
	AfterBlock()
}

// NodeWorkers is the number of workers that a pool has on one NUMA node.
type NodeWorkers struct{ Node, Workers int }
