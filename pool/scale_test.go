package pool

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
)

// The tests here count the scheduler's work on simulated machines.

func forEachLargeMachine(t *testing.T, test func(t *testing.T, topology *numa.Topology, workerCount int)) {
	t.Run("4x32", func(t *testing.T) { test(t, numatest.Machine(4, 4, 8, 1), 128) })
	t.Run("16x16", func(t *testing.T) { test(t, numatest.Machine(16, 2, 8, 1), 256) })
}

// runYieldingTree is a balanced job whose leaves yield to one another, so that any
// number of workers advance side by side on a few real CPUs.
func runYieldingTree(w *Worker, leafCount int) {
	if leafCount > 1 {
		Both(w, runYieldingTree, leafCount/2, leafCount-leafCount/2)
		return
	}
	for range 8 {
		runtime.Gosched()
	}
}

// A gate lets the goroutines that wait at it pass in generations.
type gate struct {
	mu           sync.Mutex
	waitingCount int
	opened       chan struct{}
}

func (g *gate) wait() {
	g.mu.Lock()
	if g.waitingCount == 0 {
		g.opened = make(chan struct{})
	}
	g.waitingCount++
	opened := g.opened
	g.mu.Unlock()
	<-opened
}

// tryOpen opens the gate if exactly waitingCount goroutines wait at it.
func (g *gate) tryOpen(waitingCount int) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if waitingCount == 0 || g.waitingCount != waitingCount {
		return false
	}
	g.waitingCount = 0
	close(g.opened)
	return true
}

// countStartSteps returns how many times OnStart has to return, one after another,
// until every worker runs a task. It also returns the most workers that were
// starting at once, beyond the number of those running.
func countStartSteps(tb testing.TB, topology *numa.Topology, workerCount int) (stepCount, maxExcess int) {
	var startGate gate
	var runningCount atomic.Int64
	p := simulateMachine(tb, Config{Topology: topology, Parallelism: workerCount, MaxSpares: -1, OnStart: func(*Worker) { startGate.wait() }})
	release := make(chan struct{})
	for range workerCount {
		if err := p.Go(func(*Worker) { runningCount.Add(1); <-release }); err != nil {
			tb.Fatal(err)
		}
	}
	// Without spares, a worker takes one task. A step ends when each worker is in a task or at the gate.
	for running := 0; running < workerCount; running = int(runningCount.Load()) {
		searchingCount := 0
		for _, pt := range p.partitions {
			searchingCount += pt.node.LoadControl().SearchingCount()
		}
		startingCount := p.sched.WorkerCount() - running
		if searchingCount == 0 && running == int(runningCount.Load()) && startGate.tryOpen(startingCount) {
			stepCount++
			maxExcess = max(maxExcess, startingCount-running)
		}
		runtime.Gosched()
	}
	close(release)
	if err := p.Close(); err != nil {
		tb.Fatal(err)
	}
	return stepCount, maxExcess
}

func TestWorkersStartInLogarithmicSteps(t *testing.T) {
	forEachLargeMachine(t, func(t *testing.T, topology *numa.Topology, workerCount int) {
		stepCount, maxExcess := countStartSteps(t, topology, workerCount)
		if stepCount > 10 {
			t.Errorf("%d workers started in %d serial steps, expected at most 10", workerCount, stepCount)
		}
		// The bound on searchers is checked without a lock, so concurrent wakers may each add one.
		if allowedExcess := 2 + 2*runtime.GOMAXPROCS(0); maxExcess > allowedExcess {
			t.Errorf("%d more workers were searching than running, expected at most %d", maxExcess, allowedExcess)
		}
	})
}

// countWritesPerSteal runs a job with enough forks to keep every worker busy, and
// counts from when all have started until few leaves are left.
func countWritesPerSteal(tb testing.TB, topology *numa.Topology, workerCount int) float64 {
	p := simulateMachine(tb, Config{Topology: topology, Parallelism: workerCount})
	var writeCount, leafCount, firstWrites, lastWrites atomic.Uint64
	p.sched.CountWrites(&writeCount, nil)
	total := uint64(64 * workerCount)
	var firstSteals, lastSteals atomic.Uint64
	countSteals := func() uint64 { s := p.Stats(); return s.LocalSteals + s.RemoteSteals }
	runLeaf := func(*Worker, int) struct{} {
		switch leafCount.Add(1) {
		case total / 4:
			firstSteals.Store(countSteals())
			firstWrites.Store(writeCount.Load())
		case total * 3 / 4:
			lastWrites.Store(writeCount.Load())
			lastSteals.Store(countSteals())
		}
		runtime.Gosched()
		return struct{}{}
	}
	err := p.Run(context.Background(), func(w *Worker) error {
		for range total {
			Fork(w, runLeaf, 0)
		}
		return nil
	})
	if err = cmp.Or(err, p.Close()); err != nil {
		tb.Fatal(err)
	}
	return float64(lastWrites.Load()-firstWrites.Load()) / float64(max(lastSteals.Load()-firstSteals.Load(), 1))
}

