package pool

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/queue"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// This file runs a tree's steps. Unlike a Group, a tree has a queue for each worker,
// which takes its own newest step or else another's oldest.

type readySteps struct {
	shards []shard // a power of two of them, by Worker.index

	// Whoever adds a step locks a shard and then reads these. Whoever changes
	// them then reads every shard with Len, so one of the two sees the other.
	proxyCount         atomic.Int32 // in the pool's queues
	passiveWaiterCount atomic.Int32 // tasks in Wait that may not run the steps
	hasAwaitedProxy    atomic.Bool  // one is queued or running
	helpers            waitList     // tasks in Wait that may
}

type shard struct {
	queue.Queue[*Completer]
	guard queue.StarvationGuard // under the lock
	_     asm.Pad
}

func (r *readySteps) getShard(index int) *shard { return &r.shards[index&(len(r.shards)-1)] }

func (r *readySteps) put(index int, c *Completer) {
	s := r.getShard(index)
	s.Lock()
	s.Push(c)
	s.Unlock()
}

// takeOwn returns the newest node of a shard, or the oldest if that is starved, or nil.
func (r *readySteps) takeOwn(index int, now time.Duration) (c *Completer) {
	s := r.getShard(index)
	if s.Peek() == 0 {
		return nil
	}
	length := s.Lock()
	switch {
	case length == 0:
	case s.guard.IsOldestDue(length, now, sched.TimeSlice):
		c = s.PopFront()
	default:
		c = s.PopBack()
	}
	s.Unlock()
	return c
}

// steal returns the oldest node of the first shard from origin on that has one, or nil.
func (r *readySteps) steal(origin int) (c *Completer) {
	for i := 0; i < len(r.shards) && c == nil; i++ {
		s := r.getShard(origin + i)
		if s.Peek() == 0 {
			continue
		}
		s.Lock()
		if s.Count() > 0 {
			c = s.PopFront()
		}
		s.Unlock()
	}
	return c
}

func (r *readySteps) countSteps() (count int) {
	for i := range r.shards {
		count += r.shards[i].Len()
	}
	return count
}

// dropSteps empties the queues, and returns how many steps they held.
func (r *readySteps) dropSteps() (count int) {
	for r.countSteps() > 0 {
		for r.steal(0) != nil {
			count++
		}
	}
	return count
}

// submitRoot queues the root's first step, as a submission that the pool may reject.
func (t *tree) submitRoot(step Step, caller *Worker) {
	t.root.next = step
	t.root.waits.StoreRelease(1)
	t.ready.put(0, &t.root)
	t.ready.proxyCount.Store(1)
	d := t.route.findDestination(asm.Goroutine(), caller)
	t.proxyQueue.Store(d.queue)
	if err := d.push(entry{task: &t.proxy}, t.route.isInternal(caller), true); err != nil {
		t.end(err)
	}
}

// push queues c. w is the caller's Worker, or nil.
func (t *tree) push(c *Completer, w *Worker) {
	if t.isOver.Load() {
		return
	}
	index := 0
	if w != nil {
		index = w.Index()
	}
	t.ready.put(index, c)
	chaos.Point()
	t.announceSteps(w, 1)
}

// announceSteps makes sure that a worker will come for the ready steps. It queues a
// proxy unless there are maxProxyCount already.
func (t *tree) announceSteps(w *Worker, maxProxyCount int) {
	r := &t.ready
	if int(r.proxyCount.Load()) < maxProxyCount {
		r.proxyCount.Add(1)
		// A pool that rejects it as closed is stopping, and about to end the tree.
		q, err := t.route.pushAccepted(entry{task: &t.proxy}, w)
		t.proxyQueue.Store(q)
		if errors.Is(err, ErrQueueFull) {
			t.abort(err)
		}
	}
	if r.passiveWaiterCount.Load() > 0 && !r.hasAwaitedProxy.Load() && r.hasAwaitedProxy.CompareAndSwap(false, true) {
		_ = t.route.pushAwaited(entry{task: (*awaitedProxyTask)(&t.proxy)}) // likewise
	}
	r.helpers.wakeAll()
}

// announceRemainingSteps is announceSteps for w, which has used up a proxy or is leaving.
func (t *tree) announceRemainingSteps(w *Worker, maxProxyCount int) {
	chaos.Point()
	if !t.isOver.Load() && t.ready.countSteps() > 0 {
		t.announceSteps(w, maxProxyCount)
	}
}

