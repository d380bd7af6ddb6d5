package par_test

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// indexLoops are the loops that hand out single indices, each as a For.
var indexLoops = map[string]func(n int, body func(i int)){
	"For": func(n int, body func(int)) { par.For(n, body) },
	"ForErr": func(n int, body func(int)) {
		if err := par.ForErr(context.Background(), n, func(_ context.Context, i int) error { body(i); return nil }); err != nil {
			panic(err)
		}
	},
	"Map": func(n int, body func(int)) {
		par.Map(slices.Collect(generateIndices(n)), func(i int) int { body(i); return i })
	},
	"Filter": func(n int, body func(int)) {
		par.Filter(slices.Collect(generateIndices(n)), func(i int) bool { body(i); return true })
	},
	"IndexFunc": func(n int, body func(int)) {
		par.IndexFunc(slices.Collect(generateIndices(n)), func(i int) bool { body(i); return false })
	},
}

// newSpinBarrier returns a function that waits until it has been called n times.
func newSpinBarrier(t *testing.T, n int) func() {
	var arrivalCount atomic.Int64
	return func() {
		arrivalCount.Add(1)
		for deadline := time.Now().Add(20 * time.Second); arrivalCount.Load() < int64(n); runtime.Gosched() {
			if time.Now().After(deadline) {
				t.Errorf("only %d of %d calls ran at the same time", arrivalCount.Load(), n)
				return
			}
		}
	}
}

// Neighbors that wait for each other finish only if each gets a worker of its own.
func TestNeighborsMoveToFreeWorkers(t *testing.T) {
	for name, loop := range indexLoops {
		for _, workers := range []int{2, 4} {
			t.Run(fmt.Sprint(name, "/", workers), func(t *testing.T) {
				runInPool(t, pool.Config{Parallelism: workers, MaxSpares: -1}, func() {
					for _, c := range []struct{ n, first int }{{workers, 0}, {100, 0}, {10_000, 3000}, {10_000, 10_000 - workers}} {
						// Half of the time, the loop has a history of being cheap.
						for _, warmUpCount := range []int{0, min(300, 20_000/c.n)} {
							awaitBarrier := func() {}
							body := func(i int) {
								if i >= c.first && i < c.first+workers {
									awaitBarrier()
								}
							}
							for range warmUpCount {
								loop(c.n, body)
							}
							awaitBarrier = newSpinBarrier(t, workers)
							loop(c.n, body)
						}
					}
				})
			})
		}
	}
}

func TestNeighborsMoveWithoutMembarrier(t *testing.T) {
	if numatest.Refuse(t, syscall.EPERM, "membarrier") {
		TestNeighborsMoveToFreeWorkers(t)
	}
}

func TestTwoChunksRunTogether(t *testing.T) {
	runInPool(t, pool.Config{Parallelism: 2, MaxSpares: -1}, func() {
		for round := range 900 {
			awaitBarrier := func() {}
			if round%300 == 299 {
				awaitBarrier = newSpinBarrier(t, 2)
			}
			par.Range(2, func(_, _ int) { awaitBarrier() })
		}
		awaitBarrier := newSpinBarrier(t, 2)
		par.Reduce(2, func(_, _ int) int { awaitBarrier(); return 0 }, func(_, _ int) int { return 0 })
	})
}

func TestBlockedBodiesGetSpares(t *testing.T) {
	const n = 12
	runOnPools(t, func(*testing.T) {
		var all sync.WaitGroup
		all.Add(n)
		par.For(n, func(int) {
			all.Done()
			pool.Current().Block(all.Wait)
		})
	})
}

func TestLoopsKeepToTheParallelism(t *testing.T) {
	runInPool(t, pool.Config{Parallelism: 3, MaxSpares: -1}, func() {
		var running atomic.Int32
		par.For(20, func(int) {
			par.For(200, func(i int) {
				if n := running.Add(1); n > 3 {
					t.Errorf("%d bodies at once on 3 workers", n)
				}
				consumeTime(i)
				running.Add(-1)
			})
		})
	})
}

func TestInnerLoopsUnderALock(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		var mu sync.Mutex
		total := 0
		par.For(200, func(int) {
			mu.Lock()
			defer mu.Unlock()
			total += len(par.Filter(makeRandomValues(300), func(x uint64) bool { return simulateWork(x) != 0 }))
		})
		if total != 200*300 {
			t.Errorf("total = %d, expected %d", total, 200*300)
		}
	})
}

func TestLoopsNest(t *testing.T) {
	var leaves func(depth int) int
	leaves = func(depth int) int {
		if depth == 0 {
			return 1
		}
		return par.Reduce(3, func(lo, hi int) int {
			var sum atomic.Int64
			par.ForSeq(generateIndices(hi-lo), func(int) { par.For(2, func(int) { sum.Add(int64(leaves(depth - 1))) }) })
			return int(sum.Load())
		}, func(a, b int) int { return a + b })
	}
	runOnPools(t, func(t *testing.T) {
		if got := leaves(4); got != 6*6*6*6 {
			t.Errorf("%d leaves, expected %d", got, 6*6*6*6)
		}
	})

	var descend func(depth int) int
	descend = func(depth int) (deepest int) {
		if depth == 1000 {
			return depth
		}
		par.For(2, func(i int) {
			if i == depth%2 {
				deepest = descend(depth + 1)
			}
		})
		return deepest
	}
	runInPool(t, pool.Config{Parallelism: 1, MaxSpares: -1}, func() {
		if got := descend(0); got != 1000 {
			t.Errorf("reached depth %d, expected 1000", got)
		}
	})
}

