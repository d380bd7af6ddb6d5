package pool

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/queue"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// A Group runs a set of tasks and collects their first error, as errgroup does
// with goroutines. Groups nest: a task that waits for one runs its tasks.
//
// Its tasks may block anywhere, and need no [Worker.Block]. At most Parallelism of them
// compute at once; how many are blocked is bounded only by the group's limit and an
// explicit Config.MaxSpares.
//
// The zero Group uses the [Common] pool, has no limit, and cancels nothing.
type Group struct {
	// Set by NewGroup, or under the lock by the first call of Go.
	route     route
	ctx       contextSource
	cancelCtx context.CancelCauseFunc
	proxy     proxyTask

	tasks           queue.Queue[groupTask] // its lock guards the fields below
	limit           int
	hasLimit        bool
	runningCount    asm.Owned // also read without the lock, by getLinkLocked
	proxyCount      int       // in the pool's queues
	proxyQueue      *taskQueue
	hasAwaitedProxy bool
	hasProducer     bool // an external goroutine is adding tasks, and likely to add more
	hasStopHook     bool
	stopHook        stopHook
	link            *groupLink // the latest that getLinkLocked made
	err             error

	idleWaiters     waitList // callers of Wait that run no tasks
	helpers         waitList // tasks in Wait, which need to know of new tasks too
	capacityWaiters waitList // callers of Go, at the limit
}

type groupTask struct {
	fn         func(*Worker) error
	attributes goruntime.Attributes
	groups     *groupLink
}

var errZeroLimit = errors.New("pool: Group.Go with a limit of 0, under which no task can ever start")

// NewGroup returns a group whose tasks run on e, and their context. That is canceled
// when a task fails, when Wait returns, or when Shutdown stops the pool before
// the group's tasks have ended. Tasks still run after it is canceled.
func NewGroup(ctx context.Context, e Executor) (*Group, context.Context) {
	g := &Group{route: e.route().resolve(Current())}
	g.ctx.parent, g.cancelCtx = context.WithCancelCause(ctx)
	return g, g.ctx.parent
}

// SetLimit lets at most n of the group's tasks be in progress at once, blocked
// or not. A negative n means no limit. It panics if any task is unfinished.
func (g *Group) SetLimit(n int) {
	g.tasks.Lock()
	unfinishedCount := g.countUnfinishedLocked()
	if unfinishedCount == 0 {
		g.limit, g.hasLimit = n, n >= 0
	}
	g.tasks.Unlock()
	if unfinishedCount > 0 {
		panic(fmt.Sprintf("pool: SetLimit on a Group with %d unfinished tasks", unfinishedCount))
	}
}

// Go adds a task to the group. At the limit it blocks until a task has ended, unless
// the caller descends from one of the group's tasks: it then queues fn, so a group's
// tasks can add more. Outside the pool's tasks it also blocks while Config.MaxQueued
// of the group's tasks are queued. If the pool rejects the task, that is the group's error.
func (g *Group) Go(fn func(*Worker) error) { g.add(fn, true, false) }

// TryGo is Go if the group is under its limit, and reports whether it was.
func (g *Group) TryGo(fn func(*Worker) error) bool { return g.add(fn, false, false) }

// addDelayingTermination is add for an external caller that must queue a proxy. Until
// it has, nothing else tells a closing pool of the task.
func (g *Group) addDelayingTermination(fn func(*Worker) error, mustAdd bool) bool {
	g.route.pool.delayTermination()
	defer g.route.pool.allowTermination()
	return g.add(fn, mustAdd, true)
}

func (g *Group) add(fn func(*Worker) error, mustAdd, isDelaying bool) bool {
	if fn == nil {
		panic(errNilTask)
	}
	w := Current()
	for {
		g.tasks.Lock()
		if !g.hasStopHook {
			g.prepareLocked(w)
		}
		p, isInternal := g.route.pool, g.route.isInternal(w)
		canPassLimit := mustAdd && g.getLimitLocked() > 0 && w != nil && w.scope.groups.contains(g)
		ignoresMaxQueued := mustAdd && isInternal
		switch {
		case p.isRejecting(w):
			g.tasks.Unlock()
			g.recordError(p.life.rejectionErr)
			g.capacityWaiters.wake(1) // we may have been woken for that capacity
			return false
		case !canPassLimit && !g.hasCapacityLocked(ignoresMaxQueued):
			isZeroLimit := g.getLimitLocked() == 0
			g.tasks.Unlock()
			if mustAdd && isZeroLimit {
				g.recordError(errZeroLimit)
			}
			if !mustAdd || isZeroLimit {
				return false
			}
			g.waitForCapacity(w, ignoresMaxQueued)
		case !isInternal && !p.isCommon && !isDelaying && g.countMissingProxiesLocked(1) > 0:
			g.tasks.Unlock()
			return g.addDelayingTermination(fn, mustAdd)
		default:
			g.tasks.Push(groupTask{fn, getCallerAttributes(w), g.getLinkLocked(w)})
			g.hasProducer = !isInternal
			g.unlockAndQueueProxies(w, asWaiter)
			g.helpers.wakeAll()
			return true
		}
	}
}

