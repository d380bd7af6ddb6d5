package loop

import (
	"math"

	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

// nanos is a time in nanoseconds.
type nanos = int64

// readClock returns the real time, even in a synctest bubble. It is never 0.
func readClock() nanos { return nanos(goruntime.Now()) }

const (
	// targetChunkTime is long beside claiming a chunk and reading the clock, and
	// short enough for the pool's maintenance.
	targetChunkTime   nanos = 20_000
	maintenancePeriod       = 2 * targetChunkTime

	// Chunks shrink towards the end of a range, so that workers finish together,
	// but to no less than this part of the full size.
	tailDivisor = 32

	// A chunk that cannot be preempted has at most maxGrowth times the indices of
	// one that this call has timed. A first chunk relies on earlier calls, so it is
	// at most that part of one worker's indices.
	maxGrowth = 8

	// maxPreemptibleChunkSize bounds the delay of maintenance when indices suddenly get slower.
	maxPreemptibleChunkSize = 1024

	// A loop is short if it should take less than shortLoopTime on one worker.
	shortLoopTime nanos = 30_000
	// The least work that repays a helper that spins on a mailbox, and any other.
	minHandoffShare nanos = 1_000
	minForkShare    nanos = 4_000
)

// A chunkSizer is one participant's choice of chunk size.
type chunkSizer struct {
	size          int // of a full chunk
	maxSize       int
	isPreemptible bool

	startTime       nanos // of the current chunk
	maintenanceTime nanos // of the last maintenance, or else the first chunk
	busyTime        nanos

	lastSize    int // of the previous full chunk
	lastElapsed nanos
	minElapsed  nanos // of any chunk, and so at least the cost of a call itself
}

func (s *chunkSizer) init(l *Loop) {
	n := l.spec.N
	*s = chunkSizer{size: 1, minElapsed: maxEstimate, maxSize: max(1, n/2), isPreemptible: l.spec.Preemptible}
	if s.isPreemptible {
		s.maxSize = maxPreemptibleChunkSize
	}
	// The estimate for a search says mostly how soon it ended.
	if !l.spec.InOrder && n > maxGrowth {
		s.size = n/maxGrowth/int(l.limit.Load()) + 1
		if !l.isShort {
			s.size = min(s.size, l.cost.estimateIndexCount(targetChunkTime))
		}
	}
}

// computeChunkSize returns how many of a range's remaining indices to claim. A
// short loop expects no thief, so it leaves none for one.
func (s *chunkSizer) computeChunkSize(remainingCount int, isShort bool) int {
	size := min(s.size, s.maxSize, remainingCount)
	if isShort {
		return size
	}
	return min(size, max(remainingCount-remainingCount/2, s.size/tailDivisor))
}

// startChunk notes that the body is about to run, after something else.
func (s *chunkSizer) startChunk() {
	s.startTime = readClock()
	if s.maintenanceTime == 0 {
		s.maintenanceTime = s.startTime
	}
}

// finishChunk follows a chunk of doneCount indices, and returns its time. The next
// one starts at once. A chunk that was preempted was too long for someone else.
func (s *chunkSizer) finishChunk(doneCount int, wasPreempted bool) (elapsed nanos) {
	now := readClock()
	elapsed, s.startTime = now-s.startTime, now
	s.busyTime += elapsed
	if wasPreempted {
		s.size = 1
	} else {
		s.resize(doneCount, elapsed)
	}
	return elapsed
}

// isMaintenanceDue follows finishChunk. If it returns true, the caller runs maintenance.
func (s *chunkSizer) isMaintenanceDue() bool {
	if s.startTime-s.maintenanceTime < maintenancePeriod {
		return false
	}
	s.maintenanceTime = s.startTime
	return true
}

func (s *chunkSizer) resize(doneCount int, elapsed nanos) {
	if s.isPreemptible {
		s.size = int(min(nanos(doneCount)*targetChunkTime/max(elapsed, 1)+1, tailDivisor*maxPreemptibleChunkSize))
		return
	}
	s.minElapsed = min(s.minElapsed, elapsed)
	isFull := doneCount >= s.size
	base := min(doneCount, math.MaxInt/maxGrowth)
	switch {
	case elapsed < targetChunkTime/maxGrowth:
		s.size = max(s.size, maxGrowth*base)
	case elapsed < targetChunkTime:
		s.size = max(s.size, 2*base)
	case isFull && (s.size == 1 || s.isAmortizing(doneCount, elapsed)):
		s.size = 2 * base
	default:
		s.size = max(1, doneCount/2)
	}
	if isFull {
		s.lastSize, s.lastElapsed = doneCount, elapsed
	}
}

// isAmortizing reports whether, of this chunk and the last, the larger took clearly
// less time per index. A body with a high cost for each call needs long chunks.
func (s *chunkSizer) isAmortizing(doneCount int, elapsed nanos) bool {
	if elapsed > maxGrowth*s.minElapsed {
		return false // whatever the noise in two timings says
	}
	if s.lastSize == 0 || s.lastSize == doneCount {
		return true // find out
	}
	largerCost, smallerCost := cost(elapsed)/cost(doneCount), cost(s.lastElapsed)/cost(s.lastSize)
	if doneCount < s.lastSize {
		largerCost, smallerCost = smallerCost, largerCost
	}
	return largerCost < smallerCost*15/16
}
