package sched

import (
	"cmp"
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

// This file stops idle workers. A stopped worker's queued tasks stay in the
// inactive list, where thieves find them.

// getExpiry returns when w, which is parked, should exit.
func (w *Worker) getExpiry() time.Duration {
	timeout := w.node.scheduler.config.IdleTimeout
	if w.CPUIndex() == NoCPUIndex {
		timeout = min(timeout, spareTimeout)
	}
	return w.parkTime + timeout
}

// scheduleReaperLocked makes sure that stopExpiredWorkers runs no later than
// deadline. One timer serves all the idle workers, so parking seldom resets it.
func (n *Node) scheduleReaperLocked(deadline, now time.Duration) {
	if n.reapTime != 0 && n.reapTime <= deadline {
		return
	}
	n.reapTime = deadline
	if n.reaper == nil {
		n.reaper = time.AfterFunc(deadline-now, n.stopExpiredWorkers)
	} else {
		n.reaper.Reset(deadline - now)
	}
}

// stopExpiredWorkers stops the workers that have been idle too long, or all idle
// workers after Terminate.
func (n *Node) stopExpiredWorkers() {
	now := goruntime.Now()
	var stopped workerQueue
	n.mu.Lock()
	n.reapTime = 0
	if n.reaper != nil {
		n.reaper.Stop()
	}
	for _, q := range [...]*workerQueue{&n.idleCores, &n.idleSpares} {
		for w := q.first; w != nil; w = q.first {
			if w.getExpiry() > now && !n.scheduler.terminated.Load() {
				n.scheduleReaperLocked(w.getExpiry(), now)
				break
			}
			n.stopParkedLocked(w)
			stopped.pushBack(w)
		}
	}
	n.mu.Unlock()
	stopped.wakeAll()
}

func (n *Node) stopParkedLocked(w *Worker) {
	n.getIdleQueue(w).remove(w)
	w.setStateLocked(workerState(Stopped))
	n.deregisterLocked(w)
}

func (n *Node) deregisterLocked(w *Worker) {
	n.setCPUIndexLocked(w, NoCPUIndex)
	n.workerCount--
	n.scheduler.workerCount.Add(-1)
}

// stopIdleWorkerElsewhere makes up for a worker that n had to create past the hard
// limit on spares, while another node had an idle one.
func (n *Node) stopIdleWorkerElsewhere() {
	for _, other := range n.nearest[1:] {
		other.mu.Lock()
		w := cmp.Or(other.idleSpares.first, other.idleCores.first)
		if w != nil {
			other.stopParkedLocked(w)
		}
		other.mu.Unlock()
		if w != nil {
			w.wake <- struct{}{}
			return
		}
	}
}
