package pool

import (
	"math/rand/v2"
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/sched"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// This file decides which task a worker runs next.

// starvationTime is how long a worker finds nothing before it takes measures that
// cost others: forcing private frames out, and stealing from other nodes.
const starvationTime = 4 * time.Microsecond

// search returns w's next task, and spins for one while that seems worthwhile. w
// has a permit. If it finds a task, it is Running afterwards.
func (w *Worker) search() entry {
	isRunning := w.sched.State() != sched.Searching
	if isRunning {
		// A worker that finds a task at once never counts as searching, and so writes no shared word.
		if e := w.findTask(false); e.task != nil {
			return e
		}
	}
	timeout := w.sched.SpinTimeout(w.thread.Load().IsLocked())
	if isRunning && (timeout == 0 || !w.sched.TryTransitionToSearching()) {
		return w.findTask(true)
	}
	var stopwatch spin.Stopwatch
	for round := 0; ; round++ {
		isLastRound := stopwatch.Elapsed >= timeout || !w.sched.CanSpin(timeout)
		e := w.findTask(isLastRound || stopwatch.Elapsed >= starvationTime)
		if e.task != nil {
			w.sched.TransitionToRunning()
			return e
		}
		if isLastRound {
			w.sched.RecordFailedSpin(timeout)
			return entry{}
		}
		spin.Pause(2)
		if round%4 == 0 {
			stopwatch.Update()
		}
	}
}

// findTask takes the task that w should run next, if there is one. A starved worker
// also forces private frames out, and goes to other nodes.
func (w *Worker) findTask(isStarved bool) (e entry) {
	p, pt, queues := w.pool, w.partition, w.queues.Load()
	hints := pt.node.LoadControl().Hints()
	if queues != nil && queues.broadcast.Occupied() {
		e = popFront(&queues.broadcast)
		if e.task != nil {
			w.allowPinning()
			return e
		}
	}
	if hints&sched.Awaited != 0 {
		e = popFront(&pt.awaitedQueue.taskQueue)
	}
	if e.task != nil || p.sched.IsOverSpareLimit() {
		return e
	}
	// The workers of a node without CPUs remain only for its bound tasks.
	kinds := sched.NodeBound
	if !p.placer.Layout().IsNodeUnavailable(pt.index) {
		kinds |= sched.Shared
		e = popFront(&p.urgentQueue.taskQueue)
	}
	hints &= kinds
	if e.task == nil && w.maintenance.source != ownQueues {
		e = w.findInFairnessSource(kinds, hints)
	}
	if e.task == nil && queues != nil {
		e = w.findInOwnQueues(queues, kinds)
	}
	if e.task == nil && hints != 0 {
		e = w.findSubmission(pt, hints)
	}
	if e.task == nil && hints != 0 {
		e = w.stealFromPartition(pt, hints, isStarved)
	}
	if e.task == nil && isStarved && kinds&sched.Shared != 0 {
		e = w.findRemoteTask()
	}
	return e
}

func (w *Worker) findInOwnQueues(q *workerQueues, kinds sched.Hints) entry {
	e := w.popOwn(&q.bound)
	if e.task != nil || kinds&sched.Shared == 0 {
		return e
	}
	e = w.popOwn(&q.local)
	if e.task != nil {
		return e
	}
	return popFront(&q.batch)
}

// popOwn takes the newest task of one of w's own queues, unless the pool is FIFO or the oldest is starved.
func (w *Worker) popOwn(q *lifoQueue) (e entry) {
	if q.Peek() == 0 {
		return e
	}
	length := q.Lock()
	if length > 0 {
		e = pop(&q.taskQueue, !w.pool.config.FIFO && !q.guard.IsOldestDue(length, w.maintenance.refillTime, sched.TimeSlice))
	}
	q.Unlock()
	return e
}

func (w *Worker) findInFairnessSource(kinds, hints sched.Hints) (e entry) {
	m := &w.maintenance
	if m.source == otherWorkers {
		m.source = submissionQueues
		if hints != 0 && w.countQueuedTasks()+w.partition.countQueuedTasks() > 0 { // or else it steals anyway
			e = w.stealFromPartition(w.partition, hints, true)
		}
	}
	if q := w.queues.Load(); e.task == nil && q != nil && kinds&sched.Shared != 0 {
		e = popFront(&q.batch)
	}
	if e.task == nil && hints != 0 {
		e = w.findSubmission(w.partition, hints)
	}
	if e.task == nil {
		m.source = ownQueues
	}
	return e
}

// findSubmission takes a task of a kind in hints from pt's submission queues.
func (w *Worker) findSubmission(pt *Partition, hints sched.Hints) (e entry) {
	sharedCount := len(pt.sharedQueues)
	origin := rand.IntN(sharedCount + 1)
	for i := 0; i <= sharedCount && e.task == nil; i++ {
		index := wrapIndex(origin+i, sharedCount+1)
		if index == sharedCount && hints&sched.NodeBound != 0 {
			e = popFront(&pt.boundQueue.taskQueue)
		} else if index < sharedCount && hints&sched.Shared != 0 && pt.sharedQueues[index].Occupied() {
			e = w.takeSubmissions(&pt.sharedQueues[index].taskQueue)
		}
	}
	return e
}

// findRemoteTask takes a task from the nearest node that has more than it can run.
func (w *Worker) findRemoteTask() entry {
	for _, pt := range w.partition.nearest[1:] {
		control := pt.node.LoadControl()
		if control.Hints()&sched.Shared == 0 || control.SearchingCount() > 0 {
			continue
		}
		e := w.findSubmission(pt, sched.Shared)
		if e.task == nil {
			e = w.stealFromPartition(pt, sched.Shared, true)
		}
		if e.task != nil {
			return e
		}
		pt.node.RefreshHints() // so that the next thief need not probe the node
	}
	return entry{}
}