func (t *tree) runTasks(w *Worker, mode runMode) {
	if mode == asAwaited {
		defer t.announceRemainingSteps(w, 1)
		defer t.ready.hasAwaitedProxy.Store(false)
	} else {
		t.ready.proxyCount.Add(-1)
	}
	t.runSteps(context.Background(), w, mode)
}

func (t *tree) tryDropProxy(bool) bool { return t.isOver.Load() }

func (t *tree) runSteps(ctx context.Context, w *Worker, mode runMode) {
	if t.ready.countSteps() > 0 && t.tryEnter() {
		w.call(t.scope, &stepRunner{tree: t, mode: mode, waitCtx: ctx})
	}
}

// A stepRunner is the body in which one worker runs a series of steps: a call
// for each would cost more than a small step.
type stepRunner struct {
	*tree
	mode          runMode
	waitCtx       context.Context // a waiter leaves when it is canceled
	nextStealTime time.Duration
}

func (s *stepRunner) invoke(w *Worker) {
	addCount(&w.counts.tasks, -1) // call has counted the series
	c := s.pickNode(w, nil)
	s.announceRemainingSteps(w, 1)
	for ; c != nil; c = s.pickNode(w, c) {
		if step := c.next; step != nil {
			c.next = nil
			addCount(&w.counts.tasks, 1)
			if err := step(w, c); err != nil {
				s.abort(err)
			}
			w.drain(w.floor)
		}
		c = c.advance()
		if !s.canContinue(w) {
			if c != nil {
				s.ready.put(w.Index(), c)
			}
			// A proxy of its own lets w come back without a contest.
			s.announceRemainingSteps(w, w.pool.sched.Limits().Parallelism)
			return
		}
	}
}

// pickNode returns the node that w is to run next, or nil. A continuation, c, goes first.
func (s *stepRunner) pickNode(w *Worker, c *Completer) *Completer {
	if s.isOver.Load() {
		return nil
	}
	if s.ctx.Err() != nil {
		s.interrupt()
		return nil
	}
	// Now and then another node goes first: the shard's worker may have left or
	// blocked, and a step may be its own continuation for ever.
	now := w.maintenance.refillTime
	if s.nextStealTime == 0 {
		s.nextStealTime = now + sched.TimeSlice/4
	} else if now >= s.nextStealTime {
		s.nextStealTime = now + sched.TimeSlice/4
		if oldest := s.ready.steal(rand.IntN(len(s.ready.shards))); oldest != nil {
			if c != nil {
				s.push(c, w)
			}
			return oldest
		}
	}
	if c != nil {
		return c
	}
	chaos.Point()
	if c = s.ready.takeOwn(w.Index(), now); c != nil {
		return c
	}
	return s.ready.steal(w.Index() + 1)
}

// canContinue does what is due between two steps, and reports whether to run another.
func (s *stepRunner) canContinue(w *Worker) bool {
	if s.mode == asProxy {
		return w.canRunFollowUp()
	}
	w.consumeBudget(taskCost)
	return s.waitCtx.Err() == nil && (!w.hasForeignThreadLock() || s.mode == asWaiter && w.pool.sched.IsSpareLimitReached())
}

func (s *stepRunner) finish(_ *Worker, failure *PanicError) {
	if failure != nil {
		s.abort(failure.unwrapNested())
	}
	s.leave()
}

// help is how a task waits for the tree, until ctx is canceled.
func (t *tree) help(ctx context.Context, w *Worker) {
	r := &t.ready
	if w.canRunInline(ctx, t.route) {
		t.runStepsUntilOver(ctx, w)
	}
	if t.isOver.Load() || ctx.Err() != nil {
		return
	}
	r.passiveWaiterCount.Add(1)
	defer r.passiveWaiterCount.Add(-1)
	t.announceRemainingSteps(w, 1)
	t.waiters.sleep(w, t.future.isDone, ctx.Done(), nil)
}

func (t *tree) runStepsUntilOver(ctx context.Context, w *Worker) {
	if w.sched.IsBlocked() {
		defer w.suspendBlock()()
	}
	isReady := func() bool { return t.isOver.Load() || t.ready.countSteps() > 0 }
	for !t.isOver.Load() && ctx.Err() == nil && w.canRunInline(ctx, t.route) {
		t.runSteps(ctx, w, asWaiter)
		if !spin.Until(w.pool.getSpinTimeout(w), 4, isReady) {
			t.ready.helpers.sleep(w, isReady, ctx.Done(), nil)
		}
	}
}
