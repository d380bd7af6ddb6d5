package loop

import (
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/fence"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// This file is what a participant does when its range is empty.

const (
	// A range's last chunk should be very short. After requestPreemptDelay it is overdue.
	requestPreemptDelay nanos = 3_000
	forcePreemptDelay   nanos = 10_000
	// Without membarrier, a fence stops the world.
	slowForcePreemptDelay nanos = 500_000
)

// stealRange refills p's range and returns its first chunk, or an empty one once
// every index has been started.
func (p *participant) stealRange() (lo, hi int) {
	l, own := p.loop, p.ownRange
	var backoff spin.Backoff
	var waitTime nanos
	for l.hasUnstartedIndices() {
		lo, hi = p.takeNextIndices()
		if lo >= hi {
			victim, probeCount := l.ranges.findVictim(own, l.getStopIndex())
			p.probeCount += uint64(probeCount)
			if victim == nil {
				backoff.Wait()
				continue
			}
			// A range on another node is left in part to the workers on their way to it.
			takesAll := victim.hasOwner.Peek() == 0 && victim.groupIndex == own.groupIndex
			lo, hi = victim.splitInto(own, l.getGrain(), l.getStopIndex(), takesAll)
			if lo >= hi {
				waitTime += p.waitForChunk(victim, waitTime, &backoff)
				continue
			}
		}
		chaos.Point()
		own.mu.Lock()
		own.fillLocked(lo, hi)
		hi = p.claimChunkLocked(lo)
		own.mu.Unlock()
		if lo < hi {
			return lo, hi
		}
	}
	return 0, 0
}

// takeNextIndices takes a few chunks from the front of a loop that runs in order.
// As splitInto does, it counts a mark for p's range if it returns any index.
func (p *participant) takeNextIndices() (lo, hi int) {
	l := p.loop
	if !l.spec.InOrder || int(l.nextIndex.Load()) >= l.getStopIndex() {
		return 0, 0
	}
	p.ownRange.markCount.increment()
	for {
		lo = int(l.nextIndex.Load())
		hi = l.getGrain().roundUp(lo+min(l.spec.N-lo, 4*min(p.sizer.size, maxPreemptibleChunkSize)), l.spec.N)
		if lo == hi {
			p.ownRange.markCount.decrement()
			return 0, 0
		}
		if l.nextIndex.CompareAndSwap(uint64(lo), uint64(hi)) {
			return lo, hi
		}
	}
}

// waitForChunk waits until victim's last chunk ends or has been preempted, or it is
// time to try another victim. earlierWaitTime is how long p has waited for others.
// It returns how long it waited.
func (p *participant) waitForChunk(victim *WorkerRange, earlierWaitTime nanos, backoff *spin.Backoff) (waitTime nanos) {
	l := p.loop
	isPreemptRequested := false
	for start := nanos(0); victim.isMarked.Peek() != 0 && victim.countUnclaimed(l.getStopIndex()) <= 0; {
		backoff.Wait()
		now := readClock()
		if start == 0 {
			start = now
		}
		waitTime = now - start
		if waitTime > forcePreemptDelay {
			if fence.Ready() || earlierWaitTime > slowForcePreemptDelay && fence.Err() != nil {
				victim.forcePreempt(l.getGrain(), l.getStopIndex(), true)
			}
			break
		}
		if waitTime > requestPreemptDelay && !isPreemptRequested {
			isPreemptRequested = true
			victim.requestPreempt()
		}
	}
	return waitTime
}
