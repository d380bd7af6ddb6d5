package pool

import (
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/sched"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
	"github.com/forkjoin/forkjoin/pool/internal/submission"
)

// This file takes tasks from queues. Each visit takes a queue's cache lines from
// its producer, which costs as much as several small tasks, so workers take batches.

const (
	// A worker leaves a short submission queue to fill for batchWaitTime. If fewer
	// than minBatchGain tasks arrive, it skips the wait for the next batchWaitBackoff visits.
	batchWaitTime    = 2 * time.Microsecond
	minBatchGain     = 8
	batchWaitBackoff = 128
)

func pop(q *taskQueue, isNewest bool) entry {
	if isNewest {
		return q.PopBack()
	}
	return q.PopFront()
}

// popFront takes the oldest task of q, if there is one.
func popFront(q *taskQueue) entry {
	if !q.Occupied() {
		return entry{}
	}
	return popOne(q, false)
}

func popOne(q *taskQueue, isNewest bool) (e entry) {
	length := q.Lock()
	if length == 0 {
		q.Unlock()
		return e
	}
	e = pop(q, isNewest)
	q.Unlock()
	q.ReleaseCapacity(1)
	return e
}

func (w *Worker) takeSubmissions(q *taskQueue) entry {
	batchSize := w.pool.capacity.BatchSize()
	if batchSize == submission.MaxBatchSize {
		w.waitForBatch(q)
	}
	return w.takeBatch(q, false, batchSize)
}

// waitForBatch lets a short queue fill, so that one worker keeps up with a goroutine
// that does nothing but submit small tasks.
func (w *Worker) waitForBatch(q *taskQueue) {
	length, m := q.Peek(), &w.maintenance
	if length < 2 || length > submission.MaxBatchSize || w.sched.CPUIndex() == sched.NoCPUIndex || !w.pool.sched.Limits().CanSpin {
		return
	}
	if m.skipBatchWaitCount > 0 {
		m.skipBatchWaitCount--
		return
	}
	spin.Until(batchWaitTime, 16, func() bool { return false })
	if q.Peek()-length < minBatchGain {
		m.skipBatchWaitCount = batchWaitBackoff
	}
}

// takeBatch removes up to maxCount tasks from one end of q, but no more than half. It
// returns the first, and puts the others in w's batch queue. A spare takes only one,
// since its task is likely to block.
func (w *Worker) takeBatch(q *taskQueue, isNewest bool, maxCount int) entry {
	if !q.Occupied() {
		return entry{}
	}
	if maxCount == 1 || q.Peek() <= 2 || w.sched.CPUIndex() == sched.NoCPUIndex {
		return popOne(q, isNewest)
	}
	return w.moveBatch(q, isNewest, maxCount)
}

// moveBatch never holds two queues' locks, since two workers may be taking from each other.
// It holds moveMu until the batch is queued and signaled, or canceled.
func (w *Worker) moveBatch(q *taskQueue, isNewest bool, maxCount int) entry {
	moveMu := &w.getQueues().moveMu
	moveMu.Lock()
	defer moveMu.Unlock()
	var batch [submission.MaxBatchSize]entry
	count := min((q.Lock()+1)/2, maxCount)
	if isNewest {
		for i := range count {
			batch[i] = q.PopBack()
		}
	} else {
		q.PopFrontInto(batch[:count])
	}
	q.Unlock()
	q.ReleaseCapacity(count)
	if count > 1 {
		w.pushBatch(batch[1:count])
	}
	return batch[0]
}

// waitForBatchMoves returns when the tasks that are now between two queues have been queued or canceled.
func (p *Pool) waitForBatchMoves() {
	for _, w := range p.registry.listWorkers(nil) {
		if q := w.queues.Load(); q != nil {
			q.moveMu.Lock()
			q.moveMu.Unlock() //nolint:staticcheck // only the wait matters
		}
	}
}

func (w *Worker) pushBatch(batch []entry) {
	q := &w.getQueues().batch
	q.Lock()
	if !w.pool.life.hasReached(stopping) {
		q.PushAll(batch)
		q.Unlock()
		w.sched.SignalWork(sched.Shared)
		return
	}
	q.Unlock()
	for _, e := range batch { // stop may have passed both queues
		w.pool.cancelTask(e.task)
	}
}
