package pool

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/deque"
	"github.com/forkjoin/forkjoin/pool/internal/goroutinelocal"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/placement"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
	"github.com/forkjoin/forkjoin/pool/internal/workerlocal"
)

// A Worker is a task's handle on its pool. Each task is handed one, and may use
// it only on its own goroutine, until it returns. A forked task may be handed
// a different Worker from its parent's, and must use its own.
//
// A Worker is one of the pool's goroutines, or else an external worker: a caller
// of [Pool.Run] or of package par that runs the task itself.
type Worker struct {
	// Each blocked task has a Worker, so it is kept small: the order of the fields,
	// rather than padding, separates those that are written often from those that
	// thieves read.

	// The fork path. Thieves read slots under the deque's lock.
	slots          []frame
	scope          *scope    // of the running task
	budget         asm.Owned // forks until the next maintenance; the monitor may zero it
	floor          int       // the running task's first slot
	tombstoneCount int       // slots below top whose frames were joined out of order
	surplus        surplusLimit
	deque          deque.Indices

	// Fixed, or written rarely, and read by thieves.
	pool           *Pool
	partition      *Partition
	queues         atomic.Pointer[workerQueues] // nil until first needed
	index          int32
	cacheGroup     atomic.Int32 // its group of CPUs with one last-level cache
	firstBoundSlot atomic.Int32 // frames from this slot up must stay on the node
	isExternal     bool
	sched          sched.Worker

	// Written by the worker alone. Stats reads depth and counts.
	goroutine   asm.Uint64 // its asm.Goroutine; 0 while it has none
	depth       asm.Owned  // how many tasks are nested on its stack
	counts      workerCounts
	maintenance maintenanceState
	baseScope   scope       // reused by top-level tasks that bring none
	stolenFrame *header     // the innermost stolen frame that it is running
	nextTask    task        // in no queue: a continuation that the last task made ready, or a goRunner's first
	freeCalls   *inlineCall // for reuse

	// Seldom used, and the worker's alone unless atomic.
	thread      atomic.Pointer[placement.Thread] // nil until it may need a pin
	substitute  atomic.Pointer[Worker]           // of an external worker; see CanResumeWithoutPermit
	observer    taskapi.BlockObserver
	rethrown    *PanicError
	slotReserve *slotReserve
	events      *eventBuffer // of the latest recording that it took part in
	storage     workerlocal.Storage
}

const noBoundSlot = math.MaxInt32

// workers maps goroutines to their Workers.
var workers goroutinelocal.Table[Worker]

func newWorker(pt *Partition, isExternal bool) *Worker {
	w := &Worker{pool: pt.pool, partition: pt, isExternal: isExternal}
	w.sched.Init(pt.node, (*schedOwner)(w))
	w.baseScope.ctx = &pt.pool.ctx
	w.scope = &w.baseScope
	w.resetTaskState()
	w.firstBoundSlot.Store(noBoundSlot)
	pt.pool.registry.registerWorker(w)
	return w
}

// Current returns the calling task's Worker. It returns nil outside a task,
// also in a goroutine that a task started.
func Current() *Worker { return workers.Get(asm.Goroutine()) }

// Pool returns the pool that w belongs to.
func (w *Worker) Pool() *Pool { return w.pool.public }

// Node returns the kernel's id of w's NUMA node.
func (w *Worker) Node() int { return w.partition.Node() }

// Index returns a number that no other Worker of the pool has at present. Each
// new Worker gets the lowest that is free, from 0.
func (w *Worker) Index() int { return int(w.index) }

// bindGoroutine makes w the Worker of the calling goroutine.
func (w *Worker) bindGoroutine(goroutine uint64) {
	workers.Set(goroutine, w)
	w.goroutine.StoreRelease(goroutine)
	w.sched.SetGoroutine(goruntime.CurrentGoroutine(goroutine))
}

// getSelf is for w's own goroutine.
func (w *Worker) getSelf() goruntime.Self { return goruntime.Self(w.goroutine.Load()) }

