package queue

import (
	"testing"
	"time"
)

const testTimeout = 100 * time.Nanosecond

func TestDrainingQueueIsNeverStarved(t *testing.T) {
	var guard StarvationGuard
	for length := 1000; length > 0; length-- {
		if guard.IsOldestDue(length, time.Duration(1001-length)*testTimeout, testTimeout) {
			t.Fatalf("the oldest item is due at length %d, expected strict LIFO order", length)
		}
	}
}

// countDueItems simulates a queue whose newest item requeues itself until the
// timeout, and whose older items each add childCount items.
func countDueItems(length, childCount int) (dueCount int) {
	var guard StarvationGuard
	for now := time.Duration(1); now <= testTimeout; now++ {
		if guard.IsOldestDue(length, now, testTimeout) {
			return -1
		}
	}
	for ; guard.IsOldestDue(length, testTimeout+1, testTimeout); length += childCount - 1 {
		dueCount++
	}
	return dueCount
}

func TestStarvedItemsDrainAtOnce(t *testing.T) {
	if dueCount := countDueItems(301, 0); dueCount != 300 {
		t.Errorf("%d items were due after the timeout, expected all 300 older ones", dueCount)
	}
}

func TestStarvedItemsThatMultiplyStopGoingFirst(t *testing.T) {
	if dueCount := countDueItems(1000, 2); dueCount != maxDrainGrowth+1 {
		t.Errorf("%d items were due, expected %d", dueCount, maxDrainGrowth+1)
	}
}
