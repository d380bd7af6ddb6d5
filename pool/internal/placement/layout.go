package placement

import (
	"math"
	"runtime"

	"github.com/forkjoin/forkjoin/affinity"
)

// A Mode says how tightly workers are bound to CPUs. The values are those of pool.Pinning.
type Mode int

const (
	Auto Mode = iota
	PerCPU
	PerNode
	None
)

// A Policy is what a pool's Config asks of placement.
type Policy struct {
	Name     string
	Mode     Mode
	CPUs     affinity.Set // empty for all
	HasHooks bool

	// IsDefault says that no setting asks for pinning. Threads are then locked only
	// where that cannot harm: for core workers, in a program without coroutines.
	IsDefault bool
}

// A Layout says how many workers a pool has, and where. It is immutable: when the
// inputs change, the Placer swaps in another and each worker follows at its next maintenance.
type Layout struct {
	layoutInputs
	Usable      affinity.Set
	Parallelism int
	Nodes       []NodeAssignment
	Mode        Mode // the one in effect; never Auto

	// CanSpin says that whoever a spinning worker waits for can be running meanwhile.
	CanSpin bool
	// MaxLockedSpares keeps spares that each lock a thread from the runtime's fatal limit.
	MaxLockedSpares int
	// IsPinningOmitted says that the default Mode would lock threads, but the program links coroutines.
	IsPinningOmitted bool
}

type layoutInputs struct {
	Allowed              affinity.Set
	Procs                int
	requestedParallelism int
	claimedCPUs          affinity.Set // to which other pools have pinned workers
	isContended          bool         // see contention.go
}

// IsNodeUnavailable reports whether node has lost all its CPUs while others remain.
func (l *Layout) IsNodeUnavailable(node int) bool { return l.Nodes[node].isUnavailable }

func (p *Placer) computeLayout(inputs layoutInputs) *Layout {
	l := &Layout{layoutInputs: inputs, Usable: inputs.Allowed.Intersect(p.Machine.CPUs), MaxLockedSpares: math.MaxInt32}
	// If a cpuset has taken all of Policy.CPUs away, the tasks must still run.
	if requested := l.Usable.Intersect(p.policy.CPUs); requested.Len() > 0 {
		l.Usable = requested
	}
	cpuCount := l.Usable.Len()
	if cpuCount == 0 || p.isMaskUnknown.Load() {
		cpuCount = min(max(inputs.Allowed.Len(), 1), runtime.NumCPU())
	}
	l.Parallelism = inputs.requestedParallelism
	if l.Parallelism == 0 {
		l.Parallelism = min(inputs.Procs, cpuCount)
	}
	l.CanSpin = max(l.Parallelism, 2) <= min(inputs.Procs, inputs.Allowed.Len()) && l.Parallelism <= cpuCount
	l.Nodes = p.Machine.AssignCPUs(l.Parallelism, l.Usable, inputs.claimedCPUs)
	isOneNode := false
	for i := range l.Nodes {
		node := &l.Nodes[i]
		node.isUnavailable = l.Usable.Len() > 0 && node.CPUs.Len() == 0
		isOneNode = isOneNode || node.CPUs == inputs.Allowed
	}
	p.chooseMode(l, cpuCount, isOneNode)
	if !p.policy.IsDefault && (p.mustLockThreads() || l.Mode == PerNode && !isOneNode || p.policy.CPUs.Len() > 0 && l.Usable != l.Allowed) {
		l.MaxLockedSpares = max(getLockedThreadLimit()-l.Parallelism, 1)
	}
	return l
}

func (p *Placer) chooseMode(l *Layout, cpuCount int, isOneNode bool) {
	l.Mode = p.policy.Mode
	if l.Mode == Auto {
		l.Mode = PerNode
		if l.Parallelism == cpuCount && !l.isContended && l.Usable.Intersect(l.claimedCPUs).Len() == 0 {
			l.Mode = PerCPU
		}
	}
	wouldLock := l.Mode == PerCPU && l.Allowed.Len() > 1 || l.Mode == PerNode && !isOneNode
	switch {
	case p.PinErr != nil:
		l.Mode = None
	case !p.policy.IsDefault || !wouldLock || !p.System.LinksCoroutines():
	case isOneNode:
		l.Mode, l.IsPinningOmitted = PerNode, true
	default:
		l.Mode, l.IsPinningOmitted = None, true
	}
}

// mustLockThreads reports whether every worker locks a thread even if its mask changes nothing.
func (p *Placer) mustLockThreads() bool {
	return p.policy.Mode == PerCPU || p.policy.HasHooks && p.policy.Mode != None
}