func (w *Worker) unbindGoroutine() {
	workers.Delete(w.goroutine.Load())
	w.goroutine.StoreRelease(0)
	w.sched.SetGoroutine(0)
}

// checkGoroutine panics unless the caller is w's goroutine.
func (w *Worker) checkGoroutine() {
	if w == nil {
		panic("pool: nil Worker: use the one that the task was handed")
	}
	// Without assembly, identifying a goroutine walks its whole stack.
	if asm.G() == nil && w.deque.Top() > 64 {
		return
	}
	if w.goroutine.Load() != asm.Goroutine() {
		panic("pool: Worker used from the wrong goroutine, or after its task ended: use the one that the task was handed")
	}
}

// checkGoroutineIfCheap is checkGoroutine for the slow paths of a fork. Without
// assembly it would take a thousand times as long as they do.
func (w *Worker) checkGoroutineIfCheap() {
	if asm.G() != nil {
		w.checkGoroutine()
	}
}

// canServe reports whether w may run work that is bound to pt, which may be nil.
func (w *Worker) canServe(pt *Partition) bool {
	return pt == nil || pt == w.partition && (!w.isExternal || len(w.pool.partitions) == 1)
}

// workerQueues hold a worker's unjoined tasks. Any worker may take from the first
// three, and only the owner adds to them.
type workerQueues struct {
	local     lifoQueue  // submitted by its tasks
	bound     lifoQueue  // likewise, and node-bound
	batch     taskQueue  // moved from other queues
	broadcast taskQueue  // for this worker alone; added to under its node's lock
	moveMu    sync.Mutex // held by the owner while a batch is in no queue
	_         asm.Pad
}

// getQueues returns w's queues, and creates them if necessary. Any goroutine may call it.
func (w *Worker) getQueues() *workerQueues {
	if w.queues.Load() == nil {
		w.queues.CompareAndSwap(nil, new(workerQueues))
	}
	return w.queues.Load()
}

// taskQueues yields w's queues, if it has any.
func (w *Worker) taskQueues(yield func(*taskQueue) bool) {
	if q := w.queues.Load(); q != nil {
		_ = yield(&q.local.taskQueue) && yield(&q.bound.taskQueue) && yield(&q.batch) && yield(&q.broadcast)
	}
}

func (w *Worker) countQueuedTasks() (count int) {
	for q := range w.taskQueues {
		count += q.Peek()
	}
	return count
}

// A schedOwner is a Worker with the methods of [sched.Owner].
type schedOwner Worker

func getWorker(w *sched.Worker) *Worker { return (*Worker)(w.Owner.(*schedOwner)) }

func (w *schedOwner) ScanQueues() (found sched.Hints) {
	if availability, base := w.deque.PeekAvailability(); availability != deque.Empty {
		found = (*Worker)(w).getForkHints(base)
	}
	q := w.queues.Load()
	if q == nil {
		return found
	}
	if q.local.Occupied() || q.batch.Occupied() {
		found |= sched.Shared
	}
	if q.bound.Occupied() {
		found |= sched.NodeBound
	}
	return found
}

func (w *schedOwner) HasBroadcast() bool {
	q := w.queues.Load()
	return q != nil && q.broadcast.Occupied()
}

// CanResumeWithoutPermit keeps an external call of package par from waiting for a
// permit by way of its helpers, which may have lost theirs to a long task.
func (w *schedOwner) CanResumeWithoutPermit() bool {
	caller := w.scope.externalCaller
	if caller == nil || caller.sched.State() != sched.Suspended || w.maintenance.isInBlock {
		return false
	}
	// One helper at a time runs in the caller's stead.
	current := caller.substitute.Load()
	return current == (*Worker)(w) ||
		(current == nil || current.sched.State() != sched.Retaken) && caller.substitute.CompareAndSwap(current, (*Worker)(w))
}

func (w *schedOwner) RequestMaintenance() { w.budget.Overwrite(0) }
func (w *schedOwner) StartGoroutine()     { go (*Worker)(w).runWorker() }
