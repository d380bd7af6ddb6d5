package pool_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/pool"
)

// testTimeout is how long a test waits for a required event. It never measures speed.
const testTimeout = 30 * time.Second

var (
	bg          = context.Background()
	errInjected = errors.New("injected failure")
)

// openPool returns a pool that is closed, and must have terminated, when the test ends.
func openPool(tb testing.TB, c pool.Config) *pool.Pool {
	tb.Helper()
	p, err := pool.New(c)
	if err != nil {
		if c.Pin == pool.PinCPU && runtime.GOOS != "linux" {
			tb.Skip(err)
		}
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		timeout := testTimeout
		if tb.Failed() {
			timeout = time.Second
		}
		ctx, cancel := context.WithTimeout(bg, timeout)
		defer cancel()
		_ = p.Shutdown(ctx) // after a forced Shutdown it repeats the count; Done reports termination
		select {
		case <-p.Done():
		default:
			tb.Errorf("the pool did not terminate: %+v", p.Stats())
		}
	})
	return p
}

// forEachConfig runs a subtest for each parallelism (by default 1 and 4), pinned and not.
// Run works on the calling goroutine in the unpinned pools, and queues in the others.
func forEachConfig(t *testing.T, test func(*testing.T, pool.Config), parallelisms ...int) {
	t.Helper()
	if len(parallelisms) == 0 {
		parallelisms = []int{1, 4}
	}
	for _, n := range parallelisms {
		for _, pin := range []pool.Pinning{pool.PinNone, pool.PinCPU} {
			t.Run(fmt.Sprintf("%d,pin=%v", n, pin), func(t *testing.T) { test(t, pool.Config{Parallelism: n, Pin: pin}) })
		}
	}
}

// forEachPool is forEachConfig with the pool already open.
func forEachPool(t *testing.T, test func(*testing.T, *pool.Pool), parallelisms ...int) {
	t.Helper()
	forEachConfig(t, func(t *testing.T, c pool.Config) { test(t, openPool(t, c)) }, parallelisms...)
}

// panicWithStacks terminates the test binary with description and the stacks of all goroutines.
func panicWithStacks(tb testing.TB, description string) {
	stacks := make([]byte, 1<<18)
	panic(fmt.Sprintf("%s: still waiting after %v for %s\n\n%s", tb.Name(), testTimeout, description, stacks[:runtime.Stack(stacks, true)]))
}

// waitUntil polls condition until it returns true. After testTimeout it panics with
// description and the stacks of all goroutines. It is safe to call from any goroutine.
func waitUntil(tb testing.TB, description string, condition func() bool) {
	for start, interval := time.Now(), 20*time.Microsecond; !condition(); interval = min(2*interval, 5*time.Millisecond) {
		if time.Since(start) > testTimeout {
			panicWithStacks(tb, description)
		}
		time.Sleep(interval)
	}
}

// spinUntil is waitUntil without blocking, so the pool starts no spare for a task that calls it.
func spinUntil(tb testing.TB, description string, condition func() bool) {
	for start := time.Now(); !condition(); {
		if time.Since(start) > testTimeout {
			panicWithStacks(tb, description)
		}
	}
}

// simulateWork uses the CPU for d.
func simulateWork(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
	}
}

// receiveValue returns the next value from ch. Any goroutine may call it.
func receiveValue[T any](tb testing.TB, description string, ch <-chan T) T {
	timer := time.NewTimer(testTimeout)
	defer timer.Stop()
	select {
	case v := <-ch:
		return v
	case <-timer.C:
		panicWithStacks(tb, description)
		panic("unreachable")
	}
}

// runInBackground calls fn on a new goroutine, and delivers its result.
func runInBackground[T any](fn func() T) <-chan T {
	ch := make(chan T, 1)
	go func() { ch <- fn() }()
	return ch
}

// runTask runs fn with e.Run and waits. In fn, report failures with Error, not Fatal.
func runTask(tb testing.TB, e pool.Executor, fn func(*pool.Worker)) {
	tb.Helper()
	expectNoError(tb, receiveValue(tb, "Run", runInBackground(func() error {
		return e.Run(bg, func(w *pool.Worker) error { fn(w); return nil })
	})))
}

// runOnWorker is runTask on one of the pool's own workers, never on a caller.
func runOnWorker(tb testing.TB, e pool.Executor, fn func(*pool.Worker)) {
	tb.Helper()
	_, err := waitForResult(tb, pool.Submit(bg, e, func(w *pool.Worker) (int, error) { fn(w); return 0, nil }))
	expectNoError(tb, err)
}

// waitForResult waits for f without running it inline.
func waitForResult[R any](tb testing.TB, f *pool.Future[R]) (R, error) {
	receiveValue(tb, "a future", f.Done())
	return f.Wait(bg)
}

