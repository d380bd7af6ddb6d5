package pool

import (
	"context"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// This file runs a group's tasks.

// A groupRunner is a Group with the methods of taskSource, and its stop hook's.
type groupRunner Group

// runTasks runs the group's tasks for as long as mode says. Each blocked task has this
// function's frame on its stack, so it leaves the rest to others.
func (r *groupRunner) runTasks(w *Worker, mode runMode) {
	g := (*Group)(r)
	c := g.takeFirstTask(w, mode)
	defer func() { g.leave(w, mode, c != nil) }()
	for c != nil {
		w.call(&c.scope, c)
		c = g.takeNextTask(w, mode, c)
	}
}

// takeFirstTask uses up the proxy that mode implies, and returns a task, or nil.
func (g *Group) takeFirstTask(w *Worker, mode runMode) *inlineCall {
	w.sched.AddExemption(1)
	g.tasks.Lock()
	switch mode {
	case asProxy:
		g.proxyCount--
	case asAwaited:
		g.hasAwaitedProxy = false
	case asWaiter, asProducer:
	}
	return g.takeTaskAndUnlock(w, mode, nil)
}

func (g *Group) leave(w *Worker, mode runMode, hasCalledGoexit bool) {
	w.sched.AddExemption(-1)
	if hasCalledGoexit {
		g.recordError(w.describePanic(nil))
		g.tasks.Lock()
		addCount(&g.runningCount, -1)
		g.unlockAndNotify(w, mode)
	}
}

// takeTaskAndUnlock returns a task that the limit lets start, or nil. It reuses c, unless that is nil.
func (g *Group) takeTaskAndUnlock(w *Worker, mode runMode, c *inlineCall) *inlineCall {
	if g.countStartableLocked(0) <= 0 {
		g.unlockAndNotify(w, mode)
		w.putInlineCall(c)
		return nil
	}
	t := g.tasks.PopFront()
	addCount(&g.runningCount, 1)
	hasCapacity := g.hasCapacityLocked(false)
	g.unlockAndQueueProxies(w, mode)
	if hasCapacity {
		g.capacityWaiters.wake(1)
	}
	w.avoidPinning(g.route.boundPartition)
	if c == nil {
		c = w.getInlineCall()
	}
	c.scope, c.fn, c.err = scope{ctx: &g.ctx, attributes: t.attributes, boundPartition: g.route.boundPartition, groups: t.groups}, t.fn, nil
	return c
}

// takeNextTask ends the task of c, and returns the next that w should run, or nil.
func (g *Group) takeNextTask(w *Worker, mode runMode, c *inlineCall) *inlineCall {
	if c.err != nil {
		g.recordError(c.err)
	}
	c.fn = nil
	// Maintenance may take milliseconds, which the group's waiters must not wait for.
	isQuick := w.budget.Get() >= taskCost && g.tasks.Peek() > 0
	canContinue := isQuick && g.canContinue(w, mode)
	g.tasks.Lock()
	addCount(&g.runningCount, -1)
	if canContinue {
		return g.takeTaskAndUnlock(w, mode, c)
	}
	// More tasks are likely, and waiting here is cheaper than going by way of the pool's queues.
	isWaiting := g.tasks.Count() == 0 && mode == asProxy && g.hasProducer && w.sched.HasPermit() && !g.capacityWaiters.isOccupied()
	hasMore := !isQuick && mode == asProxy && (isWaiting || g.tasks.Count() > 0)
	if hasMore {
		g.proxyCount++ // w stands for a proxy meanwhile
	}
	g.unlockAndNotify(w, mode)
	if !hasMore { // a waiter comes back by way of Wait
		w.putInlineCall(c)
		return nil
	}
	if isWaiting {
		spin.Until(w.pool.getSpinTimeout(w), 32, func() bool { return g.tasks.Peek() > 0 })
	}
	return g.takeAfterMaintenance(w, mode, c)
}

// takeAfterMaintenance is the slow end of takeNextTask.
func (g *Group) takeAfterMaintenance(w *Worker, mode runMode, c *inlineCall) *inlineCall {
	canContinue := g.canContinue(w, mode)
	g.tasks.Lock()
	g.proxyCount--
	if canContinue {
		return g.takeTaskAndUnlock(w, mode, c)
	}
	g.unlockAndNotify(w, mode)
	w.putInlineCall(c)
	return nil
}

// canContinue does what is due between two tasks, and reports whether w may run another.
func (g *Group) canContinue(w *Worker, mode runMode) bool {
	if mode != asWaiter {
		return mode == asProxy && w.canRunFollowUp()
	}
	w.consumeBudget(taskCost)
	return w.canRunInline(context.Background(), g.route)
}

// unlockAndNotify wakes whoever the end of a task concerns.
func (g *Group) unlockAndNotify(w *Worker, mode runMode) {
	isIdle, hasTasks, hasCapacity := g.countUnfinishedLocked() == 0, g.tasks.Count() > 0, g.hasCapacityLocked(true)
	if isIdle && g.proxyCount == 0 { // or else the last proxy does this
		g.removeStopHookLocked()
	}
	g.unlockAndQueueProxies(w, mode)
	if hasCapacity || mode == asAwaited { // its sender may need to send another
		g.capacityWaiters.wake(1)
	}
	if isIdle || hasTasks {
		g.helpers.wakeAll()
	}
	if isIdle {
		g.idleWaiters.wakeAll()
	}
}

// runInline runs the group's tasks on w, which is waiting for them.
func (g *Group) runInline(w *Worker, mode runMode) {
	if w.sched.IsBlocked() {
		defer w.suspendBlock()()
	}
	(*groupRunner)(g).runTasks(w, mode)
}

// countMissingProxiesLocked returns how many more proxies should be queued, if addedCount more tasks were.
func (g *Group) countMissingProxiesLocked(addedCount int) int {
	return min(g.countStartableLocked(addedCount), g.route.pool.sched.Limits().Parallelism) - g.proxyCount
}

// unlockAndQueueProxies queues the missing proxies. w is the caller's Worker, or nil. If
// it is not one of the pool's, the caller has called delayTermination.
func (g *Group) unlockAndQueueProxies(w *Worker, mode runMode) {
	missingCount := g.countMissingProxiesLocked(0)
	if missingCount <= 0 {
		g.tasks.Unlock()
		return
	}
	// A worker that runs a proxy is likely to block in the next task, and needs no queues of its own then.
	if mode != asWaiter {
		w = nil
	}
	d := g.route.findDestination(asm.Goroutine(), w)
	g.proxyCount += missingCount
	if mode == asWaiter {
		g.proxyQueue = d.queue
	}
	g.tasks.Unlock()
	for range missingCount {
		if err := d.push(entry{task: &g.proxy}, true, false); err != nil {
			g.proxy.cancel()
			g.abort(err)
		}
	}
}

func (r *groupRunner) tryDropProxy(force bool) bool {
	g := (*Group)(r)
	length := g.tasks.Lock()
	defer g.tasks.Unlock()
	if length > 0 && !force {
		return false
	}
	g.proxyCount--
	if !force && g.runningCount.Get() == 0 {
		g.removeStopHookLocked()
	}
	return true
}

// fire cancels the group when its pool stops.
func (r *groupRunner) fire(*Worker) *waitList {
	r.route.pool.life.canceledCount.Add(int64((*Group)(r).abort(errStopped)))
	return nil
}

// countTasksWithoutProxy returns about how many queued tasks no proxy stands for.
func (r *groupRunner) countTasksWithoutProxy() int {
	return max(0, r.tasks.Peek()-r.route.pool.sched.Limits().Parallelism)
}
