package loop

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
)

// This file bounds the number of participants, and requests more.
//
// A helper is admitted only while fewer than Loop.limit participants are active.
// Without Spec.Concurrency, one that declares that it blocks is inactive meanwhile.
// It cannot wait for its turn afterwards, so a surplus exits between chunks.

// maxLimit keeps the sum of two counts within an int32.
const maxLimit = math.MaxInt32 / 2

// A participantCounts is the value of Loop.counts.
type participantCounts uint64

func packCounts(activeCount, pendingCount int) uint64 {
	return uint64(activeCount)<<32 | uint64(max(pendingCount, 0))
}

func (c participantCounts) getActiveCount() int { return int(c >> 32) }

// getPendingCount returns how many helpers have been requested and have not arrived.
// It errs only by being too low, which at worst requests a helper that is refused.
func (c participantCounts) getPendingCount() int { return int(uint32(c)) }

// updateCounts atomically replaces the counts by update's result, and reports
// whether that differs.
func (l *Loop) updateCounts(update func(activeCount, pendingCount, limit int) (int, int)) bool {
	for {
		old := participantCounts(l.counts.Load())
		next := packCounts(update(old.getActiveCount(), old.getPendingCount(), int(l.limit.Load())))
		if next == uint64(old) {
			return false
		}
		chaos.Point()
		if l.counts.CompareAndSwap(uint64(old), next) {
			return true
		}
	}
}

func (l *Loop) addActiveCount(delta int) {
	l.updateCounts(func(active, pending, _ int) (int, int) { return active + delta, pending })
}

// exitShortLoop is the exit of the mailbox helper that owns r. The counts matter only
// if the loop turns out long, so it leaves their cache line alone until then. It pairs
// with markMispredicted: one of the two sees the other's flag.
func (l *Loop) exitShortLoop(r *WorkerRange) {
	r.hasUncountedExit.CompareAndSwap(0, 1)
	chaos.Point()
	if l.isMispredicted.Load() {
		l.countExit(r)
	}
}

func (l *Loop) countExit(r *WorkerRange) {
	isFirst := r.hasUncountedExit.CompareAndSwap(1, 0)
	if isFirst {
		l.addActiveCount(-1)
	}
}

// tryAdmit makes an arriving helper active, unless the loop is at its limit. Then
// the rest of its pendingCount will not arrive either.
func (l *Loop) tryAdmit(pendingCount int) (isAdmitted bool) {
	l.updateCounts(func(active, pending, limit int) (int, int) {
		isAdmitted = active < limit
		if isAdmitted {
			return active + 1, pending - 1
		}
		return active, pending - pendingCount
	})
	return isAdmitted
}

// tryRemoveSurplus uncounts a helper if the loop is above its limit. The helper's
// join drops its unstolen forks, so it stops counting on any pending helper.
func (l *Loop) tryRemoveSurplus() bool {
	return l.updateCounts(func(active, pending, limit int) (int, int) {
		if active > limit {
			return active - 1, 0
		}
		return active, pending
	})
}

// reserveHelpers counts up to maxCount more helpers as pending, as far as the limit
// allows, and returns how many. The caller must request them.
func (l *Loop) reserveHelpers(maxCount int) (count int) {
	l.updateCounts(func(active, pending, limit int) (int, int) {
		count = max(0, min(maxCount, limit-active-pending))
		return active, pending + count
	})
	return count
}

// reserveGrowth is reserveHelpers for a loop that has more work than it was started
// for. Beyond its fair share it doubles, and only once every earlier request has
// been met, which shows that workers are idle.
func (l *Loop) reserveGrowth(maxCount int) (count int) {
	l.updateCounts(func(active, pending, limit int) (int, int) {
		count = 0
		if pending == 0 {
			count = max(0, min(maxCount, limit-active, max(l.fairShare-active, active, 1)))
		}
		return active, pending + count
	})
	return count
}

// computeBaseLimit returns the limit of a loop that has not stalled.
func (l *Loop) computeBaseLimit(w taskapi.Worker) int {
	if l.spec.Concurrency != 0 {
		return min(l.spec.Concurrency, maxLimit)
	}
	return w.Parallelism()
}

