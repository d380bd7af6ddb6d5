package pool

import (
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
)

// A goTask is a task of Go. A function is a pointer, so queueing it allocates nothing.
type goTask func(*Worker)

func (t goTask) run(w *Worker, attributes goruntime.Attributes) {
	w.baseScope.attributes, w.nextTask = attributes, t
	w.call(&w.baseScope, (*goRunner)(w))
}

func (goTask) cancel() bool  { return true }
func (goTask) isStale() bool { return false }

// A boundGoTask is a node-bound goTask. Only its partition's workers ever see it.
type boundGoTask func(*Worker)

func (t boundGoTask) run(w *Worker, attributes goruntime.Attributes) {
	w.baseScope.boundPartition = w.partition
	goTask(t).run(w, attributes)
}

func (boundGoTask) cancel() bool  { return true }
func (boundGoTask) isStale() bool { return false }

// A descendantGoTask is a goTask or boundGoTask that descends from tasks of limited groups.
type descendantGoTask struct {
	task
	groups *groupLink
}

func (t *descendantGoTask) run(w *Worker, attributes goruntime.Attributes) {
	w.baseScope.groups = t.groups
	t.task.run(w, attributes)
}

// A goRunner is the body of the goTask in w.nextTask, and of those that follow it in
// w's batch: finding a task and calling it costs three times what taking the next does.
type goRunner Worker

func (*goRunner) invoke(w *Worker) {
	t, attributes := w.nextTask.(goTask), w.getSelf().LoadAttributes()
	for w.nextTask = nil; t != nil; t = w.takeNextGoTask(attributes) {
		t(w)
	}
}

// finish lets runtime.Goexit pass, as in a goroutine.
func (*goRunner) finish(w *Worker, failure *PanicError) {
	w.baseScope.attributes, w.baseScope.boundPartition, w.baseScope.groups = noAttributes, nil, nil
	if failure != nil && failure.unwrapNested().Value != ErrGoexit { //nolint:errorlint // the value itself
		w.pool.reportPanic(failure)
	}
}

// takeNextGoTask returns the task that findTask would, if that is a goTask of the batch
// and the last one has left the call as it found it, with the given attributes.
func (w *Worker) takeNextGoTask(attributes goruntime.Attributes) (t goTask) {
	p, q := w.pool, w.queues.Load()
	if q == nil || q.batch.Peek() == 0 || q.local.Peek()+q.bound.Peek()+w.deque.Top() > 0 ||
		w.baseScope.boundPartition != nil || w.baseScope.groups != nil {
		return nil
	}
	if w.partition.node.LoadControl().Hints()&sched.Awaited != 0 || p.recorder.Load() != nil || w.getSelf().LoadAttributes() != attributes {
		return nil
	}
	if !w.canRunFollowUp() || w.maintenance.source == otherWorkers || p.sched.IsOverSpareLimit() {
		return nil
	}
	length := q.batch.Lock()
	if length > 0 && q.batch.Front().attributes == w.baseScope.attributes {
		t, _ = q.batch.Front().task.(goTask)
	}
	if t != nil {
		q.batch.PopFront()
		addCount(&w.counts.tasks, 1)
	}
	q.batch.Unlock()
	return t
}
