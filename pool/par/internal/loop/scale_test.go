package loop

import (
	"math/bits"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
)

// Every participant waits in its first index until all have one. Then they finish
// the loop together, and steal from each other as the machine's scheduler decides.
func TestProbesAtTheEndOfALoopAreLinearithmic(t *testing.T) {
	for _, workerCount := range []int{128, 256} {
		runInPool(t, pool.Config{Parallelism: workerCount}, func(*pool.Worker) {
			var barrier sync.WaitGroup
			var arrivalCount atomic.Int64
			barrier.Add(workerCount)
			l := newLoop(0)
			err := l.Run(&Spec{N: 4 * workerCount, Grain: 1, Preemptible: true, Concurrency: workerCount}, indexBody(func(int) {
				if arrivalCount.Add(1) <= int64(workerCount) {
					barrier.Done()
					barrier.Wait()
				}
			}))
			probeCount := 0
			for _, r := range l.ranges.allocated {
				probeCount += int(r.owner.probeCount)
			}
			// At most 3 indices of each range can be stolen, and a search reads two
			// ranges on each level. One scan of all ranges by each worker is far more.
			maxCount := 8 * workerCount * bits.Len(uint(workerCount))
			t.Logf("%d participants: %d probes", workerCount, probeCount)
			if err != nil || probeCount == 0 || probeCount > maxCount {
				t.Errorf("%d participants: %d probes and error %v, expected 1 to %d probes", workerCount, probeCount, err, maxCount)
			}
		})
	}
}

func TestSearchFindsTheOnlyMarkedRange(t *testing.T) {
	const initialCount, totalCount = 100, 1000
	var s rangeSet
	s.addGroup(0, s.allocateRanges(initialCount), 0)
	s.linkGroups()
	var ranges []*WorkerRange
	for i := range totalCount {
		ranges = append(ranges, s.acquireRange(i, 0))
	}
	for _, r := range ranges {
		r.markCount.increment()
		r.fillLocked(0, 1)
		victim, probeCount := s.findVictim(ranges[0], 1)
		if maxCount := 4 * bits.Len(totalCount); victim != r || probeCount > maxCount {
			t.Fatalf("found %p in %d probes, expected %p in at most %d", victim, probeCount, r, maxCount)
		}
		r.unmarkIfStartedLocked(0)
		if s.hasMarkedRange() {
			t.Fatal("the tree counts a mark after the last was removed")
		}
	}
}

// Each goroutine moves a mark between ranges as a thief does, so one always exists.
func TestTreeNeverLooksEmptyWhileAMarkMoves(t *testing.T) {
	var s rangeSet
	for node := range 2 {
		s.addGroup(node, s.allocateRanges(7), 0)
	}
	s.linkGroups()
	var movers sync.WaitGroup
	for range 4 {
		movers.Go(func() {
			current := s.allocated[0]
			current.markCount.increment()
			for step := range 5000 {
				next := s.allocated[rand.IntN(len(s.allocated))]
				next.markCount.increment()
				current.markCount.decrement()
				current = next
				if !s.hasMarkedRange() {
					t.Error("the root is zero while a range is marked")
					break
				}
				if step%100 == 0 {
					runtime.Gosched()
				}
			}
			current.markCount.decrement()
		})
	}
	movers.Wait()
	if s.hasMarkedRange() {
		t.Error("the root is nonzero after every mark was removed")
	}
}

func TestNestedLoopRequestsOnlyItsShare(t *testing.T) {
	const workerCount = 128
	runInPool(t, pool.Config{Parallelism: workerCount}, func(*pool.Worker) {
		for _, outerCount := range []int{1, 8, workerCount} {
			expected := max(2, workerCount/outerCount)
			outerSpec := Spec{N: outerCount, Grain: 1, Preemptible: true, Concurrency: workerCount}
			var barrier sync.WaitGroup // so that the outer loop's counts are final
			barrier.Add(outerCount)
			outer := newLoop(0)
			outer.watchdog.isArmed.Store(true) // it never fires, and so requests no more helpers
			err := outer.Run(&outerSpec, indexBody(func(int) {
				barrier.Done()
				barrier.Wait()
				inner := newLoop(0)
				_ = inner.Run(&Spec{N: 1000, Grain: 1}, chunkBody(func(_, _ int) {}))
				if initialCount := len(inner.ranges.groups[0].initial) + 1; initialCount != expected {
					t.Errorf("a loop in one of %d calls started with %d workers, expected %d", outerCount, initialCount, expected)
				}
			}))
			if err != nil {
				t.Error(err)
			}
		}
	})
}

// The watchdog is disabled, so only the time of the first chunk can bring the helper.
func TestWrongEstimateDelaysHelpersByOneChunk(t *testing.T) {
	const n = 640
	runInPool(t, pool.Config{Parallelism: 2}, func(caller *pool.Worker) {
		for _, spec := range []Spec{{}, {Preemptible: true}, {Preemptible: true, InOrder: true}} {
			spec.N, spec.Grain = n, 1
			l := newLoop(0)
			l.watchdog.isArmed.Store(true)
			l.costs.getCallSite(0).cost = 0.1
			var hasHelper atomic.Bool
			visit := func(i int) {
				switch {
				case pool.Current() != caller:
					hasHelper.Store(true)
				case i <= n/16:
					simulateWork(10_000)
				default:
					waitUntil(t, "a helper has arrived", hasHelper.Load)
				}
			}
			if err := l.Run(&spec, makeBody(&spec, visit)); err != nil {
				t.Errorf("%+v: %v", spec, err)
			}
		}
	})
}
