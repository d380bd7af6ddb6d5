package coroutinetest

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// openPool returns a pool that is closed when the test ends.
func openPool(t *testing.T, c pool.Config) *pool.Pool {
	t.Helper()
	p, err := pool.New(c)
	checkError(t, err)
	t.Cleanup(func() { checkError(t, p.Close()) })
	return p
}

func checkError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// waitForGroup fails the test binary if g does not finish within 30 seconds.
func waitForGroup(t *testing.T, g *pool.Group) {
	t.Helper()
	timer := time.AfterFunc(30*time.Second, func() { debug.SetTraceback("all"); panic(t.Name() + ": the group did not finish") })
	defer timer.Stop()
	checkError(t, g.Wait())
}

func yieldIntegers(yield func(int) bool) {
	for i := 0; yield(i); i++ {
	}
}

// runInCoroutine calls fn in the producer of an iter.Pull iterator.
func runInCoroutine(fn func()) {
	next, stop := iter.Pull(func(func(int) bool) { fn() })
	defer stop()
	next()
}

// forEachDefaultPool runs test on pools whose settings do not ask for locked threads.
func forEachDefaultPool(t *testing.T, test func(*testing.T, *pool.Pool)) {
	t.Run("Common", func(t *testing.T) { test(t, pool.Common()) })
	t.Run("zero Config", func(t *testing.T) { test(t, openPool(t, pool.Config{})) })
	t.Run("two nodes", func(t *testing.T) { test(t, openPool(t, pool.Config{Topology: makeTwoNodeTopology(t)})) })
}

func makeTwoNodeTopology(t *testing.T) *numa.Topology {
	allowed, err := affinity.Allowed()
	checkError(t, err)
	if allowed.Len() < 2 || runtime.GOOS != "linux" {
		t.Skip("needs Linux and two CPUs")
	}
	first := affinity.Of(slices.Min(slices.Collect(allowed.All())))
	return &numa.Topology{Nodes: []numa.Node{{ID: 0, CPUs: first}, {ID: 1, CPUs: allowed.Difference(first)}}}
}

// The runtime's fatal error needs only one locked thread among the callers of next.
func TestIteratorMovesBetweenTasksAndGoroutines(t *testing.T) {
	forEachDefaultPool(t, func(t *testing.T, p *pool.Pool) {
		ctx := t.Context()
		for _, partition := range p.Partitions() { // these tasks may lock a thread, but only while they run
			checkError(t, partition.Run(ctx, func(*pool.Worker) error { return nil }))
		}
		var mu sync.Mutex
		next, stop := iter.Pull(yieldIntegers)
		defer stop()
		callCount := 0
		advance := func(*pool.Worker) error {
			mu.Lock()
			defer mu.Unlock()
			if value, _ := next(); value != callCount {
				return fmt.Errorf("the iterator yielded %d, expected %d", value, callCount)
			}
			callCount++
			return nil
		}
		checkError(t, advance(nil))
		checkError(t, p.Broadcast(ctx, advance))
		checkError(t, p.Run(ctx, func(*pool.Worker) error {
			return par.ForErr(ctx, 1000, func(context.Context, int) error { return advance(nil) })
		}))
		g, _ := pool.NewGroup(ctx, p)
		for range 100 {
			g.Go(advance)
		}
		waitForGroup(t, g)

		nextFromTask, err := pool.Submit(ctx, p, func(*pool.Worker) (func() (int, bool), error) {
			next, stop := iter.Pull(yieldIntegers)
			t.Cleanup(stop)
			return next, nil
		}).Wait(ctx)
		checkError(t, err)
		if value, ok := nextFromTask(); value != 0 || !ok {
			t.Errorf("an iterator from a task yielded %d, %t, expected 0, true", value, ok)
		}
	})
}

func TestStatsReportOmittedPinning(t *testing.T) {
	stats := openPool(t, pool.Config{Topology: makeTwoNodeTopology(t)}).Stats()
	if !strings.Contains(strings.ToLower(strings.Join(stats.Missing, "\n")), "pin") {
		t.Errorf("Stats.Missing is %q, expected an entry about pinning", stats.Missing)
	}
}

func TestExplicitSettingsStillPin(t *testing.T) {
	topology := makeTwoNodeTopology(t)
	expected := topology.Nodes[0].CPUs
	for name, e := range map[string]pool.Executor{
		"Pin":       openPool(t, pool.Config{Pin: pool.PinCPU, Topology: topology}).Partitions()[0],
		"CPUs":      openPool(t, pool.Config{CPUs: expected}),
		"partition": openPool(t, pool.Config{Topology: topology}).Partitions()[0],
	} {
		checkError(t, e.Run(t.Context(), func(*pool.Worker) error {
			actual, err := affinity.Thread()
			if actual != expected {
				t.Errorf("%s: the thread's CPUs are %v, expected %v", name, actual, expected)
			}
			return err
		}))
	}
}

// If each wait took the timeout of an unknown wait reason, the group would time out.
func TestWaitInACoroutineStartsASpare(t *testing.T) {
	const taskCount = 200
	g, _ := pool.NewGroup(t.Context(), openPool(t, pool.Config{Parallelism: 1}))
	var barrier sync.WaitGroup
	barrier.Add(taskCount)
	for range taskCount {
		g.Go(func(*pool.Worker) error { runInCoroutine(func() { barrier.Done(); barrier.Wait() }); return nil })
	}
	waitForGroup(t, g)
}

func TestLoopInACoroutineOfALoop(t *testing.T) {
	var callCount atomic.Int64
	var g pool.Group
	g.Go(func(*pool.Worker) error {
		par.For(400, func(int) { runInCoroutine(func() { par.For(3, func(int) { callCount.Add(1) }) }) })
		return nil
	})
	waitForGroup(t, &g)
	if callCount.Load() != 1200 {
		t.Errorf("the inner loops made %d calls, expected 1200", callCount.Load())
	}
}

// A task's goroutine is parked while its coroutine runs, but the task is not blocked.
func TestCPUBoundCoroutinesStayWithinParallelism(t *testing.T) {
	const parallelism = 2
	g, _ := pool.NewGroup(t.Context(), openPool(t, pool.Config{Parallelism: parallelism}))
	var runningCount atomic.Int32
	for range 12 {
		g.Go(func(*pool.Worker) (err error) {
			runInCoroutine(func() {
				defer runningCount.Add(-1)
				if count := runningCount.Add(1); count > parallelism {
					err = fmt.Errorf("%d tasks ran at once, expected at most %d", count, parallelism)
				}
				for start := time.Now(); time.Since(start) < 15*time.Millisecond; {
				}
			})
			return err
		})
	}
	waitForGroup(t, g)
}
