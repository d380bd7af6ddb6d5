package sched

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
)

// A lost worker in a scan would be a lost wake-up.
func TestScanSeesAWorkerThatStaysListed(t *testing.T) {
	var n Node
	n.active.init()
	n.inactive.init()
	add := func(w *Worker) { w.activeIndex = n.active.add(w) }
	for range 200 {
		others := make([]*Worker, 40)
		for i := range others {
			others[i] = new(Worker)
			add(others[i])
		}
		target := new(Worker)
		add(target)
		var isDone atomic.Bool
		var scanner sync.WaitGroup
		scanner.Go(func() {
			for isLast := false; !isLast; {
				isLast = isDone.Load()
				isFound := false
				for w := range n.VisibleWorkers {
					isFound = isFound || w == target
				}
				if !isFound {
					t.Error("a scan missed a worker that was in the list throughout")
					return
				}
			}
		})
		remove := func(w *Worker) { n.active.remove(w.activeIndex).activeIndex = w.activeIndex }
		for _, i := range rand.Perm(len(others)) {
			remove(others[i])
		}
		isDone.Store(true)
		scanner.Wait()
		remove(target)
	}
	if length := len(n.ActiveWorkers()); length != 0 {
		t.Errorf("the list has %d workers, expected 0", length)
	}
}

func TestPermitCountsDoNotOverlap(t *testing.T) {
	const permitCount, limitedCount, blockedCount = 1<<15 - 1, maxLimitedCount, 1<<blockedBits - 1
	state := permitCount*onePermit + limitedCount*oneLimited + blockedCount*oneBlocked | workPending | hasWaiters | quiescent
	if state.permitCount() != permitCount || state.limitedCount() != limitedCount || state.blockedCount() != blockedCount {
		t.Errorf("the counts are %d, %d and %d, expected %d, %d and %d",
			state.permitCount(), state.limitedCount(), state.blockedCount(), permitCount, limitedCount, blockedCount)
	}
	if !(workPending | hasWaiters | quiescent).isIdle() || oneBlocked.isIdle() || onePermit.isIdle() {
		t.Error("isIdle must depend on the counts alone")
	}
}
