package placement

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/affinity/osthread"
	"github.com/forkjoin/forkjoin/pool/internal/thread"
)

// A Target says where a worker belongs.
type Target struct {
	Node     int
	CPUIndex int // in the node's WorkerCPUs; negative for a spare

	// IsNodeBound says that the worker's task must run on Node.
	IsNodeBound bool
	// ChooseCPU picks one of cpus for a spare that must be pinned to a single CPU.
	ChooseCPU func(cpus []int) int
}

// A Thread is the state of one worker's thread. Only the worker's goroutine may
// use it, except for CPU. A nil Thread is not locked.
type Thread struct {
	cpu atomic.Int32 // plus one: the CPU that it is pinned to

	isLocked   bool
	isCleared  bool // by ClearAffinity
	isForTask  bool // locked only because a task is node-bound
	cpuIndex   int  // that mask was computed for
	layout     *Layout
	mask       affinity.Set // empty unless Pin has succeeded
	original   osthread.SavedAffinity
	name       string
	firstName  string
	nextReview time.Duration

	unpinnedUntil time.Duration // see AvoidPinning
}

// lockedThreadCount counts the threads that workers of all pools have locked.
var lockedThreadCount atomic.Int32

// getLockedThreadLimit returns half the runtime's fatal limit on threads, which
// can be read only by setting it.
var getLockedThreadLimit = sync.OnceValue(func() int {
	limit := debug.SetMaxThreads(math.MaxInt32)
	if concurrent := debug.SetMaxThreads(limit); concurrent != math.MaxInt32 {
		limit = concurrent
		debug.SetMaxThreads(limit)
	}
	return limit / 2
})

// MayLock reports whether a worker with the given target may need a Thread.
func (p *Placer) MayLock(target Target) bool {
	l := p.Layout()
	return p.mustLockThreads() || p.computeAffinity(l, Target{Node: target.Node, CPUIndex: target.CPUIndex, IsNodeBound: target.IsNodeBound}) != l.Allowed
}

// computeAffinity returns the CPUs that a worker should run on.
func (p *Placer) computeAffinity(l *Layout, target Target) affinity.Set {
	node := &l.Nodes[target.Node]
	isCore := uint(target.CPUIndex) < uint(len(node.WorkerCPUs))
	isUnpinnedByDefault := p.policy.IsDefault && (!isCore || l.IsPinningOmitted)
	switch {
	case p.PinErr != nil || l.Usable.Len() == 0:
		return l.Allowed
	case isUnpinnedByDefault && target.IsNodeBound && !node.isUnavailable:
		return node.CPUs
	case isUnpinnedByDefault, l.Mode == None && p.policy.CPUs.Len() == 0:
		return l.Allowed
	case l.Mode == None || node.isUnavailable:
		return l.Usable
	case l.Mode == PerCPU && isCore:
		return affinity.Of(node.WorkerCPUs[target.CPUIndex])
	case p.policy.Mode == PerCPU && target.ChooseCPU != nil:
		return affinity.Of(target.ChooseCPU(slices.AppendSeq(slices.Clone(node.WorkerCPUs), node.CPUs.All())))
	}
	return node.CPUs // for a spare, the kernel knows best which CPU is free
}

// IsLocked reports whether the worker has locked its goroutine to the thread.
func (t *Thread) IsLocked() bool { return t != nil && t.isLocked }

// IsLockedForTask reports whether it has done so only for a node-bound task.
func (t *Thread) IsLockedForTask() bool { return t != nil && t.isForTask }

// CPU returns the single CPU that t is pinned to, or -1. Any goroutine may call it.
func (t *Thread) CPU() int {
	if t == nil {
		return -1
	}
	return int(t.cpu.Load()) - 1
}

// IsCurrent reports whether Pin would be redundant. The kernel silently wipes or
// narrows a mask when a cpuset changes, so a pin also expires.
func (t *Thread) IsCurrent(l *Layout, cpuIndex int, now time.Duration) bool {
	return t.isCleared || t.layout == l && t.cpuIndex == cpuIndex && now < t.nextReview
}

// AvoidPinning keeps a default pin off t for a while, because its tasks block: each
// wait of a locked goroutine costs a switch of threads. It unlocks the thread at
// once, which is safe since a program with default pins has no coroutines.
func (p *Placer) AvoidPinning(t *Thread, now time.Duration) {
	if !p.policy.IsDefault || t.isForTask {
		return
	}
	t.unpinnedUntil = now + reviewPeriod
	t.nextReview = t.unpinnedUntil
	p.Unpin(t)
}

// AllowPinning undoes AvoidPinning at the next Pin.
func (t *Thread) AllowPinning() { t.unpinnedUntil, t.nextReview = 0, 0 }

