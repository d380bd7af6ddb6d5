// Package numa describes a machine's NUMA nodes and places slices on them.
//
// A node is a group of CPUs and the memory nearest to them, usually a socket or
// a part of one. Nodes have the ids that Linux gives them, which may be sparse,
// and a node may lack CPUs, memory or both.
package numa

import "github.com/forkjoin/forkjoin/affinity"

// localDistance is a node's distance to itself, by ACPI's convention.
const localDistance = 10

// A Topology is a snapshot of a machine. One written as a literal works too, and
// needs only each node's ID and CPUs.
type Topology struct {
	Nodes []Node // by ascending ID

	// AllowedCPUs are the online CPUs in the process's cpuset; empty means all.
	// [affinity.Allowed] gives the present answer, and also heeds taskset.
	AllowedCPUs affinity.Set

	// AllowedMems are the ids of the nodes with memory that the cpuset and a
	// binding memory policy let the process use, in ascending order; empty means all.
	AllowedMems []int

	// Guessed is set if [Discover] could not read the machine's layout, and put
	// all the process's CPUs in one node.
	Guessed bool
}

// A Node is one NUMA node.
type Node struct {
	ID          int          // the kernel's id
	CPUs        affinity.Set // online CPUs, whatever the cpuset
	MemoryBytes uint64       // total, not free

	// Distances has the relative cost of reaching each node's memory from this
	// one, by node id. Local memory is 10.
	Distances map[int]int

	// Cores groups the CPUs into SMT siblings. A CPU left out is a core by itself.
	Cores []affinity.Set

	// Caches groups the CPUs by the last-level cache that they share. The CPUs
	// left out are one group. A cache that spans nodes is a group in each.
	Caches []affinity.Set
}

// CPUs returns the CPUs of all nodes.
func (t *Topology) CPUs() affinity.Set {
	var all affinity.Set
	for _, n := range t.Nodes {
		all = all.Union(n.CPUs)
	}
	return all
}

// Distance returns the relative cost for a CPU of node from to reach the memory
// of node to: 10 within a node, more between nodes, and -1 if unknown.
func (t *Topology) Distance(from, to int) int {
	n := t.node(from)
	if n == nil || t.node(to) == nil {
		return -1
	}
	if d, ok := n.Distances[to]; ok {
		return d
	}
	if from == to {
		return localDistance
	}
	return -1
}

// Cores returns the sets of SMT siblings, node by node.
// Each CPU is in exactly one.
func (t *Topology) Cores() []affinity.Set {
	var all []affinity.Set
	for _, n := range t.Nodes {
		cores, rest := splitByGroups(n.CPUs, n.Cores)
		all = append(all, cores...)
		for cpu := range rest.All() {
			all = append(all, affinity.Of(cpu))
		}
	}
	return all
}

// Caches returns the sets of CPUs that share a node and a last-level cache, node
// by node. Each CPU is in exactly one.
func (t *Topology) Caches() []affinity.Set {
	var all []affinity.Set
	for _, n := range t.Nodes {
		caches, rest := splitByGroups(n.CPUs, n.Caches)
		all = append(all, caches...)
		if rest.Len() > 0 {
			all = append(all, rest)
		}
	}
	return all
}

// splitByGroups cuts groups out of cpus in turn. It returns the parts that are not
// empty, and what is left.
func splitByGroups(cpus affinity.Set, groups []affinity.Set) (parts []affinity.Set, rest affinity.Set) {
	for _, g := range groups {
		if part := g.Intersect(cpus); part.Len() > 0 {
			parts = append(parts, part)
			cpus = cpus.Difference(part)
		}
	}
	return parts, cpus
}

// node returns the node with the given id, or nil.
func (t *Topology) node(id int) *Node {
	if id >= 0 && id < len(t.Nodes) && t.Nodes[id].ID == id { // ids are usually dense
		return &t.Nodes[id]
	}
	for i := range t.Nodes {
		if t.Nodes[i].ID == id {
			return &t.Nodes[i]
		}
	}
	return nil
}
