package pool_test

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/forkjoin/forkjoin/pool"
)

// measureLiveHeap returns the bytes of heap that are reachable.
func measureLiveHeap() int64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

// waitForHeapRelease waits for the heap to come within 1 MiB of before.
func waitForHeapRelease(tb testing.TB, before int64) {
	waitUntil(tb, "the heap to shrink", func() bool { return measureLiveHeap()-before < 1<<20 })
}

// getLargeTaskCount returns three million, or fewer where address space or time is limited.
func getLargeTaskCount() int {
	if testing.Short() || raceEnabled || unsafe.Sizeof(0) < 8 {
		return 100_000
	}
	return 3_000_000
}

func TestDeepRecursion(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		depth, before := scaleCount(100_000), measureLiveHeap()
		var recurseInSecondHalf func(*pool.Worker, int) int
		recurseInSecondHalf = func(w *pool.Worker, n int) int {
			if n == 0 {
				return 0
			}
			_, below := pool.Join(w, recurseInSecondHalf, 0, n-1)
			return below + 1
		}
		runTask(t, p, func(w *pool.Worker) {
			expectEqual(t, "the depth in first halves", joinToDepth(w, depth), depth)
			expectEqual(t, "the depth in second halves", recurseInSecondHalf(w, depth), depth)
		})
		waitForHeapRelease(t, before)
	}, 2)
}

func TestPanicFromDeepRecursion(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		forEachForkMethod(t, func(t *testing.T, split forkMethod) {
			depth := scaleCount(10_000)
			var others atomic.Int64
			var down func(*pool.Worker, int)
			down = func(w *pool.Worker, n int) {
				if n == 0 {
					panicWith(errInjected)
				}
				split.call(w, func(w *pool.Worker) { down(w, n-1) }, func(*pool.Worker) { others.Add(1) })
			}
			expectPanicError(t, p.Run(bg, func(w *pool.Worker) error { down(w, depth); return nil }), errInjected)
			expectEqual(t, "second halves run", others.Load(), int64(depth))
		})
	}, 2)
}

func TestMillionsOfQueuedTasks(t *testing.T) {
	skipInSlowBuild(t)
	p := openPool(t, pool.Config{Parallelism: 1, MaxSpares: -1})
	n, ran := getLargeTaskCount(), 0
	task := func(*pool.Worker) { ran++ }
	for name, queued := range map[string]int{"external": n, "internal": n / 10} {
		ran = 0
		before := measureLiveHeap()
		fill := func(*pool.Worker) {
			for range queued {
				if err := p.Go(task); err != nil {
					t.Error(err)
					return
				}
			}
			if bytesEach := float64(measureLiveHeap()-before) / float64(queued); bytesEach > 32 {
				t.Errorf("%s: %.1f bytes a queued task, expected at most 32", name, bytesEach)
			}
		}
		if name == "internal" {
			runOnWorker(t, p, fill)
		} else {
			release := blockAllWorkers(t, p)
			fill(nil)
			release()
		}
		waitForQuiescence(t, p)
		expectEqual(t, name+": tasks run", ran, queued)
		waitForHeapRelease(t, before)
	}
}

func TestMillionsOfForksBeforeTheFirstJoin(t *testing.T) {
	skipInSlowBuild(t)
	t.Run("alone", func(t *testing.T) { forkAllThenJoin(t, 1, getLargeTaskCount()) })
	t.Run("with a thief", func(t *testing.T) { forkAllThenJoin(t, 2, getLargeTaskCount()/50) })
}

func forkAllThenJoin(t *testing.T, parallelism, n int) {
	p := openPool(t, pool.Config{Parallelism: parallelism})
	before := measureLiveHeap()
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // there is no garbage to find
	expectNoError(t, p.Run(bg, func(w *pool.Worker) error {
		tasks := make([]pool.Task[int], n)
		for name, index := range map[string]func(int) int{
			"oldest first": func(i int) int { return i },
			"newest first": func(i int) int { return n - 1 - i },
		} {
			for i := range tasks {
				tasks[i] = pool.Fork(w, identity, i)
			}
			for i := range tasks {
				if actual := tasks[index(i)].Join(w); actual != index(i) {
					return fmt.Errorf("%s: task %d returned %d", name, index(i), actual)
				}
			}
		}
		return nil
	}))
	waitForHeapRelease(t, before)
}

func TestForkPipelineUsesConstantMemory(t *testing.T) {
	skipInSlowBuild(t)
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for _, windowSize := range []int{1, 2, 100} {
			runTask(t, p, func(w *pool.Worker) {
				before := measureLiveHeap()
				ring := make([]pool.Task[int], windowSize)
				for i := range max(scaleCount(300_000), 30_000) {
					next := pool.Fork(w, identity, i)
					if i >= windowSize && ring[i%windowSize].Join(w) != i-windowSize {
						t.Errorf("task %d has the wrong result", i-windowSize)
						return
					}
					ring[i%windowSize] = next
				}
				if growth := measureLiveHeap() - before; growth > 1<<20 {
					t.Errorf("with %d tasks in flight, the heap grew by %d bytes", windowSize, growth)
				}
			})
		}
	}, 1, 2)
}

// A task that waits for its own submissions must not leave stale entries in a queue.
func TestRepeatedWaitsUseConstantMemory(t *testing.T) {
	skipInSlowBuild(t)
	forEachEntryPoint(t, func(t *testing.T, entry entryPoint) {
		p := openPool(t, pool.Config{Parallelism: 1, MaxSpares: -1})
		for name, e := range getExecutors(p) {
			runOnWorker(t, p, func(*pool.Worker) {
				before := measureLiveHeap()
				for range max(scaleCount(20_000), 5000) {
					if err := entry.call(bg, e, returnNil); err != nil {
						t.Error(err)
						return
					}
				}
				if growth := measureLiveHeap() - before; growth > 256<<10 {
					t.Errorf("%s: the heap grew by %d bytes", name, growth)
				}
			})
		}
	})
}

func TestIdleWorkersAreSmall(t *testing.T) {
	const workers = 8
	before := measureLiveHeap()
	p := openPool(t, pool.Config{Parallelism: workers})
	expectNoError(t, p.Broadcast(bg, func(w *pool.Worker) error {
		joinToDepth(w, 1000)
		forkInts(w, 6)
		for range 1000 {
			expectNoError(t, p.Go(noOp))
		}
		return nil
	}))
	waitForQuiescence(t, p)
	if bytesEach := (measureLiveHeap() - before) / workers; bytesEach > 64<<10 {
		t.Errorf("%d bytes an idle worker, expected at most 64 KiB", bytesEach)
	}
}
