package placement

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/thread"
)

// reviewPeriod is how often a working pool checks for changes to its CPUs and to
// GOMAXPROCS. The kernel announces neither.
const reviewPeriod = 250 * time.Millisecond

// A System is what tests replace to simulate larger machines.
type System struct {
	GetAllowedCPUs  func() (affinity.Set, error)
	GetProcs        func() int
	GetCPU          func() int
	CheckPinning    func() error
	Pin             func(affinity.Set) error
	CountGCCycles   func() uint64
	LinksCoroutines func() bool
}

// GetSystem returns the real System.
func GetSystem() System {
	getProcs := func() int { return runtime.GOMAXPROCS(0) }
	return System{affinity.Allowed, getProcs, asm.CPU, thread.CanPin, affinity.Pin, countGCCycles, goruntime.LinksCoroutines}
}

// A Host is the pool that a Placer serves.
type Host interface {
	// ApplyLayout is called with each new layout, in order, under a process-wide lock.
	ApplyLayout(*Layout)
	// HandleLayoutChange follows ApplyLayout, with no lock held.
	HandleLayoutChange()
	// HasWorkers reports whether the pool needs to keep its claim on CPUs.
	HasWorkers() bool
	// RecordFailure notes that an optional system call has failed.
	RecordFailure(name string, err error)
}

// A Placer keeps one pool's Layout up to date.
type Placer struct {
	// Fixed by Init.
	Machine *Machine
	System  System
	PinErr  error // why threads cannot be pinned, if the policy may need that
	policy  Policy
	host    Host

	layout        atomic.Pointer[Layout]
	nextReview    atomic.Int64
	isMaskUnknown atomic.Bool
	isClosed      atomic.Bool
	alternation   alternation

	// Under the lock of claims.
	requestedParallelism int
	gcState              gcState
}

// claims records the CPUs to which each pool that has workers has pinned them. Its
// lock also orders the changes to every layout.
var claims struct {
	sync.Mutex
	cpus       map[*Placer]affinity.Set
	contention contentionState
}

// Init prepares p. The caller must call Update next.
func (p *Placer) Init(host Host, system System, topology *numa.Topology, policy Policy, parallelism int) {
	p.host, p.System, p.Machine, p.policy, p.requestedParallelism = host, system, NewMachine(topology), policy, parallelism
	// The check is a call of sched_setaffinity, which a seccomp filter may punish.
	neverPins := policy.Mode == None || policy.Mode == PerNode && len(p.Machine.Nodes) == 1
	if !neverPins || policy.CPUs.Len() > 0 {
		p.PinErr = system.CheckPinning()
	}
}

// Layout returns the current layout.
func (p *Placer) Layout() *Layout { return p.layout.Load() }

// Close notes that the pool takes no more external work, so it is nobody's rival.
func (p *Placer) Close() { p.isClosed.Store(true) }

// GetAllowedCPUs returns the process's CPUs, or the machine's if the kernel won't say.
func (p *Placer) GetAllowedCPUs() affinity.Set {
	allowed, err := p.System.GetAllowedCPUs()
	if err != nil {
		p.isMaskUnknown.Store(true)
		p.host.RecordFailure("sched_getaffinity", err)
		return p.Machine.CPUs
	}
	return allowed
}

// SetParallelism changes the requested number of workers, and returns the old effective one.
func (p *Placer) SetParallelism(parallelism int) (old int) {
	claims.Lock()
	old = p.Layout().Parallelism
	p.requestedParallelism = parallelism
	p.updateLocked()
	claims.Unlock()
	p.host.HandleLayoutChange()
	return old
}

// Update replaces the layout if its inputs have changed.
func (p *Placer) Update() {
	claims.Lock()
	hasChanged := p.updateLocked()
	claims.Unlock()
	if hasChanged {
		p.host.HandleLayoutChange()
	}
}

// UpdateIfDue is Update, at most once in reviewPeriod.
func (p *Placer) UpdateIfDue(now time.Duration) {
	due := p.nextReview.Load()
	if int64(now) >= due && p.nextReview.CompareAndSwap(due, int64(now+reviewPeriod)) {
		p.Update()
	}
}

func (p *Placer) updateLocked() (hasChanged bool) {
	inputs := layoutInputs{Allowed: p.GetAllowedCPUs(), Procs: p.System.GetProcs(), requestedParallelism: p.requestedParallelism}
	old, now := p.Layout(), goruntime.Now()
	if p.policy.Mode == Auto {
		inputs.isContended = p.gcState.isGCFrequent(now, p.System.CountGCCycles) || old != nil && claims.contention.isContended(old.Usable, now)
	}
	_, hasClaim := claims.cpus[p]
	if hasClaim {
		inputs.claimedCPUs = old.claimedCPUs // the first pool to pin keeps its CPUs
	} else {
		for _, cpus := range claims.cpus {
			inputs.claimedCPUs = inputs.claimedCPUs.Union(cpus)
		}
	}
	hasChanged = old == nil || old.layoutInputs != inputs
	if hasChanged {
		layout := p.computeLayout(inputs)
		p.layout.Store(layout)
		p.host.ApplyLayout(layout)
	}
	if p.Layout().Mode != PerCPU || !p.host.HasWorkers() {
		delete(claims.cpus, p)
	} else if hasChanged || !hasClaim {
		p.claimCPUsLocked()
	}
	return hasChanged
}

func (p *Placer) claimCPUsLocked() {
	var cpus []int
	for _, node := range p.Layout().Nodes {
		if node.CPUs.Len() > 0 {
			cpus = append(cpus, node.WorkerCPUs...)
		}
	}
	if claims.cpus == nil {
		claims.cpus = make(map[*Placer]affinity.Set)
	}
	claims.cpus[p] = affinity.Of(cpus...)
}
