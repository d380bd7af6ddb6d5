package pool

import (
	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/placement"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
	"github.com/forkjoin/forkjoin/pool/timeline"
)

// This file is the life of a worker's goroutine.

// maxStartFailures is how often in a row OnStart may fail before workers continue without it.
const maxStartFailures = 3

// runWorker is the body of a worker's goroutine. If the goroutine must exit before
// the worker is stopped, another takes over. That happens when a task calls
// runtime.Goexit or returns with its thread locked, and when OnStart fails.
func (w *Worker) runWorker() {
	isStopped := false
	defer func() { w.exitGoroutine(isStopped) }()
	w.enterGoroutine()
	if !w.runStartHook() {
		return
	}
	defer w.runStopHook()
	isStopped = w.runLoop()
}

func (w *Worker) enterGoroutine() {
	p := w.pool
	goruntime.StoreAttributes(p.attributes)
	if w.sched.CPUIndex() != sched.NoCPUIndex && (p.sched.WorkerCount() == 1 || p.placer.Layout().Mode == placement.PerCPU) {
		p.placer.Update() // claim the CPUs, unless another pool has by now
	}
	w.runAfterUnpark()
	w.bindGoroutine(asm.Goroutine())
}

func (w *Worker) exitGoroutine(isStopped bool) {
	p := w.pool
	w.clearFrames()
	w.unbindGoroutine()
	p.placer.Unpin(w.thread.Load())
	if !isStopped {
		w.thread.Store(nil)
		w.maintenance.hookLockCount = 0
		go w.runWorker()
		return
	}
	w.sched.TransitionToStopped()
	p.registry.deregisterWorker(w)
	if p.sched.WorkerCount() == 0 {
		p.placer.Update() // release the claim on the CPUs
	}
	p.releaseGoroutine()
}

// runLoop runs tasks, and parks when there are none. It returns true when w has
// been stopped, and false if the goroutine must exit with its thread.
func (w *Worker) runLoop() (isStopped bool) {
	for {
		var successor *sched.Node
		if w.sched.HasPermit() {
			successor = w.runTasks()
		}
		if w.hasForeignThreadLock() {
			return false
		}
		if !w.park(successor) {
			return true
		}
	}
}

// runTasks runs tasks for as long as w finds them and may keep its permit. It
// returns the node that the permit should go to, or nil for any.
func (w *Worker) runTasks() (successor *sched.Node) {
	for e := w.search(); e.task != nil; {
		e.task.run(w, e.attributes)
		if w.nextTask != nil {
			e = w.takeNextTask()
			if e.task != nil {
				continue
			}
		}
		if w.finishTask() {
			successor = w.findStarvedNode()
		}
		if successor != nil || w.hasForeignThreadLock() || !w.sched.TryContinue() && !w.canServeUrgentQueue() {
			break
		}
		e = w.search()
	}
	return successor
}

// takeNextTask returns w.nextTask if w may run it at once, and otherwise queues it.
func (w *Worker) takeNextTask() entry {
	e := entry{task: w.nextTask}
	w.nextTask = nil
	if w.canRunFollowUp() && !w.pool.life.hasReached(stopping) {
		return e
	}
	if _, err := w.pool.route().pushAccepted(e, w); err != nil {
		w.pool.cancelTask(e.task)
	}
	return entry{}
}

// canServeUrgentQueue reports whether w may keep a permit that others wait for,
// so that a backlog of urgent tasks drains at full speed.
func (w *Worker) canServeUrgentQueue() bool {
	return w.pool.urgentQueue.Occupied() && w.sched.HasPermit() && !w.pool.sched.IsOverLimit()
}

// park reports whether w has a permit again, as opposed to having been stopped.
func (w *Worker) park(successor *sched.Node) bool {
	if t := w.thread.Load(); t.IsLockedForTask() {
		w.pool.placer.Unpin(t)
	}
	event := w.beginEvent(timeline.Park)
	hasPermit := w.sched.Park(successor)
	event.end()
	if hasPermit {
		w.runAfterUnpark()
	}
	return hasPermit
}

// runStartHook reports whether w may go on to run tasks. If not, its goroutine is replaced.
func (w *Worker) runStartHook() bool {
	p := w.pool
	if p.config.OnStart == nil {
		return true
	}
	if w.maintenance.skipsStartHook {
		w.maintenance.skipsStartHook = false
		return true
	}
	// Counted first, since OnStart may call runtime.Goexit.
	isLastAttempt := p.counts.startFailures.Add(1) >= maxStartFailures
	w.maintenance.skipsStartHook = isLastAttempt
	w.sched.BeginHook(true)
	defer w.sched.EndHook()
	hasReturned := w.callHook(p.config.OnStart)
	w.maintenance.skipsStartHook = false
	lockCount, _ := goruntime.ThreadLockCount()
	w.maintenance.hookLockCount = int16(max(0, lockCount-w.countOwnThreadLocks()))
	if hasReturned {
		p.counts.startFailures.Store(0)
	}
	return hasReturned || isLastAttempt
}

func (w *Worker) runStopHook() {
	p := w.pool
	if p.config.OnStop == nil {
		return
	}
	p.delayTermination() // so that the hook's submissions are either rejected or run
	w.sched.BeginHook(false)
	p.allowTermination()
	defer w.sched.EndHook()
	w.callHook(p.config.OnStop)
}

// callHook reports whether fn returned.
func (w *Worker) callHook(fn func(*Worker)) bool {
	call := &hookCall{fn: fn}
	w.call(&scope{ctx: &w.pool.ctx}, call)
	w.clearFrames()
	return !call.hasFailed
}

type hookCall struct {
	fn        func(*Worker)
	hasFailed bool
}

func (h *hookCall) invoke(w *Worker) { h.fn(w) }

func (h *hookCall) finish(w *Worker, failure *PanicError) {
	h.hasFailed = failure != nil
	if h.hasFailed {
		w.pool.reportPanic(failure)
	}
}
