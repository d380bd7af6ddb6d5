package pool_test

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// defaultMaxSpares is the limit that a zero Config.MaxSpares starts with.
const defaultMaxSpares = 256

// barriers make functions that block until they have been called partyCount times.
var barriers = map[string]func(partyCount int) (wait func()){
	"channel": func(partyCount int) func() {
		var arrivedCount atomic.Int64
		complete := make(chan struct{})
		return func() {
			if arrivedCount.Add(1) == int64(partyCount) {
				close(complete)
			}
			<-complete
		}
	},
	"mutex": func(partyCount int) func() {
		var arrivedCount atomic.Int64
		var mu sync.RWMutex
		mu.Lock()
		return func() {
			if arrivedCount.Add(1) == int64(partyCount) {
				mu.Unlock()
			}
			mu.RLock()
		}
	},
	"WaitGroup": func(partyCount int) func() {
		var wg sync.WaitGroup
		wg.Add(partyCount)
		return func() { wg.Done(); wg.Wait() }
	},
}

// taskStarters call fn count times in tasks of p. They may return before the calls do.
var taskStarters = map[string]func(tb testing.TB, p *pool.Pool, count int, fn action){
	"Go": func(tb testing.TB, p *pool.Pool, count int, fn action) {
		for range count {
			expectNoError(tb, p.Go(fn))
		}
	},
	"Run": func(tb testing.TB, p *pool.Pool, count int, fn action) {
		var callers sync.WaitGroup
		for range count {
			callers.Go(func() { runTask(tb, p, fn) })
		}
		callers.Wait()
	},
	"Do": func(tb testing.TB, p *pool.Pool, count int, fn action) {
		runTask(tb, p, func(w *pool.Worker) { w.Do(slices.Repeat([]action{fn}, count)...) })
	},
	"Group": func(_ testing.TB, p *pool.Pool, count int, fn action) {
		g, _ := pool.NewGroup(bg, p)
		for range count {
			g.Go(func(w *pool.Worker) error { fn(w); return nil })
		}
	},
	"tree": func(_ testing.TB, p *pool.Pool, count int, fn action) {
		submitSteps(bg, p, func(_ *pool.Worker, root *pool.Completer) error {
			for range count {
				root.Go(func(w *pool.Worker, _ *pool.Completer) error { fn(w); return nil })
			}
			return nil
		})
	},
}

func TestBarrierCompletesBeyondDefaultMaxSpares(t *testing.T) {
	const partyCount = defaultMaxSpares + 20
	run := func(t *testing.T, starter, barrier string, usesBlock bool) {
		t.Run(fmt.Sprintf("%s,%s,Block=%t", starter, barrier, usesBlock), func(t *testing.T) {
			p := openPool(t, pool.Config{Parallelism: 2})
			wait := barriers[barrier](partyCount)
			var finishedCount atomic.Int64
			taskStarters[starter](t, p, partyCount, func(w *pool.Worker) {
				if usesBlock {
					w.Block(wait)
				} else {
					wait()
				}
				finishedCount.Add(1)
			})
			waitForQuiescence(t, p)
			expectEqual(t, "the number of finished tasks", finishedCount.Load(), partyCount)
		})
	}
	for starter := range taskStarters {
		run(t, starter, "channel", true)
		run(t, starter, "channel", false)
	}
	run(t, "Go", "mutex", false)
	run(t, "Go", "WaitGroup", false)
}

func TestExplicitMaxSparesIsAHardBound(t *testing.T) {
	const parallelism, maxSpares = 2, 3
	for name, start := range taskStarters {
		t.Run(name, func(t *testing.T) {
			p := openPool(t, pool.Config{Parallelism: parallelism, MaxSpares: maxSpares})
			var blocked gauge
			gate := make(chan struct{})
			var starter sync.WaitGroup
			starter.Go(func() { start(t, p, 20, func(*pool.Worker) { blocked.enter(); <-gate; blocked.leave() }) })
			waitUntil(t, "the spares to be exhausted", func() bool { return blocked.current.Load() >= parallelism+maxSpares })
			time.Sleep(50 * time.Millisecond) // no task progresses, so a default limit would rise
			close(gate)
			starter.Wait()
			waitForQuiescence(t, p)
			expectEqual(t, "the peak of blocked tasks", blocked.peak.Load(), parallelism+maxSpares)
		})
	}
}

func TestProducerAndConsumerOnAPoolOfOne(t *testing.T) {
	itemCount := scaleCount(100_000)
	g, _ := pool.NewGroup(bg, openPool(t, pool.Config{Parallelism: 1}))
	items, nextItem := make(chan int, 2), 0
	g.Go(func(*pool.Worker) error {
		defer close(items)
		for i := range itemCount {
			items <- i
		}
		return nil
	})
	g.Go(func(*pool.Worker) error {
		for item := range items {
			if item == nextItem {
				nextItem++
			}
		}
		return nil
	})
	expectNoError(t, receiveValue(t, "Wait", runInBackground(g.Wait)))
	expectEqual(t, "the number of items received in order", nextItem, itemCount)
}

