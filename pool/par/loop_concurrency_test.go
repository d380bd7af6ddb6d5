package par_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/par"
)

// A concurrencyMeter records the most calls that were in progress at once.
type concurrencyMeter struct{ current, peak atomic.Int64 }

func (m *concurrencyMeter) measureCall(call func()) {
	current := m.current.Add(1)
	defer m.current.Add(-1)
	for peak := m.peak.Load(); current > peak && !m.peak.CompareAndSwap(peak, current); {
		peak = m.peak.Load()
	}
	call()
}

// newBlockingBarrier returns a function whose first n calls wait on a lock until all have been made.
func newBlockingBarrier(n int) func() {
	var arrivals sync.WaitGroup
	var callCount atomic.Int64
	arrivals.Add(n)
	return func() {
		if callCount.Add(1) <= int64(n) {
			arrivals.Done()
		}
		arrivals.Wait()
	}
}

// limitBlockedCount returns how many calls a test should block without declaring it.
// Where only a stack dump shows a goroutine's status, each takes milliseconds to detect.
func limitBlockedCount(n int) int {
	if goruntime.ReadStatus(goruntime.CurrentGoroutine(asm.Goroutine())) == goruntime.Unknown {
		return min(n, 12)
	}
	return n
}

func sleepBriefly() { time.Sleep(3 * time.Millisecond) }

func getCurrentParallelism() int64 {
	if w := pool.Current(); w != nil {
		return int64(w.Pool().Parallelism())
	}
	return int64(pool.Common().Parallelism())
}

// engineLoops are those that differ in how they use the loop engine.
var engineLoops = []string{"For", "Range", "Reduce", "ForErr", "Fold", "FoldErr", "AppendRange", "IndexFunc"}

func TestSleepingCallsDoNotRaiseTheConcurrency(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		parallelism := getCurrentParallelism()
		for _, name := range []string{"For", "Range"} {
			var meter concurrencyMeter
			allLoops[name](6*int(parallelism), func(int) { meter.measureCall(sleepBriefly) })
			if peak := meter.peak.Load(); peak > parallelism {
				t.Errorf("%s ran %d calls at once, expected at most %d", name, peak, parallelism)
			}
		}
	})
}

func TestWaitingForASleepingInnerLoopDoesNotRaiseTheConcurrency(t *testing.T) {
	runInPool(t, pool.Config{Parallelism: 2}, func() {
		var meter concurrencyMeter
		par.For(4, func(int) {
			meter.measureCall(func() {
				caller := pool.Current()
				var hasHelper atomic.Bool
				par.For(2, func(int) {
					if pool.Current() != caller {
						hasHelper.Store(true)
						time.Sleep(15 * time.Millisecond)
					}
					for !hasHelper.Load() {
						time.Sleep(100 * time.Microsecond)
					}
				})
			})
		})
		if peak := meter.peak.Load(); peak > 2 {
			t.Errorf("%d outer calls ran at once, expected at most 2", peak)
		}
	})
}

func TestConcurrencyIsReachedAndNotExceeded(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		for _, name := range engineLoops {
			for _, concurrency := range []int{1, 3, limitBlockedCount(20)} {
				var meter concurrencyMeter
				awaitBarrier := newBlockingBarrier(concurrency)
				allLoops[name](60, func(i int) {
					meter.measureCall(func() {
						if i%2 == 0 {
							pool.Current().Block(awaitBarrier)
						} else {
							awaitBarrier()
						}
					})
				}, par.Concurrency(concurrency))
				if peak := meter.peak.Load(); peak != int64(concurrency) {
					t.Errorf("%s ran %d calls at once, expected %d", name, peak, concurrency)
				}
			}
		}
	})
}

