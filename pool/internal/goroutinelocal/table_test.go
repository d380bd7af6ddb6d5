package goroutinelocal

import (
	"sync"
	"testing"

	"github.com/forkjoin/forkjoin/asm"
)

func TestEachGoroutineSeesItsOwnValue(t *testing.T) {
	const n = (slotCount + 1) << bucketBits // so that buckets overflow
	table := new(Table[int])
	var bound, done sync.WaitGroup
	bound.Add(n)
	for i := range n {
		done.Go(func() {
			g := asm.Goroutine()
			for round := range 3 {
				if table.Get(g) != nil {
					t.Error("a goroutine has a value that it did not bind")
				}
				table.Set(g, &i)
				if round == 0 {
					bound.Done()
					bound.Wait()
				}
				if table.Get(g) != &i {
					t.Error("a goroutine lost its value")
				}
				table.Delete(g)
			}
		})
	}
	done.Wait()
}

func TestSlotsAreReused(t *testing.T) {
	table, value, g := new(Table[int]), 0, uint64(0)
	setAndDelete := func() {
		for range 20 << bucketBits {
			g++
			table.Set(g, &value)
			table.Delete(g)
		}
	}
	if allocs := testing.AllocsPerRun(3, setAndDelete); allocs > 0 {
		t.Errorf("%v allocations with one goroutine bound at a time", allocs)
	}
}
