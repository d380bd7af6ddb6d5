package loop

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
)

type indexBody func(i int)

func (b indexBody) Run(s *WorkerRange, i, _ int) int {
	for ; s.ClaimIndex(i); i++ {
		b(i)
	}
	return i
}

type chunkBody func(lo, hi int)

func (b chunkBody) Run(_ *WorkerRange, lo, hi int) int { b(lo, hi); return hi }

// makeBody returns the kind of body that spec needs, which calls visit on each index.
func makeBody(spec *Spec, visit func(i int)) Body {
	if spec.Preemptible {
		return indexBody(visit)
	}
	return chunkBody(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			visit(i)
		}
	})
}

// waitUntil polls condition until it returns true or the test has failed.
func waitUntil(t *testing.T, description string, condition func() bool) {
	for deadline := time.Now().Add(20 * time.Second); !condition() && !t.Failed(); runtime.Gosched() {
		if time.Now().After(deadline) {
			t.Errorf("timed out waiting until %s", description)
		}
	}
}

func runInPool(t *testing.T, c pool.Config, fn func(w *pool.Worker)) {
	t.Helper()
	p, err := pool.New(c)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	if err := p.Run(t.Context(), func(w *pool.Worker) error { fn(w); return nil }); err != nil {
		t.Fatal(err)
	}
}

func simulateWork(d nanos) {
	for start := readClock(); readClock()-start < d; {
		runtime.Gosched()
	}
}

func TestEachIndexRunsOnceWhateverTheEstimate(t *testing.T) {
	checkRandomLoops(t, pool.Config{Parallelism: 2})
	checkRandomLoops(t, pool.Config{Parallelism: 5})
	t.Run("two nodes", func(t *testing.T) {
		checkRandomLoops(t, pool.Config{Parallelism: 4, Pin: pool.PinNode, Topology: makeTwoNodeTopology(t)})
	})
}

// checkRandomLoops gives each call a false estimate, so that it takes any of the engine's paths.
func checkRandomLoops(t *testing.T, config pool.Config) {
	seed := rand.Uint64()
	r, roundCount := rand.New(rand.NewPCG(seed, 0)), 2500
	if testing.Short() {
		roundCount /= 5
	}
	chaos.Set(chaos.Config{Seed: seed, Jitter: 5, Delays: 20}) // with the chaos build tag
	defer chaos.Set(chaos.Config{})
	runInPool(t, config, func(*pool.Worker) {
		l := Get()
		for round := range roundCount {
			spec := Spec{N: 1 + r.IntN(300), Grain: 1 + r.IntN(2)*r.IntN(9), Preemptible: r.IntN(2) == 0, InOrder: r.IntN(8) == 0}
			visitCounts := make([]int32, spec.N)
			spec.Near = Extent{unsafe.Pointer(&visitCounts[0]), 4}
			totalCost, slowIndex, blockPeriod := cost(10_000), -1, 0
			if round%500 > 300 { // the others are a burst of short loops
				totalCost = []cost{0, 100, 10_000, 100_000}[r.IntN(4)]
			}
			if r.IntN(20) == 0 {
				slowIndex = r.IntN(spec.N)
			}
			if r.IntN(20) == 0 {
				blockPeriod = 1 + r.IntN(50)
			}
			if r.IntN(10) == 0 {
				spec.Concurrency = 1 + r.IntN(8)
			}
			l.costs.getCallSite(0).cost = totalCost / cost(spec.N)

			var callCount atomic.Int64
			err := l.Run(&spec, makeBody(&spec, func(i int) {
				if spec.Concurrency != 0 {
					defer callCount.Add(-1)
					if count := callCount.Add(1); count > int64(spec.Concurrency) {
						t.Errorf("seed %d, %+v: %d calls run at once", seed, spec, count)
					}
				}
				visitCounts[i]++
				if i == slowIndex {
					simulateWork(100_000)
				}
				if blockPeriod != 0 && i%blockPeriod == 0 {
					pool.Current().Block(runtime.Gosched)
				}
			}))
			if i := slices.IndexFunc(visitCounts, func(count int32) bool { return count != 1 }); i >= 0 || err != nil {
				t.Errorf("seed %d, %+v: error %v; index %d did not run exactly once", seed, spec, err, i)
				return
			}
		}
	})
}

// runWithMailboxHelper runs a short loop of two indices until a mailbox helper has
// taken the second, and called fn for it. It returns that loop's error.
func runWithMailboxHelper(t *testing.T, fn func()) (err error) {
	runInPool(t, pool.Config{Parallelism: 2}, func(caller *pool.Worker) {
		l, called := Get(), false
		for deadline := time.Now().Add(2 * time.Second); !called && time.Now().Before(deadline); {
			l.costs.getCallSite(0).cost = 2000
			err = l.Run(&Spec{N: 2, Grain: 1}, chunkBody(func(_, _ int) {
				if pool.Current() == caller {
					for start := readClock(); readClock()-start < 2000; {
					}
				} else if !l.isMispredicted.Load() {
					called = true
					fn()
				}
			}))
		}
		if !called {
			err = errors.ErrUnsupported
		}
	})
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip("no second processor was free")
	}
	return err
}

