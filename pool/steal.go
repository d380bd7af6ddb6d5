package pool

import (
	"math/rand/v2"

	"github.com/forkjoin/forkjoin/pool/internal/deque"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
	"github.com/forkjoin/forkjoin/pool/internal/submission"
)

// stealFrame takes the oldest frame of victim's deque, or returns nil. With force,
// it waits for the lock and takes private frames too. With a target, it takes only
// a descendant of the target's frame.
func (w *Worker) stealFrame(victim *Worker, force bool, target *helpTarget) frame {
	var backoff spin.Backoff
	s, isLocked := victim.deque.TryLock()
	for !isLocked {
		addCount(&w.counts.retries, 1)
		backoff.Wait()
		if !force || target != nil && !target.isValid() {
			return nil
		}
		s, isLocked = victim.deque.TryLock()
	}
	before := s
	if s.Base == s.Split && force && victim.deque.Len() > 0 {
		if victim.deque.Force(&s) {
			w.pool.counts.membarriers.Add(1)
		}
	}
	for s.Base < s.Split && victim.slots[s.Base].getHeader().isTombstone {
		s.Base++
	}
	var fr frame
	if s.Base < s.Split && w.canTakeSlot(victim, s.Base) && (target == nil || s.Base >= target.startIndex && target.isValid()) {
		fr = victim.slots[s.Base]
		s.Base++
		h := fr.getHeader()
		h.thief, h.startIndex = w, int32(w.deque.Top())
		h.state.Store(h.state.Load()&^(oneSteal-1) + oneSteal)
	}
	if s.Base != before.Base && s.MayHide() {
		victim.partition.node.RaiseHints(sched.Hidden) // before the unlock, for whoever lowers the hints
	}
	victim.deque.Unlock(s)
	if s.Split > max(before.Split, s.Base) {
		// Whoever publishes must signal: an owner in mid-push now finds public slots, and does not.
		victim.sched.SignalWork(victim.getForkHints(s.Base))
	}
	if fr != nil {
		w.countSteal(victim)
	}
	return fr
}

// canTakeSlot reports whether the node binding of a victim's slot lets w run its frame.
func (w *Worker) canTakeSlot(victim *Worker, slot int) bool {
	return slot < int(victim.firstBoundSlot.Load()) || w.canServe(victim.partition)
}

func (w *Worker) countSteal(victim *Worker) {
	w.recordSteal(victim)
	switch {
	case victim.partition != w.partition:
		addCount(&w.counts.remoteSteals, 1)
		w.partition.remoteSteals[victim.partition.index].Add(1)
	case victim.cacheGroup.Load() == w.cacheGroup.Load():
		addCount(&w.counts.cacheSteals, 1)
	default:
		addCount(&w.counts.nodeSteals, 1)
	}
}

// A stealAttempt is one pass over a partition's workers.
type stealAttempt struct {
	thief *Worker
	hints sched.Hints // the kinds of work to take

	// takesFrames is false while the thief's permit is lent: one long fork would keep it from its lender.
	takesFrames   bool
	privateVictim *Worker // the first that had only private frames
}

// stealFromPartition takes a task from one of pt's workers, trying w's own cache group
// first. With force, and only if nothing else is on offer, it forces private frames
// out, which interrupts every CPU.
func (w *Worker) stealFromPartition(pt *Partition, hints sched.Hints, force bool) (e entry) {
	attempt := stealAttempt{thief: w, hints: hints, takesFrames: !w.sched.HasHandoffTime()}
	if pt == w.partition && w.pool.placer.Machine.SplitCaches {
		cacheGroup := w.cacheGroup.Load()
		e = attempt.stealFromAny(pt, func(victim *Worker) bool { return victim.cacheGroup.Load() == cacheGroup })
		if e.task == nil {
			e = attempt.stealFromAny(pt, func(victim *Worker) bool { return victim.cacheGroup.Load() != cacheGroup })
		}
	} else {
		e = attempt.stealFromAny(pt, func(*Worker) bool { return true })
	}
	if e.task == nil && force && attempt.privateVictim != nil {
		if fr := w.stealFrame(attempt.privateVictim, true, nil); fr != nil {
			e.task = fr
		}
	}
	return e
}

// stealFromAny tries the victims that match: those with a permit from a random one
// on, and before or after them the others, so that neither kind is starved.
func (a *stealAttempt) stealFromAny(pt *Partition, matches func(*Worker) bool) (e entry) {
	tryVictim := func(victim *sched.Worker) (shouldContinue bool) {
		if victim != nil && victim != &a.thief.sched && matches(getWorker(victim)) {
			e = a.stealFromWorker(getWorker(victim))
		}
		return e.task == nil
	}
	active := pt.node.ActiveWorkers()
	origin := rand.IntN(len(active) + 1)
	for i := 0; i <= len(active) && e.task == nil; i++ {
		if index := wrapIndex(origin+i, len(active)+1); index < len(active) {
			tryVictim(active[index].Load())
		} else {
			pt.node.InactiveWorkers(tryVictim)
		}
	}
	return e
}

// wrapIndex returns index modulo length, for an index below twice length.
func wrapIndex(index, length int) int {
	if index >= length {
		return index - length
	}
	return index
}

func (a *stealAttempt) stealFromWorker(victim *Worker) (e entry) {
	w := a.thief
	addCount(&w.counts.probes, 1)
	availability, base := victim.deque.PeekAvailability()
	if availability != deque.Empty && a.takesFrames && victim.getForkHints(base)&a.hints != 0 && w.canTakeSlot(victim, base) {
		if availability == deque.Public {
			if fr := w.stealFrame(victim, false, nil); fr != nil {
				return entry{task: fr}
			}
		}
		if a.privateVictim == nil {
			a.privateVictim = victim
		}
	}
	q := victim.queues.Load()
	if q == nil {
		return e
	}
	// An external worker never runs what it submitted, so take its tasks in an owner's order.
	isNewest := victim.isExternal && !w.pool.config.FIFO && w.maintenance.source == ownQueues
	if a.hints&sched.NodeBound != 0 {
		e = w.takeBatch(&q.bound.taskQueue, isNewest, 1)
	}
	if e.task == nil && a.hints&sched.Shared != 0 {
		e = w.takeBatch(&q.batch, false, submission.MaxBatchSize)
		if e.task != nil {
			return e // submissions in transit were never the victim's own
		}
		e = w.takeBatch(&q.local.taskQueue, isNewest, submission.MaxBatchSize)
	}
	if e.task != nil {
		w.countSteal(victim)
	}
	return e
}
