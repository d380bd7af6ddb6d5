package pool

import (
	"cmp"
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/sched"
)

// This file bounds how long a ready task waits, whatever the running tasks do.

// A fairnessSource is the source of tasks that a worker tries first.
type fairnessSource uint8

const (
	ownQueues        fairnessSource = iota // the usual order
	submissionQueues                       // until they are empty, or the next maintenance
	otherWorkers                           // for one task
)

// chooseFairnessSource alternates between w's own tasks and submissions. A few times
// in each time slice, one worker of the node steals first instead, for the sake of
// tasks that are queued behind a long or blocked one.
func (w *Worker) chooseFairnessSource(now time.Duration) {
	m, nextSteal := &w.maintenance, &w.partition.nextFairSteal
	m.prefersOwn = !m.prefersOwn
	due := nextSteal.Load()
	switch {
	case w.sched.HasHandoffTime():
		m.source = submissionQueues
	case m.source == otherWorkers:
	case w.depth.Get() == 0 && int64(now) >= due && nextSteal.CompareAndSwap(due, int64(now+sched.TimeSlice/4)):
		m.source = otherWorkers
	case m.prefersOwn:
		m.source = ownQueues
	default:
		m.source = submissionQueues
	}
}

// yieldPermitIfDue is called in a task. Once that has run for a time slice, it
// yields to queued tasks, which a joiner may not run itself, and to the resume queue.
func (w *Worker) yieldPermitIfDue(now time.Duration) {
	m, s := &w.maintenance, &w.pool.sched
	if m.sliceStart == 0 {
		m.sliceStart, m.taskStart = now, cmp.Or(m.taskStart, now)
	}
	isSliceOver := now-m.sliceStart >= sched.TimeSlice
	switch state := w.sched.State(); {
	case state == sched.Unbounded || state == sched.Retaken && (*schedOwner)(w).CanResumeWithoutPermit():
	case state == sched.Running && isSliceOver && s.IsWorkPending() && w.tryHandoffPermit(now):
	case state == sched.Retaken || s.IsOverLimit() || isSliceOver && s.IsPermitOwed():
		event := w.beginWait()
		w.resume(event)
	}
}

// tryHandoffPermit passes w's permit to a worker for queued tasks, if there are
// any, and waits to get one back.
func (w *Worker) tryHandoffPermit(now time.Duration) bool {
	p := w.pool
	target := w.findStarvedNode()
	if target == nil && w.hasStarvedTask(now) {
		target = w.partition.node
	}
	if target == nil || !p.urgentQueue.Occupied() && !p.sched.TryReserveHandoff(now) || !w.sched.TryHandoffPermit(target) {
		return false
	}
	if now-w.maintenance.taskStart >= siblingTimeSlice {
		w.maintenance.taskStart = now
	}
	w.resume(w.beginBlockEvent())
	return true
}

// hasStarvedTask reports whether a task is queued on w's node that none of its
// running workers is about to take.
func (w *Worker) hasStarvedTask(now time.Duration) bool {
	ignoredCtx := w.scope.ctx
	if now-w.maintenance.taskStart >= siblingTimeSlice {
		ignoredCtx = nil
	}
	if hasOtherTask(&w.pool.urgentQueue.taskQueue, ignoredCtx) {
		return true
	}
	for q := range w.partition.taskQueues {
		if hasOtherTask(q, ignoredCtx) {
			return true
		}
	}
	for owner := range w.partition.node.InactiveWorkers {
		if getWorker(owner).hasOtherStealableTask(ignoredCtx) {
			return true
		}
	}
	return w.hasOtherStealableTask(ignoredCtx)
}

// siblingTimeSlice is how often a long task of a group or tree yields to the
// others. Doing so sooner would only interleave equal tasks.
const siblingTimeSlice = 64 * sched.TimeSlice

func (w *Worker) hasOtherStealableTask(ignoredCtx *contextSource) bool {
	q := w.queues.Load()
	return q != nil && (hasOtherTask(&q.batch, ignoredCtx) || hasOtherTask(&q.local.taskQueue, ignoredCtx) || hasOtherTask(&q.bound.taskQueue, ignoredCtx))
}

// hasOtherTask reports whether q holds anything but proxies of the group or tree with ignoredCtx.
func hasOtherTask(q *taskQueue, ignoredCtx *contextSource) bool {
	if q.Peek() == 0 {
		return false
	}
	q.Lock()
	defer q.Unlock()
	for e := range q.All {
		proxy, isProxy := e.task.(*proxyTask)
		if !isProxy || proxy.ctx != ignoredCtx {
			return true
		}
	}
	return false
}

// findStarvedNode returns another node that has tasks queued but no worker with a permit, or nil.
func (w *Worker) findStarvedNode() *sched.Node {
	if len(w.partition.nearest) == 1 || !w.pool.sched.IsWorkPending() || w.sched.HasHandoffTime() {
		return nil
	}
	for _, pt := range w.partition.nearest[1:] {
		control := pt.node.LoadControl()
		if control.Hints()&sched.AnyWork == 0 || control.ActiveCount() > 0 {
			continue
		}
		if pt.scanQueues() != 0 || control.Hints()&sched.NodeBound != 0 && pt.node.ScanQueues(sched.NodeBound)&sched.NodeBound != 0 {
			return pt.node
		}
	}
	return nil
}