func TestCallerWaitsForAMailboxHelper(t *testing.T) {
	hasEnded := false
	if err := runWithMailboxHelper(t, func() { time.Sleep(5 * time.Millisecond); hasEnded = true }); err != nil || !hasEnded {
		t.Errorf("slow helper: hasEnded = %v, error %v", hasEnded, err)
	}
	errInjected := errors.New("injected failure")
	if err := runWithMailboxHelper(t, func() { panic(errInjected) }); !errors.Is(err, errInjected) {
		t.Errorf("panicking helper: error %v", err)
	}
	if err := runWithMailboxHelper(t, runtime.Goexit); !errors.Is(err, pool.ErrGoexit) {
		t.Errorf("exiting helper: error %v", err)
	}
}

func TestShortLoopStartsNoWorker(t *testing.T) {
	runInPool(t, pool.Config{Parallelism: 2}, func(caller *pool.Worker) {
		l := Get()
		for range 1000 {
			l.costs.getCallSite(0).cost = 1
			_ = l.Run(&Spec{N: 100, Grain: 1}, chunkBody(func(_, _ int) {}))
			if l.isMispredicted.Load() {
				t.Log("the machine paused a loop")
				return
			}
		}
		if n := caller.Pool().Stats().Workers; n != 0 {
			t.Errorf("%d workers were started", n)
		}
	})
}

// A hypothetical body takes callTime+indexTime*n nanoseconds for a chunk of n indices.
func TestChunksFitTheBody(t *testing.T) {
	for _, c := range []struct{ callTime, indexTime, minTime, maxTime nanos }{
		{0, 1, targetChunkTime / 4, 2 * targetChunkTime},
		{0, 1_000_000, 1_000_000, 2_000_000},
		{100_000, 10, 400_000, 4_000_000},
	} {
		p := chunkSizer{size: 1, minElapsed: maxEstimate}
		for i := range 100 {
			elapsed := c.callTime + c.indexTime*nanos(p.size)
			if i > 50 && (elapsed < c.minTime || elapsed > c.maxTime) {
				t.Errorf("%+v: chunk %d has %d indices and takes %d ns", c, i, p.size, elapsed)
				break
			}
			p.resize(p.size, elapsed)
		}
	}
}

func TestNoisyTimingsDoNotLengthenChunks(t *testing.T) {
	r, s := rand.New(rand.NewPCG(1, 2)), chunkSizer{size: 1000, minElapsed: maxEstimate}
	for range 100_000 {
		s.resize(s.size, nanos(s.size)*(10+r.Int64N(10)))
		if elapsed := 10 * nanos(s.size); elapsed > 16*targetChunkTime {
			t.Fatalf("a chunk takes %d ns, expected about %d", elapsed, targetChunkTime)
		}
	}
}

// makeTwoNodeTopology returns a topology that calls each half of this machine a node.
func makeTwoNodeTopology(t *testing.T) *numa.Topology {
	allowed, err := affinity.Allowed()
	if err != nil || allowed.Len() < 2 || runtime.GOOS != "linux" {
		t.Skip("needs two CPUs to pin threads to")
	}
	machine, i := numatest.Machine(2, 1, 1, 1), 0
	for n := range machine.Nodes {
		machine.Nodes[n].CPUs, machine.Nodes[n].Cores, machine.Nodes[n].Caches = affinity.Set{}, nil, nil
	}
	for cpu := range allowed.All() {
		n := &machine.Nodes[2*i/allowed.Len()]
		n.CPUs, i = n.CPUs.Union(affinity.Of(cpu)), i+1
	}
	machine.AllowedCPUs = allowed
	return machine
}

func TestEachNodeStartsOnItsOwnMemory(t *testing.T) {
	const n = 1000
	queryCount := 0
	defer func(real func([]byte, int) []numa.Run) { estimateNodes = real }(estimateNodes)
	estimateNodes = func(mem []byte, _ int) []numa.Run {
		queryCount++
		return []numa.Run{{Lo: 0, Hi: len(mem) / 4, Node: 1}, {Lo: len(mem) / 4, Hi: len(mem), Node: 0}}
	}
	xs := make([]int64, n)
	spec := Spec{N: n, Grain: 1, Preemptible: true, Near: Extent{unsafe.Pointer(&xs[0]), 8}}
	runInPool(t, pool.Config{Parallelism: 2, Pin: pool.PinCPU, MaxSpares: -1, Topology: makeTwoNodeTopology(t)}, func(*pool.Worker) {
		var first [2]atomic.Int64 // by node, plus one
		l := Get()
		l.costs.getCallSite(0).cost = 1e6
		err := l.Run(&spec, indexBody(func(i int) {
			xs[i]++
			first[pool.Current().Node()].CompareAndSwap(0, int64(i)+1)
			for first[0].Load() == 0 || first[1].Load() == 0 {
				runtime.Gosched()
			}
		}))
		if a, b := first[0].Load()-1, first[1].Load()-1; err != nil || a != n/4 || b != 0 {
			t.Errorf("the nodes began at %d and %d, expected %d and 0; error %v", a, b, n/4, err)
		}

		l.costs.getCallSite(0).cost = 100
		if _ = l.Run(&spec, indexBody(func(i int) { xs[i]++ })); queryCount != 1 {
			t.Errorf("asked the kernel %d times, expected once: not for a loop of 100 µs", queryCount)
		}
	})
	for i, x := range xs {
		if x != 2 {
			t.Fatalf("index %d ran %d times in two loops", i, x)
		}
	}
}