// The first writer waits for the pipe, and the others for the file's write lock.
// If the pool took such a wait for the runtime's own, the test would time out.
func TestWaitForAFileLockStartsASpare(t *testing.T) {
	const writerCount = 200
	p := openPool(t, pool.Config{Parallelism: 1})
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	defer reader.Close() // fails the writes
	var started sync.WaitGroup
	started.Add(writerCount)
	data := make([]byte, 4<<20)
	taskStarters["Go"](t, p, writerCount, func(*pool.Worker) { started.Done(); _, _ = writer.Write(data) })
	waitForAll(t, "the writers to start", &started)
}

func TestPoolRunsTasksAfterAGoroutineLeakProfile(t *testing.T) {
	if !numatest.Subprocess(t) {
		return
	}
	p, err := pool.New(pool.Config{Parallelism: 2}) // never closed, since its tasks leak
	if err != nil {
		t.Fatal(err)
	}
	for range 3 {
		var started sync.WaitGroup
		started.Add(p.Parallelism())
		taskStarters["Go"](t, p, p.Parallelism(), func(*pool.Worker) { started.Done(); <-make(chan int) })
		waitForAll(t, "the tasks to start", &started)
		expectNoError(t, pprof.Lookup("goroutineleak").WriteTo(io.Discard, 1))
		for range 10 {
			runOnWorker(t, p, func(*pool.Worker) { simulateWork(time.Millisecond) })
		}
	}
}

// In a memoized graph most workers wait for a node that another is computing.
// The two deepest nodes spin until both run, which takes both permits.
func TestMemoizedGraphUsesEveryPermit(t *testing.T) {
	const width = 8
	layerCount := 100
	if testing.Short() { // without assembly, each blocked worker may take a stack dump to detect
		layerCount = 10
	}
	nodeCount := width*layerCount + 1
	getDependencies := func(node int) (lo, hi int) { return max(0, node/width-1) * width, node / width * width }
	graphs := map[string]func(p *pool.Pool, compute func(node int)){
		"futures": func(p *pool.Pool, compute func(int)) {
			getFuture := make([]func() *pool.Future[struct{}], nodeCount)
			for node := range getFuture {
				getFuture[node] = sync.OnceValue(func() *pool.Future[struct{}] {
					return pool.Submit(bg, p, toFutureTask(func(w *pool.Worker) error {
						lo, hi := getDependencies(node)
						for _, get := range getFuture[lo:hi] {
							get()
						}
						for _, get := range getFuture[lo:hi] {
							expectNoError(t, waitForError(w.Context(), get()))
						}
						compute(node)
						return nil
					}))
				})
			}
			expectNoError(t, waitForError(bg, getFuture[nodeCount-1]()))
		},
		"sync.OnceFunc": func(_ *pool.Pool, compute func(int)) {
			build := make([]func(), nodeCount)
			for node := range build {
				build[node] = sync.OnceFunc(func() {
					lo, hi := getDependencies(node)
					par.For(hi-lo, func(i int) { build[lo+i]() })
					compute(node)
				})
			}
			build[nodeCount-1]()
		},
	}
	for name, evaluate := range graphs {
		t.Run(name, func(t *testing.T) {
			p := openPool(t, pool.Config{Parallelism: 2})
			runs := make(runCounts, nodeCount)
			var startedCount atomic.Int32
			runTask(t, p, func(*pool.Worker) {
				evaluate(p, func(node int) {
					startedCount.Add(1)
					spinUntil(t, "a second node to start", func() bool { return startedCount.Load() >= 2 })
					runs[node].Add(1)
				})
			})
			runs.expectEachRanOnce(t)
		})
	}
}

func TestCallsAcrossPoolsHaveConstantCostPerLevel(t *testing.T) {
	measureCostPerLevel := func(depth int) (bytes, probes float64) {
		pools := [2]*pool.Pool{openPool(t, pool.Config{Parallelism: 2}), openPool(t, pool.Config{Parallelism: 2})}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		nestCalls(t, entryPoints[0], depth, func(*pool.Worker, int) {}, pools[0], pools[1])
		runtime.ReadMemStats(&after)
		for _, p := range pools {
			s := p.Stats()
			probes += float64(s.StealProbes + s.WakeProbes)
			expectNoError(t, p.Close())
		}
		return float64(after.TotalAlloc-before.TotalAlloc) / float64(depth), probes / float64(depth)
	}
	depth := max(scaleCount(200), 20)
	shallowBytes, shallowProbes := measureCostPerLevel(depth)
	deepBytes, deepProbes := measureCostPerLevel(16 * depth)
	if deepBytes > 3*shallowBytes || deepProbes > 3*shallowProbes+100 {
		t.Errorf("a level costs %.0f bytes and %.0f probes at depth %d, expected about the %.0f and %.0f of depth %d",
			deepBytes, deepProbes, 16*depth, shallowBytes, shallowProbes, depth)
	}
}
