package queue

import (
	"math/rand/v2"
	"runtime"
	"testing"
	"weak"
)

func TestAgreesWithASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var q Queue[int]
	var expected []int
	for step := range 200_000 {
		n := q.Lock()
		if n != len(expected) {
			t.Fatalf("step %d: length %d, expected %d", step, n, len(expected))
		}
		pushes := 3 + 4*(step/700%2) // in ten: the length swings across several blocks
		switch last := len(expected) - 1; {
		case last < 0 || random.IntN(10) < pushes:
			q.Push(step)
			expected = append(expected, step)
		case random.IntN(2) == 0:
			if seen, got := q.Front(), q.PopFront(); seen != expected[0] || got != seen {
				t.Fatalf("step %d: the front is %d and %d, expected %d", step, seen, got, expected[0])
			}
			expected = expected[1:]
		default:
			if seen, got := q.Back(), q.PopBack(); seen != expected[last] || got != seen {
				t.Fatalf("step %d: the back is %d and %d, expected %d", step, seen, got, expected[last])
			}
			expected = expected[:last]
		}
		q.Unlock()
	}
}

func TestLockedQueueLooksOccupied(t *testing.T) {
	var q Queue[int]
	if q.Occupied() {
		t.Error("an empty queue is occupied")
	}
	q.Lock()
	if q.Push(1); !q.Occupied() || q.Peek() != 0 {
		t.Errorf("under the lock, Occupied is %v and Peek %d", q.Occupied(), q.Peek())
	}
	q.Unlock()
	if !q.Occupied() || q.Peek() != 1 || q.Len() != 1 {
		t.Errorf("with one item, Occupied is %v, Peek %d and Len %d", q.Occupied(), q.Peek(), q.Len())
	}
}

func TestDrainedQueueKeepsNoItemAndTwoBlocksAtMost(t *testing.T) {
	type item = *[64]byte
	for name, pop := range map[string]func(*Queue[item]) item{"front": (*Queue[item]).PopFront, "back": (*Queue[item]).PopBack} {
		q := new(Queue[item])
		var items []weak.Pointer[[64]byte]
		blocks := make(map[weak.Pointer[block[item]]]bool)
		for range 10 * blockLength {
			q.Push(new([64]byte))
			items, blocks[weak.Make(q.back)] = append(items, weak.Make(q.Back())), true
		}
		for range items {
			pop(q)
		}
		runtime.GC()
		for i, p := range items {
			if p.Value() != nil {
				t.Errorf("%s: item %d is still reachable", name, i)
			}
		}
		for p := range blocks {
			if p.Value() == nil {
				delete(blocks, p)
			}
		}
		if len(blocks) > 2 {
			t.Errorf("%s: %d blocks are still reachable", name, len(blocks))
		}
		runtime.KeepAlive(q)
	}
}

func TestSteadyFlowAllocatesNothing(t *testing.T) {
	var q Queue[int]
	q.Push(0)
	allocs := testing.AllocsPerRun(10, func() {
		for i := range 3 * blockLength {
			q.Push(i)
			q.PopFront()
		}
	})
	if allocs > 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestBulkOperationsKeepTheOrder(t *testing.T) {
	var q Queue[int]
	pushedCount, poppedCount := 0, 0
	for size := range 3 * blockLength {
		items := make([]int, size+1)
		for i := range items {
			items[i] = pushedCount + i
		}
		q.PushAll(items)
		pushedCount += len(items)
		q.PopFrontInto(items[:size])
		for _, item := range items[:size] {
			if item != poppedCount {
				t.Fatalf("item %d, expected %d", item, poppedCount)
			}
			poppedCount++
		}
		if q.Count() != pushedCount-poppedCount {
			t.Fatalf("the length is %d, expected %d", q.Count(), pushedCount-poppedCount)
		}
	}
}
