package submission

import (
	"math/rand/v2"
	"testing"
)

type testEntry struct {
	id      int
	isStale bool
}

func (e *testEntry) IsStale() bool { return e.isStale }

func tryPush(q *Queue[*testEntry], e *testEntry) bool {
	q.Lock()
	defer q.Unlock()
	return q.TryPushLocked(e, false)
}

func TestStaleEntriesAreAtMostHalfAndOrderIsKept(t *testing.T) {
	const entryCount = 2000
	var q Queue[*testEntry]
	entries := make([]*testEntry, entryCount)
	for i := range entries {
		entries[i] = &testEntry{id: i}
		tryPush(&q, entries[i])
	}
	for staleCount, i := range rand.New(rand.NewPCG(1, 2)).Perm(entryCount) {
		entries[i].isStale = true
		q.RemoveStale()
		liveCount, lastID, foundCount := entryCount-staleCount-1, -1, 0
		for e := range q.All {
			if e.id <= lastID {
				t.Fatalf("entry %d follows entry %d", e.id, lastID)
			}
			lastID = e.id
			if !e.isStale {
				foundCount++
			}
		}
		if foundCount != liveCount || q.Len() > 2*liveCount+1 {
			t.Fatalf("the queue has %d entries, %d of them live, expected %d live and at most as many stale", q.Len(), foundCount, liveCount)
		}
	}
}

func TestStaleEntryOfAFullQueueFreesItsCapacity(t *testing.T) {
	const limit = 10
	var capacity Capacity
	releasedCount := 0
	capacity.Init(limit, func(count int) { releasedCount += count })
	q := Queue[*testEntry]{Capacity: &capacity}
	var entries [limit]testEntry
	for i := range entries {
		if !tryPush(&q, &entries[i]) {
			t.Fatalf("entry %d was rejected, with a limit of %d", i, limit)
		}
	}
	if tryPush(&q, new(testEntry)) {
		t.Fatal("an entry beyond the limit was accepted")
	}
	entries[limit/2].isStale = true
	q.RemoveStale()
	if releasedCount != 1 || !tryPush(&q, new(testEntry)) {
		t.Errorf("%d units were released, expected 1 and a successful push", releasedCount)
	}
}

func TestReservedCapacityIsReclaimed(t *testing.T) {
	const limit = 1 << 20
	var capacity Capacity
	capacity.Init(limit, func(int) {})
	q := Queue[*testEntry]{Capacity: &capacity}
	tryPush(&q, new(testEntry))
	if used := q.CountUsedCapacity(); used != MaxBatchSize {
		t.Errorf("the queue holds %d units, expected a batch of %d", used, MaxBatchSize)
	}
	oldest := q.ReclaimCapacity(make([]*testEntry, 0, 4))
	if len(oldest) != 1 || capacity.FreeCount() != limit-1 {
		t.Errorf("%d entries and %d free units, expected 1 and %d", len(oldest), capacity.FreeCount(), limit-1)
	}
}
