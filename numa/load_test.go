package numa_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/numa/numatest"
)

// checkTopology checks what must hold of anything that Load returns.
func checkTopology(t *testing.T, top *numa.Topology) {
	t.Helper()
	var nodes []affinity.Set
	for i, n := range top.Nodes {
		if i > 0 && n.ID <= top.Nodes[i-1].ID {
			t.Errorf("node %d follows node %d", n.ID, top.Nodes[i-1].ID)
		}
		checkPartition(t, "cores", n.Cores, n.CPUs)
		checkPartition(t, "caches", n.Caches, n.CPUs)
		if n.CPUs.Len() > 0 {
			nodes = append(nodes, n.CPUs)
		}
	}
	checkPartition(t, "nodes", nodes, top.CPUs())
	if top.AllowedCPUs.Len() == 0 || top.AllowedCPUs.Difference(top.CPUs()).Len() > 0 {
		t.Errorf("allowed CPUs are %q of %q", top.AllowedCPUs, top.CPUs())
	}
}

func checkPartition(t *testing.T, what string, groups []affinity.Set, whole affinity.Set) {
	t.Helper()
	var seen affinity.Set
	for _, g := range groups {
		if g.Len() == 0 || g.Intersect(seen).Len() > 0 {
			t.Errorf("%s: %q is empty or overlaps %q", what, g, seen)
		}
		seen = seen.Union(g)
	}
	if seen != whole {
		t.Errorf("%s cover %q, expected %q", what, seen, whole)
	}
}

func TestLoadCaptures(t *testing.T) {
	// The expectations that come with the captures leave these out.
	caches := map[string]int{
		"amd-8n-cgroup-v2": 8, "amd-8n-cpuset-v1": 15, "amd-8n-sparse": 8, "arm-4n-kunpeng": 4,
		"arm-no-numa": 1, "ia64-17n-cpuless": 16, "intel-11n-memoryless": 4, "intel-1n-hybrid": 1,
		"intel-1n-offline": 4, "intel-2n-smt": 2, "intel-4n-snc": 4, "power-8n-256cpu": 64,
	}
	mems := map[string][]int{
		"amd-8n-cgroup-v2": {0, 1, 2, 3, 4, 5}, "amd-8n-cpuset-v1": {1, 2, 3, 4},
		"amd-8n-sparse": {0, 1, 2, 33, 34, 45, 72, 73}, "intel-11n-memoryless": {5, 6, 7, 8, 9, 10},
		"arm-no-numa": {0},
	}
	for _, c := range numatest.Captures(t) {
		t.Run(c.Name, func(t *testing.T) {
			top, err := numa.Load(c.FS)
			if err != nil {
				t.Fatal(err)
			}
			checkTopology(t, top)
			checkNodes(t, top, c.Want)
			if actual := len(top.Cores()); actual != c.Want.Cores {
				t.Errorf("%d cores, expected %d", actual, c.Want.Cores)
			}
			if expected, ok := caches[c.Name]; ok && len(top.Caches()) != expected {
				t.Errorf("caches are %v, expected %d", top.Caches(), expected)
			}
			allowed := c.Want.AllowedCPUs
			if allowed == nil {
				allowed = c.Want.CPUs
			}
			if top.AllowedCPUs != affinity.Of(allowed...) {
				t.Errorf("allowed CPUs are %v, expected %v", top.AllowedCPUs, allowed)
			}
			if expected, ok := mems[c.Name]; ok && !slices.Equal(top.AllowedMems, expected) {
				t.Errorf("allowed memory nodes are %v, expected %v", top.AllowedMems, expected)
			}
		})
	}
}

func checkNodes(t *testing.T, top *numa.Topology, expected numatest.Expected) {
	t.Helper()
	if top.CPUs() != affinity.Of(expected.CPUs...) || len(top.Nodes) != len(expected.Nodes) {
		t.Fatalf("CPUs %v in %d nodes, expected %v in %d", top.CPUs(), len(top.Nodes), expected.CPUs, len(expected.Nodes))
	}
	for i, w := range expected.Nodes {
		n := top.Nodes[i]
		if n.ID != w.ID || n.CPUs != affinity.Of(w.CPUs...) || n.MemoryBytes != w.MemoryBytes || !maps.Equal(n.Distances, w.Distances) {
			t.Errorf("actual node %+v, expected %+v", n, w)
		}
		for to, d := range w.Distances {
			if actual := top.Distance(w.ID, to); actual != d {
				t.Errorf("Distance(%d, %d) = %d, expected %d", w.ID, to, actual, d)
			}
		}
	}
}
