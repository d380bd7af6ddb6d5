package placement_test

import (
	"slices"
	"testing"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool/internal/placement"
)

func listWorkerCPUs(assignments []placement.NodeAssignment) (cpus []int) {
	for _, s := range assignments {
		cpus = append(cpus, s.WorkerCPUs...)
	}
	return cpus
}

func TestAssignCPUs(t *testing.T) {
	// Node 0 has cores {0,4} and {1,5}; node 1 has {2,6} and {3,7}.
	m := placement.NewMachine(numatest.Machine(2, 1, 2, 2))
	all, none := m.CPUs, affinity.Set{}
	for _, c := range []struct {
		name          string
		workers       int
		usable, avoid affinity.Set
		expected      []int
	}{
		{"one from each node", 2, all, none, []int{0, 2}},
		{"cores before siblings", 5, all, none, []int{0, 1, 4, 2, 3}},
		{"a sibling counts as a core when it is alone", 3, affinity.Of(0, 4, 5, 7), none, []int{0, 5, 7}},
		{"taken CPUs last", 2, all, affinity.Of(0, 2), []int{1, 3}},
		{"more workers than CPUs", 5, affinity.Of(1, 3), none, []int{1, 1, 1, 3, 3}},
		{"no usable CPU", 2, none, none, []int{-1, -1}},
	} {
		if got := listWorkerCPUs(m.AssignCPUs(c.workers, c.usable, c.avoid)); !slices.Equal(got, c.expected) {
			t.Errorf("%s: got CPUs %v, expected %v", c.name, got, c.expected)
		}
	}
}

func TestCapturesFillCoresFirst(t *testing.T) {
	for _, c := range numatest.Captures(t) {
		topo, err := numa.Load(c.FS)
		if err != nil {
			t.Fatal(err)
		}
		m, cores := placement.NewMachine(topo), topo.Cores()
		used := affinity.Of(listWorkerCPUs(m.AssignCPUs(len(cores), m.CPUs, affinity.Set{}))...)
		for _, core := range cores {
			if n := core.Intersect(used).Len(); n != 1 {
				t.Errorf("%s: core %v has %d workers, expected 1", c.Name, core, n)
			}
		}
		if used = affinity.Of(listWorkerCPUs(m.AssignCPUs(m.CPUs.Len(), m.CPUs, affinity.Set{}))...); used != m.CPUs {
			t.Errorf("%s: a worker a CPU covers %v, expected %v", c.Name, used, m.CPUs)
		}
	}
}

func TestUnknownDistancesComeLast(t *testing.T) {
	m := placement.NewMachine(&numa.Topology{Nodes: []numa.Node{
		{ID: 0, CPUs: affinity.Of(0), Distances: map[int]int{0: 10, 7: 30, 9: 20}},
		{ID: 3, CPUs: affinity.Of(1)},
		{ID: 5},
		{ID: 7, CPUs: affinity.Of(2)},
		{ID: 9, CPUs: affinity.Of(3)},
	}})
	if got, expected := m.Nodes[0].Nearest, []int{0, 3, 2, 1}; !slices.Equal(got, expected) {
		t.Errorf("nodes from the first: got %v, expected %v", got, expected)
	}
}
