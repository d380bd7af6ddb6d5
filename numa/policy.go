package numa

import (
	"fmt"
	"math"
	"slices"

	"github.com/forkjoin/forkjoin/affinity"
)

// A Policy says which nodes are to hold a slice. The zero value is [Blocked].
type Policy struct {
	kind policyKind
	node int // for onNode
}

type policyKind uint8

const (
	blocked policyKind = iota
	interleaved
	onNode
)

// Blocked gives one contiguous block to each node whose CPUs the process may
// use, in order of id and in proportion to those CPUs. It suits loops that
// divide the slice among workers. The block of a node without usable memory
// goes to the nearest node that has some.
func Blocked() Policy { return Policy{} }

// Interleaved stripes the slice across all nodes whose memory the
// process may use. It suits data that every worker reads at random.
// A stripe is a page, or a huge page if that gives each node at least eight.
func Interleaved() Policy { return Policy{kind: interleaved} }

// OnNode puts the whole slice on the node with the given id. Unlike the other
// policies, which do what the system permits, it fails unless the result is
// known to be right.
func OnNode(id int) Policy { return Policy{kind: onNode, node: id} }

// String returns the call that makes p, such as "OnNode(1)".
func (p Policy) String() string {
	switch p.kind {
	case interleaved:
		return "Interleaved()"
	case onNode:
		return fmt.Sprintf("OnNode(%d)", p.node)
	}
	return "Blocked()"
}

// A target is where one share of a slice goes.
type target struct {
	node int          // has memory that the process may use
	cpus affinity.Set // usable CPUs from which to touch the share first
}

// computeTargets returns the targets of p's shares, in order, for a process that may use cpus.
func (p Policy) computeTargets(t *Topology, cpus affinity.Set) ([]target, error) {
	if cpus = cpus.Intersect(t.CPUs()); cpus.Len() == 0 {
		cpus = t.AllowedCPUs
	}
	var working []int
	for _, n := range t.Nodes {
		if n.CPUs.Intersect(cpus).Len() > 0 {
			working = append(working, n.ID)
		}
	}
	mems := t.AllowedMems
	if len(mems) == 0 { // a sandbox that reports no memory at all
		mems = working
	}

	ids := mems
	switch p.kind {
	case blocked:
		ids = working
	case onNode:
		if !slices.Contains(mems, p.node) {
			return nil, fmt.Errorf("node %d %s; the nodes with usable memory are %v", p.node, t.describeUnusable(p.node), affinity.Of(mems...))
		}
		ids = []int{p.node}
	}
	targets := make([]target, len(ids))
	for i, id := range ids {
		targets[i] = target{t.findNearest(id, mems), t.node(t.findNearest(id, working)).CPUs.Intersect(cpus)}
	}
	return targets, nil
}

func (t *Topology) describeUnusable(id int) string {
	switch n := t.node(id); {
	case n == nil:
		return "does not exist"
	case n.MemoryBytes == 0:
		return "has no memory"
	case !slices.Contains(filterByMemoryPolicy(append([]int{id}, t.AllowedMems...)), id):
		return "is outside the process's memory policy"
	}
	return "is outside the process's cpuset"
}

// findNearest returns the node of ids that is closest to from; of equals, the first.
func (t *Topology) findNearest(from int, ids []int) int {
	if slices.Contains(ids, from) {
		return from
	}
	best, least := ids[0], math.MaxInt
	for _, id := range ids {
		if d := t.Distance(from, id); d >= 0 && d < least {
			best, least = id, d
		}
	}
	return best
}

// computeCapacity returns the most bytes that p could ever place.
func (p Policy) computeCapacity(t *Topology) uint64 {
	var total uint64
	for _, id := range t.AllowedMems {
		if p.kind != onNode || id == p.node {
			total += t.node(id).MemoryBytes
		}
	}
	// What make accepts, with room to spare for padding.
	const addressable = min(math.MaxInt-1<<24, 1<<46)
	if total == 0 { // unknown
		return addressable
	}
	return min(total, addressable)
}

// divideBlocks divides n units among targets by their CPUs: target i has [b[i], b[i+1]).
func divideBlocks(targets []target, n int) (b []int) {
	b = make([]int, len(targets)+1)
	for i, dst := range targets {
		b[i+1] = b[i] + dst.cpus.Len()
	}
	for i, total := 0, b[len(targets)]; i < len(b); i++ {
		b[i] = scale(n, b[i], total)
	}
	return b
}

// scale returns n*part/whole, for part <= whole, without overflow.
func scale(n, part, whole int) int {
	return n/whole*part + int(int64(n%whole)*int64(part)/int64(whole))
}
