package pool

import (
	"slices"
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/placement"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
)

// This file decides when a worker applies what package placement computes.

// updatePin pins w again if its place has changed, and periodically anyway.
func (w *Worker) updatePin(now time.Duration) {
	placer, t := &w.pool.placer, w.thread.Load()
	if !w.isExternal && (t == nil || !t.IsCurrent(placer.Layout(), w.sched.CPUIndex(), now)) {
		w.pin(t.IsLockedForTask(), w.depth.Get() == 0, now)
	} else if t.CPU() < 0 {
		w.updateCacheGroup(-1)
	}
}

func (w *Worker) pin(isNodeBound, canChangeLock bool, now time.Duration) {
	placer, t := &w.pool.placer, w.thread.Load()
	target := placement.Target{Node: w.partition.index, CPUIndex: w.sched.CPUIndex(), IsNodeBound: isNodeBound}
	if t == nil && placer.MayLock(target) {
		t = new(placement.Thread)
		w.thread.Store(t)
	}
	if t != nil {
		target.ChooseCPU = w.chooseLeastLoadedCPU
		placer.Pin(t, target, canChangeLock, now)
	}
	w.updateCacheGroup(t.CPU())
}

// updateCacheGroup tells thieves which cache w uses. A negative cpu means the current one.
func (w *Worker) updateCacheGroup(cpu int) {
	placer := &w.pool.placer
	if cpu < 0 && placer.Machine.SplitCaches {
		cpu = placer.System.GetCPU()
	}
	if cacheGroup := int32(placer.Machine.Locate(cpu).Cache); placer.Machine.SplitCaches && w.cacheGroup.Load() != cacheGroup {
		w.cacheGroup.Store(cacheGroup)
	}
}

// chooseLeastLoadedCPU returns one of cpus with the fewest running workers: w's own, or else the first.
func (w *Worker) chooseLeastLoadedCPU(cpus []int) int {
	workerCounts := make(map[int]int)
	active := w.partition.node.ActiveWorkers()
	for i := range active {
		other := active[i].Load()
		if other != nil && other != &w.sched && other.State() == sched.Running {
			workerCounts[getWorker(other).thread.Load().CPU()]++
		}
	}
	if own := w.thread.Load().CPU(); slices.Contains(cpus, own) {
		cpus = slices.Insert(cpus, 0, own)
	}
	return slices.MinFunc(cpus, func(a, b int) int { return workerCounts[a] - workerCounts[b] })
}

// avoidPinning drops a pin that no setting asked for, because w's tasks block. It
// keeps that of a task with a boundPartition.
func (w *Worker) avoidPinning(boundPartition *Partition) {
	t := w.thread.Load()
	if t.IsLocked() && boundPartition == nil && w.scope.boundPartition == nil {
		w.pool.placer.AvoidPinning(t, goruntime.Now())
	}
}

// pinForScope keeps an otherwise unpinned worker on its node while it runs a
// node-bound task. It reports whether the caller must call unpinAfterTask. At the
// top level the pin stays for the next such task instead.
func (w *Worker) pinForScope(s *scope) (mustUnpin bool) {
	t, isTopLevel := w.thread.Load(), w.depth.Get() == 0
	switch {
	case s.boundPartition == nil && isTopLevel && t.IsLockedForTask():
		w.unpinAfterTask()
	case s.boundPartition != nil && !t.IsLocked() && !w.isExternal:
		w.pin(true, true, goruntime.Now())
		return !isTopLevel && w.thread.Load().IsLocked()
	}
	return false
}

func (w *Worker) unpinAfterTask() { w.pool.placer.Unpin(w.thread.Load()) }

// hasForeignThreadLock reports whether a task has locked w's goroutine to its
// thread. It may have changed the thread's state, so no other task may run there.
func (w *Worker) hasForeignThreadLock() bool {
	lockCount, _ := w.getSelf().ThreadLockCount()
	return lockCount > 0 && lockCount > w.countOwnThreadLocks()
}

func (w *Worker) countOwnThreadLocks() int {
	if w.thread.Load().IsLocked() {
		return int(w.maintenance.hookLockCount) + 1
	}
	return int(w.maintenance.hookLockCount)
}

// allowPinning undoes avoidPinning at once, for a task of Broadcast.
func (w *Worker) allowPinning() {
	if t := w.thread.Load(); t != nil && !t.IsLocked() {
		t.AllowPinning()
		w.updatePin(goruntime.Now())
	}
}
