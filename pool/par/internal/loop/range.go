package loop

import (
	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/fence"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// A WorkerRange is a range of indices that one participant, its owner, runs in order.
//
//	[.., startedEnd)         the owner's, whatever happens
//	[startedEnd, nextIndex)  the rest of a preemptible chunk: a thief must preempt it
//	[nextIndex, end)         unclaimed: whoever holds the lock may take them
//
// All three are multiples of the grain, or N. A range is marked from when it is
// filled until it has nothing left for a thief, and thieves visit only marked ranges.
type WorkerRange struct {
	// Written under mu, about once per chunk. Thieves read them without it.
	mu         spin.Mutex
	isMarked   asm.Owned // 0 or 1
	nextIndex  asm.Owned
	end        asm.Owned
	startedEnd int
	treeNode
	hasUncountedExit asm.Uint64 // 0 or 1; see Loop.exitShortLoop
	_                asm.Pad

	// ClaimIndex uses these for every index. Only forcePreempt and the watchdog
	// read cursor, so its cache line stays with the owner.
	cursor   asm.Owned // the last index passed to ClaimIndex, or the one before the chunk
	chunkEnd asm.Owned // written under mu; 0 makes the owner end its chunk
	owner    participant
	_        asm.Pad

	// The caller reads the rest in every call, so it is written only when it changes.

	// Local is for the body, to keep something between the chunks that are run
	// with this range. It is nil when the loop starts.
	Local any

	rangeOwnership
	sample progressSample // the watchdog's
	_      asm.Pad
}

// ClaimIndex reports whether the owner may run index i, the next of its chunk.
//
// It stores cursor and loads chunkEnd with no fence between. forcePreempt supplies
// that: either it sees this cursor, or ClaimIndex sees its chunkEnd.
func (r *WorkerRange) ClaimIndex(i int) bool {
	r.cursor.Set(int64(i))
	chaos.Point()
	return int64(i) < r.chunkEnd.Peek()
}

// fillLocked gives r the indices from lo to hi, and marks it if there are any. The
// tree must count that mark already. Before the loop starts no lock is needed.
func (r *WorkerRange) fillLocked(lo, hi int) {
	r.startedEnd = lo
	r.nextIndex.Set(int64(lo))
	r.end.Set(int64(hi))
	if lo < hi {
		r.isMarked.Set(1)
	} else {
		r.isMarked.Set(0)
	}
}

// unmarkIfStartedLocked removes r's mark if a thief can take nothing below stopIndex.
func (r *WorkerRange) unmarkIfStartedLocked(stopIndex int) {
	if r.isMarked.Get() != 0 && r.startedEnd >= min(int(r.end.Get()), stopIndex) {
		r.isMarked.Set(0)
		r.markCount.decrement()
	}
}

// countUnclaimed returns a recent count of the unclaimed indices below stopIndex.
// It may be negative.
func (r *WorkerRange) countUnclaimed(stopIndex int) int {
	return min(int(r.end.Peek()), stopIndex) - int(r.nextIndex.Peek())
}

// splitInto takes the upper half of r's unclaimed indices below stopIndex, or all
// of them if takesAll. If there are any it counts a mark for thief, which the
// caller then fills. So the tree never looks empty while indices are in transit.
func (r *WorkerRange) splitInto(thief *WorkerRange, g grain, stopIndex int, takesAll bool) (lo, hi int) {
	r.mu.Lock()
	lo, hi = int(r.nextIndex.Get()), min(int(r.end.Get()), stopIndex)
	if r.isMarked.Get() == 0 {
		hi = lo
	}
	if lo < hi {
		if !takesAll {
			lo = g.roundDown(lo + (hi-lo)/2)
		}
		thief.markCount.increment()
		r.end.Set(int64(lo))
	}
	r.unmarkIfStartedLocked(stopIndex)
	r.mu.Unlock()
	return lo, hi
}

// requestPreempt makes the owner end its chunk at the next index, and give back the rest.
func (r *WorkerRange) requestPreempt() {
	r.mu.Lock()
	r.chunkEnd.Set(0)
	r.mu.Unlock()
}

// forcePreempt ends the owner's chunk after the grain that it is in, and makes the
// rest unclaimed, without waiting for it. The owner itself needs no fence to do so.
func (r *WorkerRange) forcePreempt(g grain, stopIndex int, needsFence bool) {
	r.mu.Lock()
	r.chunkEnd.Set(0)
	if nextIndex := int(r.nextIndex.Get()); r.startedEnd < nextIndex {
		// The cursor only rises, so a stale one can show that no fence is needed.
		if needsFence && r.findGrainEnd(g, nextIndex) < nextIndex {
			fence.Sync()
			chaos.Point()
		}
		r.startedEnd = max(r.startedEnd, r.findGrainEnd(g, nextIndex))
		r.nextIndex.Set(int64(r.startedEnd))
	}
	r.unmarkIfStartedLocked(stopIndex)
	r.mu.Unlock()
}

// findGrainEnd returns the end of the grain that holds the cursor, or end if that is less.
func (r *WorkerRange) findGrainEnd(g grain, end int) int {
	return g.roundUp(min(int(r.cursor.Peek()), end-1)+1, end)
}

// A grain is the number of which every chunk begins at a multiple.
type grain int

func (g grain) roundDown(i int) int {
	if g == 1 {
		return i
	}
	return i - i%int(g)
}

// roundUp returns the first multiple from i on, or end if that is less.
func (g grain) roundUp(i, end int) int {
	if i >= end {
		return end
	}
	if multiple := g.roundDown(i); multiple < i {
		return multiple + min(int(g), end-multiple)
	}
	return i
}

// countGrains returns how many grains cover n indices, for n > 0.
func (g grain) countGrains(n int) int {
	if g == 1 {
		return n
	}
	return (n-1)/int(g) + 1
}
