package pool

import "github.com/forkjoin/forkjoin/pool/timeline"

// Block runs fn, which may block for a long time, while another worker takes over
// w's share of the parallelism. It then waits until fewer than Parallelism tasks
// are running.
//
// The pool also detects blocking that is not declared. Block is for a task that must
// not exceed Parallelism afterwards. In a loop of package par, it also lets another
// call start.
//
// fn runs without w's pin, so a process that it starts may use all CPUs.
func (w *Worker) Block(fn func()) {
	w.checkGoroutine()
	if fn == nil {
		panic(errNilTask)
	}
	if !w.sched.IsBlocked() {
		if observer := w.observer; observer != nil {
			observer.BeforeBlock()
			defer observer.AfterBlock()
		}
		w.clearFrames()
		w.maintenance.isInBlock = true
		w.sched.TransitionToBlocked()
		defer w.resume(w.beginBlockEvent())
	}
	w.avoidPinning(nil)
	if t := w.thread.Load(); w.pool.placer.ClearAffinity(t) {
		defer w.pool.placer.RestoreAffinity(t)
	}
	fn()
}

// beginWait releases w's permit for a wait on the pool itself. That holds no thread
// and ends when other tasks progress, so the soft limit on spares does not count it.
func (w *Worker) beginWait() span {
	w.sched.AddExemption(1)
	w.sched.TransitionToBlocked()
	w.sched.AddExemption(-1)
	return w.beginBlockEvent()
}

func (w *Worker) beginBlockEvent() span { return w.beginEvent(timeline.Block) }

// resume waits for a permit, and ends the event of the wait.
func (w *Worker) resume(event span) {
	w.sched.TransitionToResumed()
	w.recordResumption(event)
}

// finishWait is resume for a worker that has been granted its permit.
func (w *Worker) finishWait(event span) {
	w.sched.FinishWait()
	w.recordResumption(event)
}

func (w *Worker) recordResumption(event span) {
	w.maintenance.sliceStart, w.maintenance.isInBlock = 0, false
	event.end()
}

// suspendBlock undoes Block until restore is called, so that a task can be run from inside one.
func (w *Worker) suspendBlock() (restore func()) {
	t := w.thread.Load()
	wasCleared := w.pool.placer.RestoreAffinity(t)
	w.resume(span{})
	return func() {
		w.maintenance.isInBlock = true
		w.sched.TransitionToBlocked()
		if wasCleared {
			w.pool.placer.ClearAffinity(t)
		}
	}
}