func TestManyCallersAtOnce(t *testing.T) {
	var callers sync.WaitGroup
	for n := range 200 {
		callers.Go(func() {
			xs := makeRandomValues(10 * n)
			if !slices.Equal(par.Map(xs, simulateWork), computeExpectedValues(xs)) {
				t.Errorf("Map of %d elements is wrong", len(xs))
			}
		})
	}
	callers.Wait()
}

func TestLongLoopYieldsToSubmissions(t *testing.T) {
	runInPool(t, pool.Config{Parallelism: 1}, func() {
		var served atomic.Bool
		go pool.Current().Pool().Go(func(*pool.Worker) { served.Store(true) }) //nolint:errcheck // the pool is open
		par.IndexFunc(make([]struct{}, math.MaxInt), func(struct{}) bool { return served.Load() })
	})
}

func TestBodiesInheritTheTask(t *testing.T) {
	type key struct{}
	p, err := pool.New(pool.Config{Parallelism: 2})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, 1))
	err = p.Run(ctx, func(*pool.Worker) error {
		cancel() // which skips nothing
		for round := range 400 {
			var seen atomic.Int32
			awaitBarrier := func() {}
			if round%399 == 0 { // by invitation at first, and at last by the watchdog
				awaitBarrier = newSpinBarrier(t, 2)
			}
			par.For(2, func(int) {
				if awaitBarrier(); pool.Current().Pool() == p && pool.Current().Context().Value(key{}) == 1 {
					seen.Add(1)
				}
			})
			if seen.Load() != 2 {
				return fmt.Errorf("round %d: %d of 2 bodies had the caller's pool and context", round, seen.Load())
			}
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestForSeqStaysOnTheCallerAndNearItsBodies(t *testing.T) {
	check := func(t *testing.T) {
		const n = 60_000
		limit := int64(4096*pool.Common().Parallelism() + 1)
		if w := pool.Current(); w != nil {
			limit = int64(4096*w.Pool().Parallelism() + 1)
		}
		var done atomic.Int64
		caller := asm.GoroutineID()
		par.ForSeq(func(yield func(int64) bool) {
			for i := range int64(n) {
				if ahead := i - done.Load(); ahead > limit || i%5000 == 0 && asm.GoroutineID() != caller {
					t.Errorf("element %d: on another goroutine, or %d ahead", i, ahead)
					return
				}
				yield(i)
			}
		}, func(i int64) { consumeTime(int(i)); done.Add(1) })
		if done.Load() != n {
			t.Errorf("%d elements done, expected %d", done.Load(), n)
		}
	}
	runOnPools(t, check)
	runInPool(t, pool.Config{Parallelism: 1, MaxSpares: -1}, func() { check(t) })
}

func TestForSeqDoesNotHoldElementsBack(t *testing.T) {
	runOnPools(t, func(*testing.T) {
		echo := make(chan int, 1)
		par.ForSeq(func(yield func(int) bool) {
			for i := 0; i < 5 && yield(i); {
				i = <-echo + 1
			}
		}, func(i int) { echo <- i })
	})
}

func TestForSeqOfSlowBodiesWithoutSpares(t *testing.T) {
	runInPool(t, pool.Config{Parallelism: 1, MaxSpares: -1}, func() {
		done := 0
		par.ForSeq(generateIndices(200), func(int) {
			for i := range 1000 {
				consumeTime(i)
			}
			done++
		})
		if done != 200 {
			t.Errorf("%d elements done, expected 200", done)
		}
	})
}

func TestProgress(t *testing.T) {
	var calls []int // unguarded, for the race detector to check
	var midway atomic.Bool
	const n = 1_000_000
	par.For(n, func(int) {
		if !midway.Load() {
			time.Sleep(time.Millisecond)
		}
	}, par.Progress(func(done, total int) {
		if calls = append(calls, done); total != n {
			t.Errorf("total = %d, expected %d", total, n)
		}
		midway.Store(true)
	}))
	if !slices.IsSorted(calls) || calls[0] == 0 || calls[0] == n || slices.Index(calls, n) != len(calls)-1 {
		t.Errorf("reports %v, expected them to rise to %d", calls, n)
	}

	for name, loop := range allLoops {
		for _, n := range []int{0, 1, 5000} {
			last := [2]int{-1, -1}
			loop(n, func(int) {}, par.Progress(func(done, total int) { last = [2]int{done, total} }))
			if name != "ForSeq" && last != [2]int{n, n} {
				t.Errorf("%s of %d: last report %v", name, n, last)
			}
		}
	}
}
