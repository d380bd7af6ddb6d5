package pool_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// expectConstantHeap calls step stepCount times, and fails if the live heap grows by over 1 MiB.
func expectConstantHeap(tb testing.TB, stepCount int, step func(i int)) {
	tb.Helper()
	before := measureLiveHeap()
	for i := range stepCount {
		step(i)
	}
	if growth := measureLiveHeap() - before; growth > 1<<20 {
		tb.Errorf("the live heap grew by %d bytes in %d steps, expected at most 1 MiB", growth, stepCount)
	}
}

// openSerialPool returns a pool of one worker and no spares, in which nothing
// drains the queues of a running task.
func openSerialPool(tb testing.TB) *pool.Pool {
	return openPool(tb, pool.Config{Parallelism: 1, MaxSpares: -1})
}

func TestForkWindowWithPairsUsesConstantMemory(t *testing.T) {
	skipInSlowBuild(t)
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		runTask(t, p, func(w *pool.Worker) {
			var window [16]pool.Task[int]
			expectConstantHeap(t, 30_000, func(i int) {
				if i >= len(window) && window[i%len(window)].Join(w) != i-len(window) {
					t.Errorf("fork %d returned the wrong result", i-len(window))
				}
				window[i%len(window)] = pool.Fork(w, identity, i)
				first, second := pool.Fork(w, identity, 1), pool.Fork(w, identity, 2)
				first.Join(w)
				second.Join(w)
			})
		})
	}, 1, 2)
}

func TestFinishedFuturesBetweenQueuedOnesAreReleased(t *testing.T) {
	skipInSlowBuild(t)
	p := openSerialPool(t)
	loadPage := func(*pool.Worker) ([]byte, error) { return make([]byte, 1024), nil }
	for name, e := range getExecutors(p) {
		t.Run(name, func(t *testing.T) {
			runOnWorker(t, p, func(*pool.Worker) {
				oldest, current := pool.Submit(bg, e, loadPage), pool.Submit(bg, e, loadPage)
				expectConstantHeap(t, 10_000, func(int) {
					next := pool.Submit(bg, e, loadPage)
					expectNoError(t, waitForError(bg, current))
					current = next
				})
				expectNoError(t, errors.Join(waitForError(bg, current), waitForError(bg, oldest)))
			})
		})
	}
}

// The waiter takes the only permit back after each task, so no worker has time to drain the other partition's queue.
func TestFuturesAwaitedOnAnotherPartitionAreReleased(t *testing.T) {
	partitions := openPool(t, pool.Config{Parallelism: 1, Topology: makeTwoNodeTopology(t)}).Partitions()
	loadPage := func(*pool.Worker) ([]byte, error) { return make([]byte, 16<<10), nil }
	runOnWorker(t, partitions[0], func(*pool.Worker) {
		expectConstantHeap(t, 600, func(int) { expectNoError(t, waitForError(bg, pool.Submit(bg, partitions[1], loadPage))) })
	})
}

func TestCanceledFuturesInASaturatedPoolAreReleased(t *testing.T) {
	p := openSerialPool(t)
	blockAllWorkers(t, p)
	expectNoError(t, p.Go(noOp))
	current := pool.Submit(bg, p, makeForbiddenTask(t))
	expectConstantHeap(t, 30_000, func(int) {
		next := pool.Submit(bg, p, makeForbiddenTask(t))
		current.Cancel()
		current = next
	})
	current.Cancel()
}

func TestCanceledTimersAreReleased(t *testing.T) {
	p := openSerialPool(t)
	ctx, cancel := context.WithCancel(bg)
	defer cancel()
	expectConstantHeap(t, 10_000, func(int) { pool.Schedule(ctx, p, time.Hour, makeForbiddenTask(t)).Cancel() })
}

func TestNestedSequencesLeaveNoQueuedTasks(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 2, MaxSpares: -1})
	row := make([]int, 20)
	var stop atomic.Bool
	runOnWorker(t, p, func(w *pool.Worker) {
		forkMethods[0].callWithSteal(t, w, func(*pool.Worker) {
			defer stop.Store(true)
			expectConstantHeap(t, 5000, func(int) { par.ForSeq(slices.Values(row), func(int) {}) })
		}, func(*pool.Worker) {
			waitUntil(t, "the sequences", stop.Load) // keeps the other worker from draining the queues
		})
	})
}

func TestJoinedForkArgumentsAreReleasedWhileTheTaskRuns(t *testing.T) {
	forkAndJoin := func(w *pool.Worker, count int) []weak.Pointer[largeValue] {
		references, tasks := make([]weak.Pointer[largeValue], count), make([]pool.Task[*largeValue], count)
		for i := range tasks {
			argument := new(largeValue)
			references[i], tasks[i] = weak.Make(argument), pool.Fork(w, returnArgument, argument)
		}
		for _, task := range tasks {
			task.Join(w)
		}
		return references
	}
	countReachable := func(references []weak.Pointer[largeValue]) (count int) {
		runtime.GC()
		for _, reference := range references {
			if reference.Value() != nil {
				count++
			}
		}
		return count
	}
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		runTask(t, p, func(w *pool.Worker) {
			references := forkAndJoin(w, 5000)
			waitUntil(t, "most arguments to be collected", func() bool { return countReachable(references) <= 64 })
			waitUntil(t, "all arguments to be collected", func() bool { fib(w, 15); return countReachable(references) == 0 })
		})
	}, 1, 2)
}