// waitForQuiescence waits until p has no task.
func waitForQuiescence(tb testing.TB, p *pool.Pool) {
	tb.Helper()
	expectNoError(tb, receiveValue(tb, "Quiesce", runInBackground(func() error { return p.Quiesce(bg) })))
}

// blockAllWorkers blocks every worker of p, so that later tasks stay queued until release
// is called or the test ends. p must have a negative MaxSpares.
func blockAllWorkers(tb testing.TB, p *pool.Pool) (release func()) {
	tb.Helper()
	gate, started := make(chan struct{}), make(chan struct{})
	release = sync.OnceFunc(func() { close(gate) })
	tb.Cleanup(release)
	for range p.Parallelism() {
		expectNoError(tb, p.Go(func(*pool.Worker) { started <- struct{}{}; <-gate }))
		receiveValue(tb, "a worker to occupy", started)
	}
	return release
}

// makeTwoNodeTopology returns a topology that splits the process's CPUs into nodes 0 and 1, or skips the test.
func makeTwoNodeTopology(tb testing.TB) *numa.Topology {
	tb.Helper()
	cpus := slices.Collect(getAllowedCPUs(tb).All())
	if len(cpus) < 2 || runtime.GOOS != "linux" {
		tb.Skip("needs Linux and two CPUs")
	}
	half := len(cpus) / 2
	return &numa.Topology{Nodes: []numa.Node{{ID: 0, CPUs: affinity.Of(cpus[:half]...)}, {ID: 1, CPUs: affinity.Of(cpus[half:]...)}}}
}

func getAllowedCPUs(tb testing.TB) affinity.Set {
	tb.Helper()
	cpus, err := affinity.Allowed()
	expectNoError(tb, err)
	return cpus
}

// scaleCount returns n, divided by ten for each of -short, -race and a build without assembly.
func scaleCount(n int) int {
	if testing.Short() {
		n /= 10
	}
	if raceEnabled {
		n /= 10
	}
	if asm.G() == nil {
		n /= 10
	}
	return max(n, 1)
}

// skipInSlowBuild skips a test of memory or stack use that needs many rounds, under
// -race and without assembly. Those builds take ten times as long, for the same result.
func skipInSlowBuild(t *testing.T) {
	t.Helper()
	if raceEnabled || asm.G() == nil {
		t.Skip("needs too many rounds for this build")
	}
}

// newCanceledContext returns a context that is already canceled.
func newCanceledContext() context.Context {
	ctx, cancel := context.WithCancel(bg)
	cancel()
	return ctx
}

// recoverPanic calls fn and returns what it panicked with, or nil.
func recoverPanic(fn func()) (v any) {
	defer func() { v = recover() }()
	fn()
	return nil
}

// A gauge counts the callers that are between enter and leave.
type gauge struct{ current, peak atomic.Int64 }

func (g *gauge) enter() {
	n := g.current.Add(1)
	for peak := g.peak.Load(); n > peak && !g.peak.CompareAndSwap(peak, n); {
		peak = g.peak.Load()
	}
}

func (g *gauge) leave() { g.current.Add(-1) }

// The expect functions report a failure and continue, so tasks may call them.

func expectNoError(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Errorf("unexpected error: %v", err)
	}
}

func expectError(tb testing.TB, description string, actual, expected error) {
	tb.Helper()
	if !errors.Is(actual, expected) {
		tb.Errorf("%s: error is %v, expected %v", description, actual, expected)
	}
}

func expectEqual[T comparable](tb testing.TB, description string, actual, expected T) {
	tb.Helper()
	if actual != expected {
		tb.Errorf("%s is %v, expected %v", description, actual, expected)
	}
}

// expectContains checks that actual, an error or a panic value, contains each of substrings.
func expectContains(tb testing.TB, actual any, substrings ...string) {
	tb.Helper()
	for _, substring := range substrings {
		if actual == nil || !strings.Contains(fmt.Sprint(actual), substring) {
			tb.Errorf("got %q, expected it to contain %q", fmt.Sprint(actual), substring)
		}
	}
}

func fib(w *pool.Worker, n int) int {
	if n < 2 {
		return n
	}
	a, b := pool.Join(w, fib, n-1, n-2)
	return a + b
}

func serialFib(n int) int {
	a, b := 0, 1
	for range n {
		a, b = b, a+b
	}
	return a
}

// getLastCPU returns the last of the process's CPUs, or skips the test.
func getLastCPU(tb testing.TB) affinity.Set {
	if runtime.GOOS != "linux" {
		tb.Skip("needs Linux")
	}
	return affinity.Of(slices.Max(slices.Collect(getAllowedCPUs(tb).All())))
}
