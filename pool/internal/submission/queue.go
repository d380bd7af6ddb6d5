// Package submission has the queues of tasks that nobody joins, and the capacity
// that bounds those of external callers.
package submission

import "github.com/forkjoin/forkjoin/pool/internal/queue"

// An Entry is an element of a Queue.
type Entry interface {
	// IsStale reports whether running the entry would do nothing. If so, the caller
	// must drop it. The queue's lock is held.
	IsStale() bool
}

// A Queue holds entries in order, and drops those that become stale while they wait.
// The zero value is empty and unbounded.
type Queue[E Entry] struct {
	queue.Queue[E]

	// Capacity is set before first use if the queue is bounded. Whoever removes
	// entries then calls ReleaseCapacity.
	Capacity *Capacity

	// Under the lock.
	reservedCapacity int32 // taken from Capacity, and not yet used
	staleCount       int32 // at least as many as are stale; 0 after a compaction
}

// TryPushLocked adds e at the back, unless the capacity is exhausted. With force it
// exceeds the capacity instead.
func (q *Queue[E]) TryPushLocked(e E, force bool) bool {
	if q.Capacity != nil {
		if q.reservedCapacity == 0 {
			q.reservedCapacity = q.Capacity.reserve(force)
		}
		if q.reservedCapacity == 0 {
			return false
		}
		q.reservedCapacity--
	}
	q.Push(e)
	return true
}

// ReleaseCapacity follows the removal of count entries, with no lock held.
func (q *Queue[E]) ReleaseCapacity(count int) {
	if q.Capacity != nil && count > 0 {
		q.Capacity.release(count)
	}
}

// RemoveStale is called when one of q's entries has become stale. It takes
// amortised constant time, and leaves at most half the entries stale, or none if
// the capacity is exhausted.
func (q *Queue[E]) RemoveStale() {
	if q.Peek() == 0 {
		return
	}
	length := q.Lock()
	q.staleCount++
	q.trimLocked()
	if q.staleCount > 0 && (int(q.staleCount) > q.Count()/2 || q.Capacity != nil && !q.Capacity.IsAvailable()) {
		q.compactLocked()
	}
	removedCount := length - q.Count()
	q.Unlock()
	q.ReleaseCapacity(removedCount)
}

// trimLocked drops the stale entries at both ends, where most are.
func (q *Queue[E]) trimLocked() {
	for q.staleCount > 0 && q.Count() > 0 {
		switch {
		case q.Back().IsStale():
			q.PopBack()
		case q.Front().IsStale():
			q.PopFront()
		default:
			return
		}
		q.staleCount--
	}
}

func (q *Queue[E]) compactLocked() {
	for range q.Count() {
		e := q.PopFront()
		if !e.IsStale() {
			q.Push(e)
		}
	}
	q.staleCount = 0
}

// ReclaimCapacity returns to the Capacity what q has reserved and what its stale
// entries use. It appends q's oldest entries to oldest, up to its capacity.
func (q *Queue[E]) ReclaimCapacity(oldest []E) []E {
	length := q.Lock()
	if q.staleCount > 0 {
		q.compactLocked()
	}
	freedCount := length - q.Count() + int(q.reservedCapacity)
	q.reservedCapacity = 0
	for e := range q.All {
		if len(oldest) == cap(oldest) {
			break
		}
		oldest = append(oldest, e)
	}
	q.Unlock()
	q.ReleaseCapacity(freedCount)
	return oldest
}

// CountUsedCapacity returns how much of the Capacity q holds, used or reserved.
func (q *Queue[E]) CountUsedCapacity() int {
	length := q.Lock()
	defer q.Unlock()
	if q.Capacity == nil {
		return 0
	}
	return length + int(q.reservedCapacity)
}
