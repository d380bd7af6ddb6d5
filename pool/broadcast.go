package pool

import (
	"context"
	"errors"
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
)

// broadcastTimeout is how long a task's Broadcast waits for a blocked worker.
const broadcastTimeout = 5 * time.Millisecond >> chaos.Shrink

// Broadcast runs fn once on each of the pool's Parallelism core workers,
// starting those that are not running, and returns their errors joined. A busy
// worker runs fn after its current task. If ctx is canceled, the calls that have not
// started are skipped.
//
// When a task calls Broadcast, a blocked worker may be waiting for that very
// task. A new worker on the same node then runs fn instead.
func (p *Pool) Broadcast(ctx context.Context, fn func(*Worker) error) error {
	if err := checkCall(ctx, fn == nil); err != nil {
		return err
	}
	caller := Current()
	p = p.resolve(caller)
	p.placer.Update()
	var tasks []*broadcastTask
	for i, node := range p.sched.Limits().Nodes {
		for cpuIndex := range node.CoreCount {
			t := &broadcastTask{partition: p.partitions[i]}
			t.fn = func(w *Worker) (struct{}, error) { return struct{}{}, fn(w) }
			t.initTask(ctx, p.route(), caller)
			t.deliver(cpuIndex, caller)
			tasks = append(tasks, t)
		}
	}
	for _, t := range tasks {
		if caller != nil && t.worker == caller {
			t.runOnCaller(caller)
		}
	}
	var errs []error
	for _, t := range tasks {
		errs = append(errs, t.waitForResult(caller))
	}
	return errors.Join(errs...)
}

// A broadcastTask is one call of a Broadcast.
type broadcastTask struct {
	Future[struct{}]
	partition *Partition
	worker    *Worker // that it was delivered to
}

// deliver queues the task for the core worker of cpuIndex, or for a new worker.
func (t *broadcastTask) deliver(cpuIndex int, caller *Worker) {
	p := t.pool
	p.delayTermination() // between the check and the push
	defer p.allowTermination()
	if p.isRejecting(caller) {
		t.tryAbandon(p.life.rejectionErr)
		return
	}
	t.partition.node.Deliver(cpuIndex, func(target *sched.Worker) {
		t.worker = getWorker(target)
		if t.worker != caller {
			q := &t.worker.getQueues().broadcast
			q.Lock()
			q.Push(entry{task: &t.Future})
			q.Unlock()
		}
	})
	if p.life.hasReached(stopping) { // stop may have passed the queue already
		t.tryAbandon(errStopped)
	}
}

func (t *broadcastTask) runOnCaller(caller *Worker) {
	if caller.sched.IsBlocked() {
		defer caller.suspendBlock()()
	}
	t.run(caller, noAttributes)
}

func (t *broadcastTask) waitForResult(caller *Worker) error {
	for canRedeliver := caller != nil; t.Status() <= Running; {
		var skipped, timeout <-chan struct{}
		cancel := func() {}
		if t.loadStatus() == Pending {
			skipped = t.ctx.parent.Done()
			if canRedeliver {
				var ctx context.Context
				ctx, cancel = context.WithTimeout(context.Background(), broadcastTimeout)
				timeout = ctx.Done()
			}
		}
		t.waiters.sleep(caller, t.isDone, skipped, timeout)
		cancel()
		if canRedeliver && t.loadStatus() == Pending && t.worker.depth.Peek() > 0 && t.worker.sched.IsWaiting() {
			t.deliver(sched.NoCPUIndex, caller)
			canRedeliver = false
		}
	}
	return t.err
}
