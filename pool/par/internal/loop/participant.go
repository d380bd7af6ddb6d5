package loop

import (
	"sync/atomic"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
)

// A participant is one worker's part in a loop. It is stored in the range that it
// owns. Only that worker's goroutine uses it, except where a field says otherwise.
type participant struct {
	loop     *Loop
	worker   taskapi.Worker
	ownRange *WorkerRange
	role     role
	sizer    chunkSizer

	hasForked  bool
	forkMark   int
	probeCount uint64 // of ranges, in searches for a victim; never reset

	// See concurrency.go.
	previousObserver taskapi.BlockObserver
	blockDepth       int
	isRunning        bool // it has begun its first chunk, and not exited

	// The watchdog reads these. See stall.go.
	goroutine    asm.Uint64 // a goruntime.Goroutine while p is active, and otherwise 0
	ownWaitState asm.Uint64
	waitState    atomic.Pointer[asm.Uint64] // ownWaitState, or that of the enclosing call
}

type role uint8

const (
	callerRole  role = iota // never exits while an index is unstarted
	helperRole              // also exits when the loop has too many participants
	mailboxRole             // also exits after its own range, if the loop is still short
)

// initParticipant makes w the participant that owns r. That participant has
// just replaced previous as w's observer, and clear restores it.
func (r *WorkerRange) initParticipant(l *Loop, w taskapi.Worker, role role, previous taskapi.BlockObserver) *participant {
	p := &r.owner
	p.loop, p.worker, p.ownRange, p.role, p.previousObserver = l, w, r, role, previous
	p.hasForked = false
	p.sizer.init(l)
	p.initWaitState()
	return p
}

// clear follows run.
func (p *participant) clear() {
	p.worker.SetBlockObserver(p.previousObserver)
	p.worker, p.previousObserver = nil, nil
}

// run runs chunks until p may exit. It forks helperCount helpers, which are
// pending already, and waits for all that it has forked.
func (p *participant) run(helperCount int) {
	p.runChunks(helperCount)
	if busyTime := p.sizer.busyTime; p.loop.isSampled || p.loop.isMispredicted.Load() {
		p.loop.busyTime.Add(busyTime)
	}
	if p.role == callerRole {
		p.loop.watchdog.beginJoin()
	}
	if p.hasForked {
		p.worker.JoinStolen(p.forkMark)
	}
}

func (p *participant) runChunks(helperCount int) {
	l, r := p.loop, p.ownRange
	hasReturned := false
	defer func() {
		p.isRunning = false
		p.goroutine.StoreRelease(0)
		if !hasReturned {
			l.Stop(0) // a panic, or runtime.Goexit
		}
	}()

	r.mu.Lock()
	lo := int(r.nextIndex.Get())
	hi := p.claimChunkLocked(lo)
	r.mu.Unlock()
	if lo == hi {
		lo, hi = p.stealRange()
	}
	if lo < hi {
		p.forkHelpers(helperCount)
		p.isRunning = true
		p.publishGoroutine()
		p.sizer.startChunk()
	}
	for lo < hi {
		next := l.body.Run(r, lo, hi)
		p.finishChunk(lo, next, hi)
		lo, hi = p.findNextChunk(next)
	}
	hasReturned = true
}

func (p *participant) publishGoroutine() {
	p.goroutine.StoreRelease(uint64(goruntime.CurrentGoroutine(asm.Goroutine())))
}

// forkHelpers forks the roots of two binary trees with count helpers in all.
func (p *participant) forkHelpers(count int) {
	if count == 0 {
		return
	}
	mark := p.worker.ForkStealOnly(p.loop.runHelperFunc, (count+1)/2, count/2)
	if !p.hasForked {
		p.hasForked, p.forkMark = true, mark
	}
}