func TestStealsSeldomWriteThePermitWord(t *testing.T) {
	forEachLargeMachine(t, func(t *testing.T, topology *numa.Topology, workerCount int) {
		// On an overloaded machine the monitor ticks, and writes, many times between two steals.
		const attemptCount = 5
		ratio := 1.0
		for i := 0; i < attemptCount && ratio > 0.1; i++ {
			ratio = countWritesPerSteal(t, topology, workerCount)
		}
		if ratio > 0.1 {
			t.Errorf("%.2f writes of the permit word for each steal, expected at most 0.1", ratio)
		}
	})
}

func TestLoneExternalParCallWritesNoSharedWord(t *testing.T) {
	forEachLargeMachine(t, func(t *testing.T, topology *numa.Topology, workerCount int) {
		p := simulateMachine(t, Config{Topology: topology, Parallelism: workerCount})
		var writeCount atomic.Uint64
		p.sched.CountWrites(&writeCount, &writeCount)
		callCount := 0
		for range 1000 {
			if err := p.runExternal(taskapi.Options{}, func(taskapi.Worker) error { callCount++; return nil }); err != nil {
				t.Fatal(err)
			}
		}
		if callCount != 1000 || writeCount.Load() != 0 {
			t.Errorf("%d calls wrote a control word %d times, expected 1000 and 0", callCount, writeCount.Load())
		}
	})
}

// BenchmarkScale counts the scheduler's work on large machines. Its times mean nothing.
func BenchmarkScale(b *testing.B) {
	run := func(b *testing.B, name string, topology *numa.Topology, workerCount int) {
		b.Run(fmt.Sprintf("%s/workers=%d", name, workerCount), func(b *testing.B) {
			p, ctx := simulateMachine(b, Config{Topology: topology, Parallelism: workerCount}), context.Background()
			var writeCount atomic.Uint64
			p.sched.CountWrites(&writeCount, nil)
			jobCount := 0.0
			for ; b.Loop(); jobCount++ {
				_, err := Submit(ctx, p, func(w *Worker) (int, error) { runYieldingTree(w, 16*workerCount); return 0, nil }).Wait(ctx)
				if err = cmp.Or(err, p.Quiesce(ctx)); err != nil {
					b.Fatal(err)
				}
			}
			if err := p.Close(); err != nil {
				b.Fatal(err)
			}
			s := p.Stats()
			stealCount := max(float64(s.LocalSteals+s.RemoteSteals), 1)
			stepCount, _ := countStartSteps(b, topology, workerCount)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(stealCount/jobCount, "steals/job")
			b.ReportMetric(float64(s.StealProbes)/stealCount, "probes/steal")
			b.ReportMetric(float64(s.WakeProbes)/float64(s.Wakes), "probes/wake")
			b.ReportMetric(float64(s.CASRetries)/jobCount, "retries/job")
			b.ReportMetric(float64(s.Membarriers)/jobCount, "membarriers/job")
			b.ReportMetric(float64(writeCount.Load())/stealCount, "writes/steal")
			b.ReportMetric(countWritesPerSteal(b, topology, workerCount), "busy-writes/steal")
			b.ReportMetric(float64(stepCount), "start-steps")
		})
	}
	run(b, "1x2", numatest.Machine(1, 1, 2, 1), 2)
	run(b, "4x32", numatest.Machine(4, 4, 8, 1), 128)
	run(b, "16x16", numatest.Machine(16, 2, 8, 1), 256)
	run(b, "16x64", numatest.Machine(16, 8, 8, 1), 1024)
	b.Run("captured", func(b *testing.B) {
		topologies := loadCapturedTopologies(b)
		for _, name := range []string{"intel-2n-smt", "arm-4n-kunpeng", "power-8n-256cpu"} {
			run(b, name, topologies[name], topologies[name].CPUs().Len())
		}
	})
}
