package numa

import (
	"io/fs"
	"runtime"
	"testing"

	"github.com/forkjoin/forkjoin/affinity"
)

var ParseMask = parseMask

// DiscoverFrom is Discover with root in place of this machine's files.
func DiscoverFrom(root fs.FS) *Topology {
	return discoverTopology(func(s sysfs) (*Topology, error) { return LoadWithMask(root, s.processCPUs) })
}

// LoadWithMask is Load for a process whose affinity mask is processCPUs.
func LoadWithMask(root fs.FS, processCPUs affinity.Set) (*Topology, error) {
	return sysfs{root, processCPUs}.loadTopology()
}

// AbsentNode is the node that PretendTwoNodes adds. No kernel has it.
const AbsentNode = 1500

// PretendTwoNodes takes the package off its one-node shortcuts until the test ends.
func PretendTwoNodes(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has nodes")
	}
	v := *firstView()
	top := *guessTopology()
	top.Guessed = false
	top.Nodes = append(top.Nodes, Node{ID: AbsentNode, MemoryBytes: 1 << 30})
	top.AllowedMems = []int{0, AbsentNode}
	v.topology, v.only = &top, Unknown

	first, current := firstView, currentView
	firstView = func() *view { return &v }
	currentView = firstView
	t.Cleanup(func() { firstView, currentView = first, current })
}

// ComputeTargets returns the node and the CPUs of each of p's shares.
func (p Policy) ComputeTargets(t *Topology, cpus affinity.Set) (nodes []int, from []string, err error) {
	targets, err := p.computeTargets(t, cpus)
	for _, dst := range targets {
		nodes, from = append(nodes, dst.node), append(from, dst.cpus.String())
	}
	return nodes, from, err
}