// findNextChunk returns the chunk to run after one that ended at next, or an empty
// one if p is to exit.
func (p *participant) findNextChunk(next int) (lo, hi int) {
	l, r := p.loop, p.ownRange
	hi = next
	if r.isMarked.Peek() != 0 || int64(next) < r.end.Peek() {
		r.mu.Lock()
		hasExited := p.tryAbandonRangeLocked(next)
		if !hasExited {
			hi = p.claimChunkLocked(next)
		}
		r.mu.Unlock()
		if hasExited || next < hi {
			return next, hi
		}
	}
	switch {
	case p.role == mailboxRole && l.isStillShort():
		l.exitShortLoop(r)
		return 0, 0
	case p.role != callerRole && l.tryRemoveSurplus():
		return 0, 0
	case p.role == callerRole && l.isStillShort():
		l.handoff.waitBriefly()
	}
	lo, hi = p.stealRange()
	if lo < hi {
		p.sizer.startChunk()
	}
	return lo, hi
}

// tryAbandonRangeLocked leaves the indices from next on to other participants, if
// the loop has too many. The range must still be marked, so that they find it.
func (p *participant) tryAbandonRangeLocked(next int) bool {
	l, r := p.loop, p.ownRange
	if p.role == callerRole || r.isMarked.Get() == 0 || l.getGrain().roundDown(next) != next || !l.tryRemoveSurplus() {
		return false
	}
	r.startedEnd = next
	r.nextIndex.Set(int64(next))
	r.unmarkIfStartedLocked(l.getStopIndex())
	return true
}

// claimChunkLocked begins p's next chunk at lo, and returns its end: lo, if the range
// has no more. What p left of its last chunk is unclaimed again.
func (p *participant) claimChunkLocked(lo int) (hi int) {
	l, r := p.loop, p.ownRange
	g, stopIndex := l.getGrain(), l.getStopIndex()
	end := max(lo, min(int(r.end.Get()), stopIndex))
	hi = g.roundUp(lo+p.sizer.computeChunkSize(end-lo, l.isStillShort()), end)
	r.startedEnd = hi
	if l.spec.Preemptible && lo < hi {
		r.startedEnd = g.roundUp(lo+1, hi)
	}
	r.cursor.Set(int64(lo) - 1)
	r.chunkEnd.Set(int64(hi))
	r.nextIndex.Set(int64(hi))
	r.unmarkIfStartedLocked(stopIndex)
	return hi
}

// finishChunk follows the chunk from lo to hi, which ran up to next.
func (p *participant) finishChunk(lo, next, hi int) {
	l := p.loop
	if !l.isSampled && int64(next) >= p.ownRange.end.Peek() && !l.spec.InOrder && l.isStillShort() {
		return // nothing is left that its time could decide
	}
	doneCount := next - lo
	elapsed := p.sizer.finishChunk(doneCount, next < hi)
	if elapsed >= minForkShare && doneCount > 0 {
		p.requestHelpersFor(cost(elapsed) / cost(doneCount))
	}
	if l.spec.Progress != nil {
		l.progress.addDone(&l.spec, doneCount, p.sizer.startTime)
	}
	if p.sizer.isMaintenanceDue() {
		p.runMaintenance()
		p.sizer.startChunk()
	}
}

// requestHelpersFor forks more helpers if, at the cost just measured, what p has
// left would repay them. So a wrong estimate delays them by one chunk.
func (p *participant) requestHelpersFor(measured cost) {
	l := p.loop
	remainingCount := p.ownRange.countUnclaimed(l.getStopIndex())
	if l.spec.InOrder {
		remainingCount = max(remainingCount, l.getStopIndex()-int(l.nextIndex.Load()))
	}
	remainingTime := measured.estimateTime(remainingCount)
	if remainingTime < shortLoopTime {
		return
	}
	if p.role == callerRole && l.isShort {
		l.handoff.dismissHelpers()
	}
	l.markMispredicted()
	p.forkHelpers(l.reserveGrowth(l.countUsefulWorkers(remainingCount, remainingTime/minForkShare)))
}
