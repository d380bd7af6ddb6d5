package pool

import (
	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/deque"
	"github.com/forkjoin/forkjoin/pool/internal/goroutinelocal"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/queue"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
	"github.com/forkjoin/forkjoin/pool/internal/submission"
)

// This file puts tasks in queues.

type entry struct {
	task       task
	attributes goruntime.Attributes
}

// IsStale implements submission.Entry.
func (e entry) IsStale() bool { return e.task.isStale() }

type taskQueue = submission.Queue[entry]

// A submissionQueue belongs to no worker.
type submissionQueue struct {
	_ asm.Pad
	taskQueue
}

// A lifoQueue holds the tasks that a worker's own tasks submit.
type lifoQueue struct {
	taskQueue
	guard queue.StarvationGuard // the owner's alone
}

// A destination is a queue, and where to announce its tasks.
type destination struct {
	queue     *taskQueue
	partition *Partition
	owner     *Worker // nil for a submissionQueue
	hints     sched.Hints
}

// findDestination returns the queue for a task from goroutine, whose Worker is w, or nil.
func (r route) findDestination(goroutine uint64, w *Worker) destination {
	switch {
	case !r.isInternal(w):
	case r.boundPartition == nil && !r.isUrgent:
		return destination{&w.getQueues().local.taskQueue, w.partition, w, sched.Shared}
	case r.boundPartition == w.partition:
		return destination{&w.getQueues().bound.taskQueue, w.partition, w, sched.NodeBound}
	}
	return r.findSubmissionQueue(goroutine)
}

func (r route) findSubmissionQueue(goroutine uint64) destination {
	if pt := r.boundPartition; pt != nil {
		return destination{&pt.boundQueue.taskQueue, pt, nil, sched.NodeBound}
	}
	pt := r.pool.getCallerPartition()
	if r.isUrgent {
		return destination{&r.pool.urgentQueue.taskQueue, pt, nil, sched.Shared}
	}
	// A goroutine keeps to one queue, so its submissions stay in order.
	index := uint64(goroutinelocal.Hash(goroutine)) * uint64(len(pt.sharedQueues)) >> 32
	return destination{&pt.sharedQueues[index].taskQueue, pt, nil, sched.Shared}
}

// push queues e. If the pool has accepted the work already, neither MaxQueued nor an orderly shutdown rejects
// it; the caller must then be one of its busy workers, or have called delayTermination.
func (d destination) push(e entry, isAccepted, callerWillWait bool) error {
	err := d.tryPush(e, isAccepted)
	if err == ErrQueueFull && d.owner == nil && d.partition.pool.reclaimCapacity() { //nolint:errorlint // the value itself
		err = d.tryPush(e, isAccepted)
	}
	switch {
	case err != nil:
	case d.owner != nil:
		d.owner.sched.SignalWork(d.hints)
	default:
		d.partition.node.SignalWork(d.hints, callerWillWait)
	}
	return err
}

// tryPush checks the pool's phase under the queue's lock. Whoever changes the
// phase and then finds the queue empty knows that it will stay so.
func (d destination) tryPush(e entry, isAccepted bool) (err error) {
	life := &d.partition.pool.life
	length := d.queue.Lock()
	if life.hasReached(stopping) || !isAccepted && life.hasReached(draining) {
		err = life.rejectionErr
	} else if d.owner != nil && length >= deque.Max || !d.queue.TryPushLocked(e, isAccepted) {
		err = ErrQueueFull
	}
	d.queue.Unlock()
	return err
}

// pushAccepted queues work that the pool has accepted already, from any goroutine,
// whose Worker is w, or nil. It returns the queue.
func (r route) pushAccepted(e entry, w *Worker) (*taskQueue, error) {
	if !r.isInternal(w) { // a timer, say, that nothing has ordered before the pool's termination
		r.pool.delayTermination()
		defer r.pool.allowTermination()
	}
	d := r.findDestination(asm.Goroutine(), w)
	return d.queue, d.push(e, true, false)
}

// pushAwaited queues e a second time, for a worker that is about to wait for
// it and may not run it. It goes first, and past the limit on spares.
func (r route) pushAwaited(e entry) error {
	pt := r.boundPartition
	if pt == nil {
		limits := r.pool.sched.Limits()
		for _, pt = range r.pool.getCallerPartition().nearest {
			if limits.Nodes[pt.index].CoreCount > 0 {
				break
			}
		}
	}
	r.pool.delayTermination()
	defer r.pool.allowTermination()
	return destination{&pt.awaitedQueue.taskQueue, pt, nil, sched.Awaited}.push(e, true, true)
}

// reclaimCapacity frees what the submission queues hold of MaxQueued without need,
// and reports whether any is available then.
func (p *Pool) reclaimCapacity() bool {
	for q := range p.submissionQueues {
		if q.Peek() == 0 && p.capacity.BatchSize() == 1 {
			continue
		}
		// A context's watcher runs on its own goroutine, and may not have run yet.
		// Checking the oldest tasks here makes a cancellation free their capacity at once.
		var buffer [256]entry
		for _, e := range q.ReclaimCapacity(buffer[:0]) {
			if f, ok := e.task.(interface{ Status() Status }); ok {
				f.Status()
			}
		}
	}
	return p.capacity.IsAvailable()
}
