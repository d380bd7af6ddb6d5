package numa

import (
	"os"
	"runtime"

	"github.com/forkjoin/forkjoin/affinity"
)

// Discover returns this machine's topology as it is now. It reads three files a
// node, one a core and one a last-level cache, and keeps nothing between calls.
//
// Unlike [Load], it takes account of the process. The CPUs of [affinity.Allowed]
// are online and allowed whatever the files say, and an inherited memory policy
// that binds the process to some nodes narrows [Topology.AllowedMems].
//
// Off Linux, or where /sys is missing or malformed, it returns one node with the
// process's CPUs and sets [Topology.Guessed]; Load(os.DirFS("/")) tells why.
func Discover() (*Topology, error) {
	return discoverTopology(sysfs.loadTopology), nil
}

// discoverTopology applies load to this machine, and guesses if that fails.
func discoverTopology(load func(sysfs) (*Topology, error)) *Topology {
	if runtime.GOOS != "linux" {
		return guessTopology()
	}
	processCPUs, _ := affinity.Allowed() // if that is refused, the files decide
	t, err := load(sysfs{os.DirFS("/"), processCPUs})
	if err != nil {
		return guessTopology()
	}
	if len(t.AllowedMems) > 1 {
		t.AllowedMems = filterByMemoryPolicy(t.AllowedMems)
	}
	return t
}

func guessTopology() *Topology {
	cpus, err := affinity.Allowed()
	if err != nil {
		for cpu := range runtime.NumCPU() {
			cpus = cpus.Union(affinity.Of(cpu))
		}
	}
	t := &Topology{Nodes: []Node{makeSingleNode(cpus, readTotalMemory())}, AllowedCPUs: cpus, AllowedMems: []int{0}, Guessed: true}
	t.Nodes[0].Cores, t.Nodes[0].Caches = t.Cores(), t.Caches()
	return t
}

// makeSingleNode is the node of a machine without NUMA.
func makeSingleNode(cpus affinity.Set, memory uint64) Node {
	return Node{CPUs: cpus, MemoryBytes: memory, Distances: map[int]int{0: localDistance}}
}
