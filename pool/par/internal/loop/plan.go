package loop

import (
	"math/bits"
	"slices"

	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
)

// planShares divides a loop into shares, about one for each worker, and says on which
// of the nodes each is to start. runs says where the indices' memory is.
//
// A node's workers get all that it holds, however uneven that is: stealing
// balances better than a guess. Memory on a node without workers goes to the
// nearest that has some, and memory of unknown node to where Blocked would put it.
func planShares(runs []numa.Run, g grain, nodes []taskapi.NodeWorkers, t *numa.Topology) (shares []numa.Run) {
	n := runs[len(runs)-1].Hi
	var assigned []numa.Run // with an index into nodes for a node
	indexCounts := make([]int, len(nodes))
	assignUpTo := func(hi, nodeIndex int) {
		lo := 0
		if len(assigned) > 0 {
			lo = assigned[len(assigned)-1].Hi
		}
		hi = g.roundUp(hi, n)
		if hi <= lo {
			return
		}
		indexCounts[nodeIndex] += hi - lo
		if len(assigned) > 0 && assigned[len(assigned)-1].Node == nodeIndex {
			assigned[len(assigned)-1].Hi = hi
		} else {
			assigned = append(assigned, numa.Run{Lo: lo, Hi: hi, Node: nodeIndex})
		}
	}
	workerCount := countWorkers(nodes)
	for _, r := range runs {
		if r.Node != numa.Unknown {
			assignUpTo(r.Hi, findNearestNode(r.Node, nodes, t))
			continue
		}
		cumulativeCount := 0
		for i, c := range nodes {
			cumulativeCount += c.Workers
			assignUpTo(min(r.Hi, scaleCount(n, cumulativeCount, workerCount)), i)
		}
	}

	for _, r := range assigned {
		c := nodes[r.Node]
		partCount := max(1, scaleCount(c.Workers, r.Hi-r.Lo, indexCounts[r.Node]))
		for i := range partCount {
			if lo, hi := g.findPartStart(r.Lo, r.Hi, i, partCount), g.findPartStart(r.Lo, r.Hi, i+1, partCount); lo < hi {
				shares = append(shares, numa.Run{Lo: lo, Hi: hi, Node: c.Node})
			}
		}
	}
	return shares
}

// scaleWorkerCounts returns nodes with at most workerCount workers in all, in about
// the same proportions. Each keeps one, so workerCount must be at least len(nodes).
func scaleWorkerCounts(nodes []taskapi.NodeWorkers, workerCount int) []taskapi.NodeWorkers {
	// Distribute the workers beyond each node's first.
	available, required := countWorkers(nodes)-len(nodes), workerCount-len(nodes)
	if available <= required {
		return nodes
	}
	scaled := slices.Clone(nodes)
	for i, node := range nodes {
		extraCount := scaleCount(required, node.Workers-1, max(available, 1))
		scaled[i].Workers = 1 + extraCount
		available, required = available-(node.Workers-1), required-extraCount
	}
	return scaled
}

func countWorkers(nodes []taskapi.NodeWorkers) (count int) {
	for _, node := range nodes {
		count += node.Workers
	}
	return count
}

// findNearestNode returns the index in nodes of node, or else of the closest to it.
func findNearestNode(node int, nodes []taskapi.NodeWorkers, t *numa.Topology) (best int) {
	minDistance := -1
	for i, c := range nodes {
		if c.Node == node {
			return i
		}
		if d := t.Distance(c.Node, node); d >= 0 && (minDistance < 0 || d < minDistance) {
			best, minDistance = i, d
		}
	}
	return best
}

// findPartStart returns where part i begins, if the indices from lo to hi are divided into
// partCount equal parts. lo is a multiple of g, and so is the result, or else hi.
func (g grain) findPartStart(lo, hi, i, partCount int) int {
	if i == partCount || lo == hi {
		return hi
	}
	grainCount := g.countGrains(hi - lo)
	return lo + scaleCount(grainCount, i, partCount)*int(g)
}

// scaleCount returns n*part/whole, for part <= whole, without overflow.
func scaleCount(n, part, whole int) int {
	hi, lo := bits.Mul64(uint64(n), uint64(part))
	q, _ := bits.Div64(hi, lo, uint64(whole))
	return int(q)
}
