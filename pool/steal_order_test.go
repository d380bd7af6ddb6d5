package pool

import (
	"slices"
	"testing"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool/internal/placement"
)

func newSimulatedPool(tb testing.TB, c Config, system placement.System) *Pool {
	p, err := newPool(c, c.Pin == PinAuto, system, 0)
	if err != nil {
		tb.Fatal(err)
	}
	p.life.done = make(chan struct{})
	return p
}

// simulateMachine returns an unpinned pool that believes it has all the CPUs of
// c.Topology, and that each core worker is on the CPU of its index.
func simulateMachine(tb testing.TB, c Config) *Pool {
	system := placement.GetSystem()
	system.GetAllowedCPUs = func() (affinity.Set, error) { return c.Topology.CPUs(), nil }
	system.GetCPU = func() int {
		w := Current()
		if w == nil {
			return 0
		}
		cpus := w.pool.placer.Layout().Nodes[w.partition.index].WorkerCPUs
		return cpus[max(w.sched.CPUIndex(), 0)%len(cpus)]
	}
	c.Pin = PinNone
	return newSimulatedPool(tb, c, system)
}

func loadCapturedTopologies(tb testing.TB) map[string]*numa.Topology {
	topologies := make(map[string]*numa.Topology)
	for _, c := range numatest.Captures(tb) {
		topology, err := numa.Load(c.FS)
		if err != nil {
			tb.Fatal(err)
		}
		topologies[c.Name] = topology
	}
	return topologies
}

// A fakeWorker has no goroutine: the test takes its steps.
type fakeWorker struct {
	*Worker
	cpu int
}

// addFakeWorkers puts one on every CPU of p. They hold every permit, so no real worker starts.
func addFakeWorkers(t *testing.T, p *Pool, addWork func(fakeWorker)) (all []fakeWorker) {
	for i, pt := range p.partitions {
		for cpu := range p.placer.Machine.Nodes[i].CPUs.All() {
			w := fakeWorker{newWorker(pt, false), cpu}
			if !w.sched.TryAttach() {
				t.Fatalf("no permit for the worker of CPU %d", cpu)
			}
			all = append(all, w)
		}
	}
	t.Cleanup(p.sched.Terminate) // or the monitor would tick for the work that is left
	for _, w := range all {
		addWork(w)
		w.updateCacheGroup(w.cpu) // afterwards, since the monitor may have had the fork run maintenance
	}
	return all
}

// addFrame gives w one public frame, and addTask one queued task.
func addFrame(w fakeWorker) {
	w.bindGoroutine(asm.Goroutine())
	defer w.unbindGoroutine()
	w.sched.SetGoroutine(0)
	w.budget.Set(maxBudget)
	Fork(w.Worker, func(*Worker, int) int { return 0 }, w.cpu)
}

func addTask(w fakeWorker) {
	_, _ = w.pool.route().pushAccepted(entry{task: goTask(func(*Worker) {})}, w.Worker)
}

// rankVictim says how far victim is from thief, straight from the topology.
func rankVictim(topology *numa.Topology, thief, victim fakeWorker) int {
	if thief.Node() != victim.Node() {
		return topology.Distance(thief.Node(), victim.Node())
	}
	if slices.ContainsFunc(topology.Caches(), func(s affinity.Set) bool { return s.Contains(thief.cpu) && s.Contains(victim.cpu) }) {
		return 0
	}
	return 1
}

func checkStealOrder(t *testing.T, topology *numa.Topology, addWork func(fakeWorker), getThiefIndex func(workerCount int) int) {
	p := simulateMachine(t, Config{Topology: topology, Parallelism: topology.CPUs().Len()})
	victims := addFakeWorkers(t, p, addWork)
	thief := victims[getThiefIndex(len(victims))]
	thief.popOwn(&thief.getQueues().local) // its own task, if it has one, is no steal
	victims = slices.DeleteFunc(victims, func(v fakeWorker) bool { return v == thief })

	var ranks []int
	expectedCounts := make(map[int]uint64)
	for len(victims) > 0 {
		if thief.findTask(true).task == nil {
			t.Fatalf("CPU %d found nothing, with %d victims left", thief.cpu, len(victims))
		}
		i := slices.IndexFunc(victims, func(v fakeWorker) bool { return v.deque.Len()+v.countQueuedTasks() == 0 })
		rank := rankVictim(topology, thief, victims[i])
		ranks, victims = append(ranks, rank), slices.Delete(victims, i, i+1)
		expectedCounts[rank]++
	}
	if !slices.IsSorted(ranks) {
		t.Errorf("CPU %d stole in this order (0: cache, 1: node, else distance): %v", thief.cpu, ranks)
	}

	s := p.Stats()
	counts := map[int]uint64{0: s.CacheSteals, 1: s.LocalSteals - s.CacheSteals}
	for _, node := range s.Nodes {
		for _, from := range node.Steals {
			counts[from.Distance] += from.Count
		}
	}
	for rank, count := range counts {
		if count != expectedCounts[rank] {
			t.Errorf("Stats counts %d steals of rank %d, expected %d", count, rank, expectedCounts[rank])
		}
	}
	if s.LocalSteals+s.RemoteSteals != uint64(len(ranks)) {
		t.Errorf("Stats counts %d local and %d remote steals, expected %d in all", s.LocalSteals, s.RemoteSteals, len(ranks))
	}
}

func TestStealOrder(t *testing.T) {
	check := func(t *testing.T, topology *numa.Topology) {
		for _, addWork := range []func(fakeWorker){addFrame, addTask} {
			checkStealOrder(t, topology, addWork, func(int) int { return 0 })
			checkStealOrder(t, topology, addWork, func(workerCount int) int { return workerCount * 5 / 8 })
		}
	}
	t.Run("simulated", func(t *testing.T) { check(t, numatest.Machine(8, 3, 2, 2)) })
	t.Run("captured", func(t *testing.T) {
		for name, topology := range loadCapturedTopologies(t) {
			t.Run(name, func(t *testing.T) { check(t, topology) })
		}
	})
}

func TestNodeBoundWorkIsNotStolenRemotely(t *testing.T) {
	p := simulateMachine(t, Config{Topology: numatest.Machine(2, 1, 2, 1), Parallelism: 4})
	all := addFakeWorkers(t, p, func(w fakeWorker) {
		if w.cpu == 0 {
			addFrame(w)
			w.firstBoundSlot.Store(1)
			addFrame(w)
			_, _ = w.partition.route().pushAccepted(entry{task: boundGoTask(func(*Worker) {})}, w.Worker)
		}
	})
	countFoundTasks := func(w fakeWorker) (count int) {
		for w.findTask(true).task != nil {
			count++
		}
		return count
	}
	if count := countFoundTasks(all[2]); count != 1 {
		t.Errorf("the other node took %d tasks, expected only the unbound one", count)
	}
	if count := countFoundTasks(all[1]); count != 2 {
		t.Errorf("the same node took %d tasks, expected the 2 node-bound ones", count)
	}
}