// Pin moves t to its target. Unless canChangeLock, it neither locks nor unlocks
// the thread: iter.Pull is fatal across such a change.
func (p *Placer) Pin(t *Thread, target Target, canChangeLock bool, now time.Duration) {
	l := p.Layout()
	t.layout, t.cpuIndex, t.nextReview = l, target.CPUIndex, now+reviewPeriod
	if now < t.unpinnedUntil {
		target.CPUIndex = -1
	}
	mask := p.computeAffinity(l, target)
	needsLock := p.mustLockThreads() || mask != l.Allowed
	if needsLock != t.isLocked && !canChangeLock {
		t.nextReview = now
	} else if !needsLock {
		p.Unpin(t)
	} else if !t.isLocked && !p.tryLock(t, target) {
		return
	}
	if !t.isLocked {
		return
	}
	target.IsNodeBound = false
	t.isForTask = p.policy.IsDefault && canChangeLock && p.computeAffinity(l, target) == l.Allowed || t.isForTask && !canChangeLock
	if p.policy.Mode == PerCPU && target.CPUIndex < 0 {
		t.nextReview = now + time.Millisecond // its CPU's core worker may resume soon
	}
	if p.PinErr == nil && (mask != l.Allowed || t.mask.Len() > 0) && !p.trySetMask(t, mask) {
		t.nextReview = now // a CPU has gone since the layout was computed
		p.Update()
		if p.Layout() != l {
			target.IsNodeBound = t.isForTask
			p.Pin(t, target, canChangeLock, now)
			return
		}
		t.nextReview = now + reviewPeriod
	}
	cpu := -1
	if t.mask.Len() == 1 || l.Allowed.Len() == 1 {
		cpu = slices.Collect(mask.All())[0]
	}
	t.cpu.Store(int32(cpu + 1))
	p.rename(t, p.Machine.Nodes[target.Node].ID, cpu)
}

func (p *Placer) tryLock(t *Thread, target Target) bool {
	if p.policy.IsDefault && target.CPUIndex < 0 && int(lockedThreadCount.Load()) >= getLockedThreadLimit() {
		p.host.RecordFailure("threads", fmt.Errorf("%d are locked, so further node-bound tasks run unpinned", lockedThreadCount.Load()))
		return false
	}
	lockOtherThanMain()
	lockedThreadCount.Add(1)
	t.isLocked = true
	return true
}

// lockOtherThanMain locks the goroutine to a thread other than the main one, whose
// name and mask stand for the whole process.
func lockOtherThanMain() {
	for {
		isLocked := osthread.Lock()
		if isLocked {
			return
		}
		// The new goroutine usually runs next on this thread, and holds it until we have another.
		isHeld, release := make(chan struct{}), make(chan struct{})
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			close(isHeld)
			<-release
		}()
		<-isHeld
		defer close(release)
	}
}

func (p *Placer) trySetMask(t *Thread, mask affinity.Set) bool {
	if t.mask.Len() == 0 {
		var err error
		t.original, err = osthread.SaveAffinity()
		if err != nil {
			p.host.RecordFailure("sched_getaffinity", err)
		}
	}
	if err := p.System.Pin(mask); err != nil {
		if p.GetAllowedCPUs().Intersect(mask).Len() > 0 {
			p.host.RecordFailure("sched_setaffinity", err)
		}
		return false
	}
	t.mask = mask
	return true
}

// rename shows the pool, node and CPU in top and perf.
func (p *Placer) rename(t *Thread, nodeID, cpu int) {
	suffix := fmt.Sprintf("/n%d", nodeID)
	if cpu >= 0 {
		suffix += fmt.Sprintf("/c%d", cpu)
	}
	name := thread.Title(p.policy.Name, suffix)
	if name == t.name {
		return
	}
	var err error
	if t.name == "" {
		t.firstName, err = thread.Name()
	}
	t.name = name
	if err == nil {
		err = thread.SetName(name)
	}
	if err != nil {
		p.host.RecordFailure("thread names", err)
	}
}

// ClearAffinity gives the thread all the process's CPUs, until RestoreAffinity. It
// reports whether the thread had fewer.
func (p *Placer) ClearAffinity(t *Thread) bool {
	if !t.IsLocked() || t.isCleared || t.mask.Len() == 0 || t.mask == t.layout.Allowed {
		return false
	}
	t.isCleared = true
	_ = p.System.Pin(p.GetAllowedCPUs()) // if that fails, the pin merely stays
	return true
}

// RestoreAffinity undoes ClearAffinity, and reports whether that was in effect.
func (p *Placer) RestoreAffinity(t *Thread) bool {
	if t == nil || !t.isCleared {
		return false
	}
	t.isCleared = false
	if !p.trySetMask(t, t.mask) {
		t.nextReview = 0
	}
	return true
}

// Unpin returns the thread to the runtime as it was found. It never terminates the
// thread, which would send Pdeathsig to every child process that was started from it.
func (p *Placer) Unpin(t *Thread) {
	if !t.IsLocked() {
		return
	}
	if t.name != "" {
		_ = thread.SetName(t.firstName) // it worked before, or was reported
	}
	if t.mask.Len() > 0 && t.original.Restore() != nil {
		_ = p.System.Pin(p.GetAllowedCPUs()) // nothing more can be done if this fails too
	}
	t.isLocked, t.isCleared, t.isForTask, t.mask, t.name = false, false, false, affinity.Set{}, ""
	t.cpu.Store(0)
	lockedThreadCount.Add(-1)
	runtime.UnlockOSThread()
}
