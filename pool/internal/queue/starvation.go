package queue

import "time"

// maxDrainGrowth is how much a queue may grow while its starved items go first.
// Without a bound, a depth-first traversal would become a breadth-first one.
const maxDrainGrowth = 64

// A StarvationGuard tells the consumer of a LIFO queue when to take the oldest
// item instead, so that items which requeue themselves starve nothing. The zero
// value is ready for use, by one goroutine at a time.
type StarvationGuard struct {
	since     time.Duration // the oldest minLength-1 items have not moved since then
	minLength int32
	dueCount  int32 // starved items that are still to be taken
	maxLength int32 // at which they stop going first
}

// IsOldestDue is called before each removal, with the queue's length. It reports
// whether the oldest item has waited for timeout. The other starved items then
// follow it at once.
func (g *StarvationGuard) IsOldestDue(queueLength int, now, timeout time.Duration) bool {
	length := int32(min(queueLength, 1<<30))
	if g.dueCount > 0 && length <= g.maxLength {
		g.dueCount--
		return true
	}
	g.dueCount = 0
	if length <= 1 || length < g.minLength || g.since == 0 {
		g.minLength, g.since = length, now
		return false
	}
	if now-g.since < timeout {
		return false
	}
	starvedCount := g.minLength - 1
	g.dueCount, g.maxLength = max(starvedCount-1, 0), length+maxDrainGrowth
	g.minLength, g.since = length, now
	return starvedCount > 0
}
