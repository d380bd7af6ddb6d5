package pool

import (
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/coop"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
)

// A busy worker has periodic duties, and no timer can be trusted to fire while
// workers hold every P. So it counts forks and tasks, and reads the clock when its
// budget is used up.

const (
	// maintenancePeriod is what the budget is adjusted to last. Reading the clock
	// then costs under a thousandth of the time.
	maintenancePeriod = 100 * time.Microsecond

	// maxBudget bounds the delay when forks suddenly become further apart.
	maxBudget = 2048 >> chaos.Shrink

	// taskCost is what a whole task takes from the budget. Tasks vary more in length
	// than forks do, and cost enough to bear a clock read every few.
	taskCost = maxBudget / 8
)

// maintenanceState is the worker's alone.
type maintenanceState struct {
	refillTime time.Duration // when it last read the clock
	nextTime   time.Duration // when maintenance is due
	sliceStart time.Duration // the first maintenance of this task and permit; 0 before it
	taskStart  time.Duration // the same, but not reset by a wait; see siblingTimeSlice
	yielder    coop.Yielder
	budgetSize int32
	source     fairnessSource
	prefersOwn bool // alternates, to choose source

	skipBatchWaitCount uint8 // see waitForBatch
	hookLockCount      int16 // calls of runtime.LockOSThread that OnStart has left in effect
	isInBlock          bool  // has released its permit in Block; also read while it is in the resume queue
	skipsStartHook     bool  // the last attempt at OnStart called runtime.Goexit
}

// consumeBudget reports whether maintenance was due, and has run.
func (w *Worker) consumeBudget(cost int64) bool {
	budget := w.budget.Get() - cost
	w.budget.Set(budget)
	return budget < 0 && w.runMaintenance()
}

// refillBudget adjusts the budget to last maintenancePeriod, and returns the time.
func (w *Worker) refillBudget() time.Duration {
	m := &w.maintenance
	now := goruntime.Now()
	if elapsed := now - m.refillTime; elapsed < maintenancePeriod/2 {
		m.budgetSize = min(2*m.budgetSize+1, maxBudget)
	} else if elapsed > 2*maintenancePeriod {
		m.budgetSize = int32(time.Duration(m.budgetSize) * maintenancePeriod / elapsed)
	}
	w.budget.Set(int64(m.budgetSize))
	m.refillTime = now
	return now
}

// runMaintenance refills the budget and, if they are due, runs the duties and
// returns true. It is called at forks, between tasks and in inline waits. In a task
// it may pass w's permit to other work, and wait to get one back.
func (w *Worker) runMaintenance() bool {
	m, p := &w.maintenance, w.pool
	now := w.refillBudget()
	if now < m.nextTime || w.sched.IsBlocked() {
		return false
	}
	// A yield, or a wait for the layout's lock, must not pass for the task's blocking.
	goroutine := w.sched.Goroutine()
	w.sched.SetGoroutine(0)
	if w.isExternal && m.sliceStart == 0 && now-m.nextTime > sched.TimeSlice/4 {
		// A call after a pause keeps its P for about as long as its serial form would.
		m.yielder.Reset(now + 2*sched.TimeSlice)
	}
	if !p.isInBubble && m.yielder.YieldIfDue(now, w.thread.Load().IsLocked(), goruntime.Now) {
		now = goruntime.Now()
		m.refillTime = now // the pause says nothing about how far apart forks are
		if m.yielder.IsContended() {
			p.placer.RecordContention(now)
		}
	}
	const witnessCount = 4 // a few workers show contention as well as all
	if w.index < witnessCount {
		p.placer.RecordActivity(now)
	}
	m.nextTime = now + maintenancePeriod/2
	p.placer.UpdateIfDue(now)
	w.updatePin(now)
	w.sched.SetGoroutine(goroutine)

	w.clearFrames()
	w.chooseFairnessSource(now)
	if w.depth.Get() > 0 {
		w.updateSurplusLimit()
		w.yieldPermitIfDue(now)
	}
	return true
}

// runAfterUnpark does what may have come due while w was parked.
func (w *Worker) runAfterUnpark() {
	m, now := &w.maintenance, goruntime.Now()
	m.refillTime = now
	m.yielder.Reset(now)
	goroutine := w.sched.Goroutine()
	w.sched.SetGoroutine(0)
	w.pool.placer.UpdateIfDue(now)
	w.updatePin(now)
	w.sched.SetGoroutine(goroutine)
	w.chooseFairnessSource(now)
}

// finishTask follows each top-level task, and reports whether maintenance ran.
func (w *Worker) finishTask() bool {
	if len(w.slots) > 0 {
		w.clearFrames()
	}
	w.resetTaskState()
	if w.sched.State() == sched.Retaken {
		w.avoidPinning(nil)
		w.maintenance.yielder.Reset(goruntime.Now()) // it has blocked, and so let others have its P
	}
	return w.consumeBudget(taskCost)
}

// resetTaskState forgets what maintenance has learned of the last top-level task.
func (w *Worker) resetTaskState() {
	w.maintenance.sliceStart, w.maintenance.taskStart = 0, 0
	w.surplus = surplusLimit{forkCount: initialSurplusForks}
}

// canRunFollowUp is finishTask for a worker that has its next task at hand, from a
// group, a tree or a continuation. It reports whether w may run that task, rather
// than look for one in the usual order.
func (w *Worker) canRunFollowUp() bool {
	p := w.pool
	if w.finishTask() && (w.partition.node.LoadControl().Hints()&sched.AnyWork != 0 || p.sched.IsWorkPending()) {
		w.maintenance.nextTime = 0 // so that runTasks checks the other nodes too
		w.budget.Set(0)
		w.maintenance.prefersOwn = !w.maintenance.prefersOwn
		return false
	}
	return !p.urgentQueue.Occupied() && !(*schedOwner)(w).HasBroadcast() && !w.hasForeignThreadLock() && w.sched.TryContinue()
}
