package pool

import (
	"context"
	"sync"
	"testing"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool/internal/placement"
)

// recordPins starts every worker of a default pool on a simulated machine, and
// returns its Stats and the sets of CPUs that threads were pinned to.
func recordPins(t *testing.T, machine *numa.Topology, procs int, cpus affinity.Set) (Stats, map[affinity.Set]bool) {
	var mu sync.Mutex
	pins := make(map[affinity.Set]bool)
	system := placement.GetSystem()
	system.GetAllowedCPUs = func() (affinity.Set, error) { return machine.CPUs(), nil }
	system.GetProcs = func() int { return procs }
	system.CountGCCycles = func() uint64 { return 0 } // starting so many workers keeps the collector busy
	system.CheckPinning = func() error { return nil }
	system.LinksCoroutines = func() bool { return false }
	system.Pin = func(s affinity.Set) error {
		mu.Lock()
		defer mu.Unlock()
		pins[s] = true
		return nil
	}
	p := newSimulatedPool(t, Config{Topology: machine, CPUs: cpus}, system)
	if err := p.Broadcast(context.Background(), func(*Worker) error { return nil }); err != nil {
		t.Error(err)
	}
	s := p.Stats()
	if err := p.Close(); err != nil {
		t.Error(err)
	}
	return s, pins
}

func TestQuotaSizesThePool(t *testing.T) {
	machine := numatest.Machine(2, 6, 8, 2)
	s, pins := recordPins(t, machine, 4, affinity.Set{})
	if s.Parallelism != 4 || s.Workers != 4 || s.Pin != PinNode {
		t.Errorf("192 CPUs with a quota of 4 give Parallelism %d, %d workers and Pin %v", s.Parallelism, s.Workers, s.Pin)
	}
	for pin := range pins {
		if pin != machine.Nodes[0].CPUs && pin != machine.Nodes[1].CPUs {
			t.Errorf("a worker was pinned to %v, which is not a node", pin)
		}
	}
}

func TestCPUsFrom1024Up(t *testing.T) {
	machine := numatest.Machine(16, 8, 8, 2)
	high := affinity.Of(1023, 1024, 1500, 2047)
	s, pins := recordPins(t, machine, 2048, high)
	for cpu := range high.All() {
		if !pins[affinity.Of(cpu)] {
			t.Errorf("no worker was pinned to CPU %d: got %v, and %+v", cpu, pins, s.PerWorker)
		}
	}
	if testing.Short() || checkEveryFork {
		return
	}
	s, pins = recordPins(t, machine, 2048, affinity.Set{})
	if s.Parallelism != 2048 || len(pins) != 2048 {
		t.Errorf("2,048 CPUs give Parallelism %d and %d different pins", s.Parallelism, len(pins))
	}
}