// computeFairShare returns how many participants the loop may request at once. A
// loop inside a call of parent's divides that one's share with its siblings. In a
// synctest bubble it cannot grow later without waiting for the fake clock.
func (l *Loop) computeFairShare(parent *participant) int {
	limit := int(l.limit.Load())
	if parent == nil || l.spec.Concurrency != 0 || l.bubble != 0 {
		return limit
	}
	counts := participantCounts(parent.loop.counts.Load())
	siblingCount := max(1, counts.getActiveCount()+counts.getPendingCount())
	return min(limit, max(2, parent.loop.fairShare/siblingCount))
}

// countUsefulWorkers returns how many workers n indices can occupy, up to maxCount.
func (l *Loop) countUsefulWorkers(n int, maxCount int64) int {
	if maxCount < 2 {
		return 1
	}
	return int(min(int64(l.getGrain().countGrains(n)), maxCount))
}

// BeforeBlock implements [taskapi.BlockObserver]. A call that blocks in a nested
// loop also blocks the calls of the loops around it.
func (p *participant) BeforeBlock() {
	p.blockDepth++
	if p.blockDepth > 1 {
		return
	}
	if l := p.loop; p.isRunning {
		l.markMispredicted()
		p.ownRange.forcePreempt(l.getGrain(), l.getStopIndex(), false)
		if l.spec.Concurrency == 0 {
			p.goroutine.StoreRelease(0)
			l.addActiveCount(-1)
		}
		if l.hasUnstartedIndices() {
			l.submitHelpers(p.worker, p.worker.Node(), l.reserveHelpers(1))
		}
	}
	if p.previousObserver != nil {
		p.previousObserver.BeforeBlock()
	}
}

// AfterBlock implements [taskapi.BlockObserver].
func (p *participant) AfterBlock() {
	p.blockDepth--
	if p.blockDepth > 0 {
		return
	}
	if p.previousObserver != nil {
		p.previousObserver.AfterBlock()
	}
	if p.isRunning && p.loop.spec.Concurrency == 0 {
		p.loop.addActiveCount(1)
		p.publishGoroutine()
	}
}

// A requestList is the helpers that were submitted rather than forked.
type requestList struct {
	mu       spin.Mutex // guards requests and isClosed
	requests []*helperRequest
	isClosed bool

	queuedCount atomic.Int32 // of requests that have not started
}

type helperRequest struct {
	task taskapi.RemoteTask
	err  error
	// Set if the helper has ended without an error, so that nobody need wait for task.
	hasSucceeded atomic.Bool
}

// submitHelpers queues a helper on node, which forks the rest of count pending
// helpers. Unlike forkHelpers, any goroutine may call it, and w need not join them.
func (l *Loop) submitHelpers(w taskapi.Worker, node, count int) {
	if count == 0 {
		return
	}
	list, request := &l.requests, new(helperRequest)
	list.mu.Lock()
	defer list.mu.Unlock()
	if list.isClosed {
		return
	}
	// Every Block may add one, so drop the finished ones before the list grows.
	if len(list.requests) == cap(list.requests) {
		list.requests = slices.DeleteFunc(list.requests, func(r *helperRequest) bool { return r.hasSucceeded.Load() })
		list.requests = slices.Grow(list.requests, len(list.requests)+1)
	}
	list.requests = append(list.requests, request)
	list.queuedCount.Add(1)
	request.task = w.SubmitRemote(l.scope, node, func(w taskapi.Worker) {
		list.queuedCount.Add(-1)
		l.watchdog.resume()
		// RunInScope also waits for what the body forked and did not join.
		request.err = w.RunInScope(w.Scope(), func(w taskapi.Worker) error { l.runHelper(w, count); return nil })
		request.hasSucceeded.Store(request.err == nil)
	})
}

// closeAndWait cancels the queued helpers and waits for the others. It returns the
// first of their panics. Only the caller calls it, once it has exited.
func (list *requestList) closeAndWait() (firstErr error) {
	list.mu.Lock()
	list.isClosed = true
	list.mu.Unlock()
	if len(list.requests) == 0 {
		return nil
	}
	for _, request := range list.requests {
		err := request.task.CancelOrWait()
		firstErr = cmp.Or(firstErr, request.err, err)
	}
	clear(list.requests)
	list.requests = list.requests[:0]
	list.queuedCount.Store(0)
	return firstErr
}
