package pool

import (
	"context"
	"unsafe"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/pool/internal/placement"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
)

// This file implements what package par needs of the pool. Package taskapi documents it.

func init() { taskapi.Run, taskapi.RunWith = runForPar, runForParWith }

func runForPar(fn func(taskapi.Worker) error) error { return runForParWith(taskapi.Options{}, fn) }

func runForParWith(options taskapi.Options, fn func(taskapi.Worker) error) error {
	if w := Current(); w != nil {
		return w.runInCurrentScope(options, fn)
	}
	return Common().resolve(nil).runExternal(options, fn)
}

func (p *Pool) runExternal(options taskapi.Options, fn func(taskapi.Worker) error) error {
	if p.life.hasReached(draining) {
		return p.life.rejectionErr
	}
	w := p.attachUnboundedWorker(asm.Goroutine())
	defer w.detachExternalWorker()
	return w.runInCurrentScope(options, fn)
}

func (w *Worker) runInCurrentScope(options taskapi.Options, fn func(taskapi.Worker) error) error {
	c := w.getInlineCall()
	c.scope, c.parFn = *w.scope, fn
	c.scope.attributes = getCallerAttributes(w)
	if w.isExternal && w.depth.Get() == 0 {
		c.scope.externalCaller = w
	}
	if options.Context != nil {
		c.ctx.init(w.pool, options.Context)
		c.scope.ctx = &c.ctx
	}
	c.propagatesPanic = options.PropagatesPanic
	return w.runInline(c)
}

// A parWorker is a Worker with the methods of [taskapi.Worker].
type parWorker Worker

func (w *parWorker) Index() int           { return int(w.index) }
func (w *parWorker) Node() int            { return w.partition.Node() }
func (w *parWorker) Block(fn func())      { (*Worker)(w).Block(fn) }
func (w *parWorker) Parallelism() int     { return w.pool.sched.Limits().Parallelism }
func (w *parWorker) PoolID() uintptr      { return uintptr(unsafe.Pointer(w.pool)) }
func (w *parWorker) ConsumeBudget()       { (*Worker)(w).consumeBudget(1) }
func (w *parWorker) RunMaintenance()      { (*Worker)(w).runMaintenance() }
func (w *parWorker) JoinStolen(mark int)  { (*Worker)(w).drain(mark) }
func (w *parWorker) Scope() taskapi.Scope { return w.scope }
func (w *parWorker) IsNodeBound() bool    { return w.scope.IsNodeBound() }

func (w *parWorker) IsPermitNeeded() bool {
	return w.pool.sched.IsWorkPending() || w.pool.sched.IsPermitOwed()
}

func (w *parWorker) FreePermitCount() int {
	p := w.pool
	if !p.sched.Limits().CanSpin || p.life.hasReached(draining) {
		return 0
	}
	return p.sched.FreePermitCount()
}

func (w *parWorker) SetBlockObserver(observer taskapi.BlockObserver) (previous taskapi.BlockObserver) {
	previous, w.observer = w.observer, observer
	if previous == nil && observer != nil {
		w.sched.AddExemption(1)
	} else if previous != nil && observer == nil {
		w.sched.AddExemption(-1)
	}
	return previous
}

func (w *parWorker) RunInScope(s taskapi.Scope, fn func(taskapi.Worker) error) error {
	c := (*Worker)(w).getInlineCall()
	c.scope, c.parFn = *s.(*scope), fn
	return (*Worker)(w).runInline(c)
}

func (w *parWorker) NodeWorkers() (nodes []taskapi.NodeWorkers, topology *numa.Topology) {
	p := w.pool
	layout := p.placer.Layout()
	if len(p.partitions) == 1 || w.scope.IsNodeBound() || layout.Mode == placement.None {
		return nil, nil
	}
	for i, pt := range p.partitions {
		if workerCount := len(layout.Nodes[i].WorkerCPUs); workerCount > 0 {
			nodes = append(nodes, taskapi.NodeWorkers{Node: pt.Node(), Workers: workerCount})
		}
	}
	if len(nodes) < 2 {
		return nil, nil
	}
	return nodes, p.config.Topology
}

// A stealOnlyFrame is a frame that only a thief runs.
type stealOnlyFrame struct {
	actionFrame[int]
	parFn func(taskapi.Worker, int)
}

func (*stealOnlyFrame) discard(*Worker) {}

func (fr *stealOnlyFrame) clear() { fr.scope, fr.parFn = nil, nil }

func (w *parWorker) ForkStealOnly(f func(taskapi.Worker, int), a, b int) (mark int) {
	worker := (*Worker)(w)
	mark = w.deque.Top()
	worker.pushStealOnly(f, a)
	if b != 0 {
		worker.pushStealOnly(f, b)
	}
	// The owner may not fork again for a long time, so publish both now.
	s := w.deque.Lock()
	s.Split = w.deque.Top()
	w.deque.Unlock(s)
	if w.stolenFrame != nil {
		w.stolenFrame.unparkOwner()
	}
	w.sched.SignalWork(worker.getForkHints(s.Base))
	worker.consumeBudget(1)
	return mark
}

func (w *Worker) pushStealOnly(f func(taskapi.Worker, int), argument int) {
	var fr *stealOnlyFrame
	t := w.deque.Top()
	if t < len(w.slots) {
		fr, _ = w.slots[t].(*stealOnlyFrame)
	}
	if fr == nil {
		fr = prepareFrame[stealOnlyFrame](w, false)
	}
	if fr.f == nil {
		fr.f = func(w *Worker, argument int) { fr.parFn((*parWorker)(w), argument) }
	}
	fr.scope, fr.parFn, fr.a = w.scope, f, argument
	w.deque.Push(t)
}

// A remoteTask is a task that is queued on behalf of a running one.
type remoteTask struct{ Future[struct{}] }

func (w *parWorker) SubmitRemote(from taskapi.Scope, node int, fn func(taskapi.Worker)) taskapi.RemoteTask {
	p, t := w.pool, new(remoteTask)
	t.pool, t.isTask, t.scope.ctx, t.ctx.parent = p, true, &p.ctx, context.Background()
	if from != nil {
		t.scope = *from.(*scope)
	}
	t.fn = func(w *Worker) (struct{}, error) {
		fn((*parWorker)(w))
		return struct{}{}, nil
	}
	pt := w.partition
	for _, other := range p.partitions {
		if other.Node() == node {
			pt = other
		}
	}
	target := destination{&pt.sharedQueues[int(w.index)%len(pt.sharedQueues)].taskQueue, pt, nil, sched.Shared}
	if pt = t.scope.boundPartition; pt != nil {
		target = destination{&pt.boundQueue.taskQueue, pt, nil, sched.NodeBound}
	}
	t.queue = target.queue
	_ = target.push(entry{task: t}, true, false) // if the pool is stopping, CancelOrWait finds it unstarted
	return t
}

// cancel leaves the task to CancelOrWait: it is no task of the user's to count.
func (*remoteTask) cancel() bool { return false }

func (t *remoteTask) CancelOrWait() error {
	if t.tryAbandon(context.Canceled) {
		t.scope = scope{} // it may stay in its queue for a while
		return nil
	}
	if w := Current(); w != nil {
		observer := w.observer
		w.observer = nil
		defer func() { w.observer = observer }()
	}
	_, err := t.Wait(context.Background())
	return err
}
