// Package numatest helps to test code on machines other than the one at hand:
// synthetic and captured topologies, kernels that refuse system calls, and a QEMU
// guest whose cgroups and CPUs a test may change.
package numatest

import (
	"math/bits"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
)

// Machine returns a synthetic topology with 16 GiB on each node.
//
// CPUs are numbered as on x86: the first thread of every core, node by node,
// then the second threads. The nodes are the leaves of a binary tree: from node
// 0, node 1 is at distance 16, nodes 2-3 at 22, nodes 4-7 at 28, and so on.
func Machine(nodes, cachesPerNode, coresPerCache, threadsPerCore int) *numa.Topology {
	if min(nodes, cachesPerNode, coresPerCache, threadsPerCore) < 1 {
		panic("numatest: every count given to Machine must be at least 1")
	}
	t := new(numa.Topology)
	core, cores := 0, nodes*cachesPerNode*coresPerCache
	for id := range nodes {
		n := numa.Node{ID: id, MemoryBytes: 16 << 30, Distances: map[int]int{}}
		for other := range nodes {
			n.Distances[other] = 10 + 6*bits.Len(uint(id^other))
		}
		for range cachesPerNode {
			var cache affinity.Set
			for range coresPerCache {
				var siblings affinity.Set
				for thread := range threadsPerCore {
					siblings = siblings.Union(affinity.Of(core + thread*cores))
				}
				core++
				n.Cores = append(n.Cores, siblings)
				cache = cache.Union(siblings)
			}
			n.Caches = append(n.Caches, cache)
			n.CPUs = n.CPUs.Union(cache)
		}
		t.Nodes = append(t.Nodes, n)
		t.AllowedMems = append(t.AllowedMems, id)
	}
	t.AllowedCPUs = t.CPUs()
	return t
}
