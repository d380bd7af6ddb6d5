// Package placement assigns CPUs to workers, and pins their threads.
package placement

import (
	"cmp"
	"math"
	"slices"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
)

// A Machine is a topology indexed for the scheduler. It numbers the nodes that
// have CPUs from 0, in order of id.
type Machine struct {
	Nodes     []Node
	CPUs      affinity.Set
	locations []CPULocation // by CPU

	SplitCaches bool // some node has more than one last-level cache
}

// A Node is a NUMA node with CPUs.
type Node struct {
	ID       int
	CPUs     affinity.Set
	Distance []int // to each node; -1 if unknown
	Nearest  []int // every node, this one first, then by distance
	cores    []affinity.Set
}

// A CPULocation is where a CPU is: its node, and its group of CPUs with one last-level cache.
type CPULocation struct{ Node, Cache int }

// NewMachine indexes t, in which no CPU may appear twice.
func NewMachine(t *numa.Topology) *Machine {
	m := &Machine{CPUs: t.CPUs()}
	for _, n := range t.Nodes {
		if n.CPUs.Len() > 0 {
			m.Nodes = append(m.Nodes, Node{ID: n.ID, CPUs: n.CPUs})
		}
	}
	slices.SortFunc(m.Nodes, func(a, b Node) int { return cmp.Compare(a.ID, b.ID) })
	m.locations = make([]CPULocation, slices.Max(slices.Collect(m.CPUs.All()))+1)
	for i := range m.Nodes {
		m.rankNodes(t, i)
		for cpu := range m.Nodes[i].CPUs.All() {
			m.locations[cpu].Node = i
		}
	}
	caches := t.Caches()
	m.SplitCaches = len(caches) > len(m.Nodes)
	for i, cache := range caches {
		for cpu := range cache.All() {
			m.locations[cpu].Cache = i
		}
	}
	for _, core := range t.Cores() {
		n := &m.Nodes[m.locations[slices.Collect(core.All())[0]].Node]
		n.cores = append(n.cores, core)
	}
	return m
}

// rankNodes orders the nodes as seen from node i. Equally distant ones follow on
// from i, so that the nodes do not all turn to the same neighbour.
func (m *Machine) rankNodes(t *numa.Topology, i int) {
	n := &m.Nodes[i]
	for j, other := range m.Nodes {
		n.Distance = append(n.Distance, t.Distance(n.ID, other.ID))
		n.Nearest = append(n.Nearest, (i+j)%len(m.Nodes))
	}
	cost := func(j int) int {
		if n.Distance[j] < 0 {
			return math.MaxInt
		}
		return n.Distance[j]
	}
	slices.SortStableFunc(n.Nearest[1:], func(a, b int) int { return cmp.Compare(cost(a), cost(b)) })
}

// Locate returns where cpu is. A CPU that the machine lacks counts as on its first node.
func (m *Machine) Locate(cpu int) CPULocation {
	if uint(cpu) < uint(len(m.locations)) {
		return m.locations[cpu]
	}
	return CPULocation{}
}

// A NodeAssignment is one node's part of a pool.
type NodeAssignment struct {
	CPUs       affinity.Set // those that the pool may use
	WorkerCPUs []int        // a CPU for each core worker

	isUnavailable bool
}

// AssignCPUs distributes workers over the usable CPUs, and returns a NodeAssignment for each
// node. It takes one CPU from each node in turn, fills physical cores before
// their SMT siblings, leaves the CPUs in avoid for last, and starts over if
// there are more workers than CPUs. With no usable CPU, the first node gets
// every worker, on CPU -1.
func (m *Machine) AssignCPUs(workers int, usable, avoid affinity.Set) []NodeAssignment {
	type candidate struct{ tier, turn, node, cpu int }
	var candidates []candidate
	assignments := make([]NodeAssignment, len(m.Nodes))
	for i, n := range m.Nodes {
		assignments[i].CPUs = n.CPUs.Intersect(usable)
		turns := make(map[int]int)
		for _, core := range n.cores {
			for tier, cpu := range slices.Collect(core.Intersect(usable).All()) {
				if avoid.Contains(cpu) {
					tier += affinity.MaxCPU
				}
				candidates = append(candidates, candidate{tier, turns[tier], i, cpu})
				turns[tier]++
			}
		}
	}
	if len(candidates) == 0 {
		candidates = []candidate{{cpu: -1}}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.tier, b.tier), cmp.Compare(a.turn, b.turn))
	})
	for i := range workers {
		s := candidates[i%len(candidates)]
		assignments[s.node].WorkerCPUs = append(assignments[s.node].WorkerCPUs, s.cpu)
	}
	return assignments
}