func TestConcurrencyBoundsAStalledLoop(t *testing.T) {
	var meter concurrencyMeter
	release := make(chan struct{})
	time.AfterFunc(30*time.Millisecond, func() { close(release) })
	par.For(100, func(int) { meter.measureCall(func() { <-release }) }, par.Concurrency(3))
	if peak := meter.peak.Load(); peak > 3 {
		t.Errorf("%d calls ran at once, expected at most 3", peak)
	}
}

func TestCallsThatWaitForEachOtherComplete(t *testing.T) {
	runOnPools(t, func(*testing.T) {
		const n = 12
		// The loop's estimate is short in the second round.
		for _, warmUpCount := range []int{0, 400} {
			awaitBarrier := func() {}
			body := func(int) { awaitBarrier() }
			for range warmUpCount {
				par.For(n, body)
			}
			awaitBarrier = newBlockingBarrier(n)
			par.For(n, body)
		}
	})
}

func TestThousandsOfCallsThatWaitForEachOtherComplete(t *testing.T) {
	n := limitBlockedCount(2000)
	awaitBarrier := newBlockingBarrier(n)
	par.For(n, func(int) { awaitBarrier() })
}

// Only one call of each inner loop waits, so many outer calls are in a join.
func TestCallsOfNestedLoopsThatWaitForEachOtherComplete(t *testing.T) {
	runOnPools(t, func(*testing.T) {
		const n = 12
		for waiterIndex := range 2 {
			awaitBarrier := newBlockingBarrier(n)
			par.For(n, func(int) {
				awaitPair := newBlockingBarrier(2)
				par.For(2, func(i int) {
					awaitPair()
					if i == waiterIndex {
						awaitBarrier()
					}
				})
			})
		}
	})
}

// The waits are sleeps, which raise no limit unless they are declared.
func TestDeclaredBlockingRaisesTheConcurrency(t *testing.T) {
	const n = 12
	for name, declare := range map[string]func(wait func()){
		"Block":        func(wait func()) { pool.Current().Block(wait) },
		"nested Block": func(wait func()) { pool.Current().Block(func() { pool.Current().Block(wait) }) },
		"Future.Wait": func(wait func()) {
			future, complete := pool.NewPromise[int]()
			go func() { wait(); complete(0, nil) }()
			_, _ = future.Wait(context.Background())
		},
		"inner loop": func(wait func()) { par.For(1, func(int) { pool.Current().Block(wait) }, par.Concurrency(1)) },
	} {
		t.Run(name, func(t *testing.T) {
			runOnPools(t, func(t *testing.T) {
				var arrivalCount atomic.Int64
				deadline := time.Now().Add(20 * time.Second)
				par.For(n, func(int) {
					arrivalCount.Add(1)
					declare(func() {
						for arrivalCount.Load() < n && time.Now().Before(deadline) {
							time.Sleep(100 * time.Microsecond)
						}
					})
				})
				if time.Now().After(deadline) {
					t.Errorf("fewer than %d calls ran at once", n)
				}
			})
		})
	}
}

func TestConcurrencyFallsAfterTheBlockingEnds(t *testing.T) {
	runInPool(t, pool.Config{Parallelism: 2}, func() {
		const blockedCount = 10
		var callCount, unblockedCount atomic.Int64
		var meter concurrencyMeter
		awaitBarrier := newBlockingBarrier(blockedCount)
		var lateCallCount atomic.Int64
		par.For(60, func(int) {
			switch {
			case callCount.Add(1) <= blockedCount:
				pool.Current().Block(awaitBarrier)
				unblockedCount.Add(1)
			// Each participant may have claimed a call before the last one was unblocked.
			case unblockedCount.Load() == blockedCount && lateCallCount.Add(1) > blockedCount+2:
				meter.measureCall(func() { time.Sleep(time.Millisecond) })
			default:
				time.Sleep(time.Millisecond)
			}
		})
		if peak := meter.peak.Load(); peak > 3 {
			t.Errorf("%d calls ran at once after the blocking had ended, expected about 2", peak)
		}
	})
}