// prepareLocked readies an idle group for tasks.
func (g *Group) prepareLocked(caller *Worker) {
	if g.route.pool == nil {
		g.route.pool = Common().resolve(caller)
		g.ctx.parent = g.route.pool.ctx.parent
	}
	if g.proxy.source == nil {
		g.proxy = proxyTask{(*groupRunner)(g), &g.ctx}
	}
	// A pool that is stopping may still be reading the hook, from its last use.
	p := g.route.pool
	g.hasStopHook = !p.life.hasReached(stopping) && p.tryAddStopHook(&g.stopHook, (*groupRunner)(g))
}

// removeStopHookLocked lets the pool forget a group without tasks, which may never see a Wait.
func (g *Group) removeStopHookLocked() {
	if g.hasStopHook {
		g.hasStopHook = false
		g.stopHook.remove()
	}
}

func (g *Group) getLimitLocked() int {
	if g.hasLimit {
		return g.limit
	}
	return math.MaxInt
}

func (g *Group) countUnfinishedLocked() int { return g.tasks.Count() + int(g.runningCount.Get()) }

func (g *Group) hasCapacityLocked(ignoresMaxQueued bool) bool {
	return g.countUnfinishedLocked() < g.getLimitLocked() && (ignoresMaxQueued || g.tasks.Count() < g.route.pool.config.getMaxQueued())
}

// countStartableLocked returns how many tasks the limit lets start, if addedCount more were queued.
func (g *Group) countStartableLocked(addedCount int) int {
	return min(g.tasks.Count()+addedCount, g.getLimitLocked()-int(g.runningCount.Get()))
}

// waitForCapacity leaves the tasks to other workers if there can be any: one that w
// ran might wait for a task that w has yet to add.
func (g *Group) waitForCapacity(w *Worker, ignoresMaxQueued bool) {
	if w != nil && w.pool.sched.IsSpareLimitReached() && w.canRunInline(context.Background(), g.route) {
		g.tasks.Lock()
		canStart := g.countStartableLocked(0) > 0
		g.tasks.Unlock()
		if canStart {
			g.runInline(w, asProducer)
			return
		}
	}
	g.sleep(&g.capacityWaiters, w, func() bool { return g.hasCapacityLocked(ignoresMaxQueued) })
}

// Wait waits for all the group's tasks, and returns the first error. A
// [*PanicError] goes before any other.
func (g *Group) Wait() error {
	w := Current()
	for {
		g.tasks.Lock()
		g.hasProducer = false
		if g.countUnfinishedLocked() == 0 {
			break
		}
		canHelp := w != nil && w.canRunInline(context.Background(), g.route)
		canStart := g.countStartableLocked(0) > 0
		g.tasks.Unlock()
		if canHelp && canStart {
			w.consumeBudget(taskCost)
			g.runInline(w, asWaiter)
			continue
		}
		list := &g.helpers
		if w == nil {
			list = &g.idleWaiters
		}
		g.sleep(list, w, func() bool { return g.countUnfinishedLocked() == 0 || canHelp && g.countStartableLocked(0) > 0 })
	}
	g.removeStopHookLocked()
	err, staleCount, proxyQueue := g.err, g.proxyCount, g.proxyQueue
	g.proxyQueue, g.link = nil, nil
	g.tasks.Unlock()
	for i := 0; i < staleCount && w != nil && proxyQueue != nil; i++ {
		proxyQueue.RemoveStale() // a task that waits in a loop might never let a worker drop them
	}
	if g.cancelCtx != nil {
		g.cancelCtx(err)
	}
	return err
}

// sleep waits on list until isReadyLocked may be true.
func (g *Group) sleep(list *waitList, w *Worker, isReadyLocked func() bool) {
	needsAwaitedProxy := false
	check := func() bool {
		g.tasks.Lock()
		defer g.tasks.Unlock()
		if isReadyLocked() {
			return true
		}
		// A worker that does not run the tasks must make sure that another can.
		needsAwaitedProxy = w != nil && !g.hasAwaitedProxy && g.countStartableLocked(0) > 0
		g.hasAwaitedProxy = g.hasAwaitedProxy || needsAwaitedProxy
		return needsAwaitedProxy
	}
	// Each check takes the lock from the workers, so let them get through some tasks first.
	pauseCount := min(3+3*g.tasks.Peek()/2, 128)
	if !spin.Until(g.route.pool.getSpinTimeout(w), pauseCount, check) {
		list.sleep(w, func() bool { return needsAwaitedProxy || check() }, nil, nil)
	}
	if needsAwaitedProxy && g.route.pushAwaited(entry{task: (*awaitedProxyTask)(&g.proxy)}) != nil {
		g.abort(errStopped)
	}
}

// recordError keeps err, unless the group has an error that goes before it.
func (g *Group) recordError(err error) {
	g.tasks.Lock()
	g.err = mergeErrors(g.err, err)
	err = g.err
	g.tasks.Unlock()
	if g.cancelCtx != nil {
		g.cancelCtx(err)
	}
}

// abort drops the tasks that have not started, and returns how many there were.
func (g *Group) abort(err error) int {
	droppedCount := g.tasks.Lock()
	for range droppedCount {
		g.tasks.PopFront()
	}
	if droppedCount > 0 {
		g.err = mergeErrors(g.err, err)
	}
	g.tasks.Unlock()
	if g.cancelCtx != nil {
		g.cancelCtx(err)
	}
	g.capacityWaiters.wakeAll()
	g.helpers.wakeAll()
	g.idleWaiters.wakeAll()
	return droppedCount
}
