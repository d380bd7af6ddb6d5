package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/fence"
	"github.com/forkjoin/forkjoin/pool/internal/goroutinelocal"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
)

// A phase is a stage in a pool's life. It only advances, and may skip stopping.
type phase int32

const (
	open       phase = iota
	draining         // external work is rejected
	stopping         // all new work is rejected, and queued work canceled
	ending           // no task is left; the workers are exiting
	terminated       // they have exited
)

type lifecycle struct {
	phase        atomic.Int32
	watcherCount atomic.Int32  // reasons for the last busy worker to call checkQuiescence
	rejectionErr error         // what rejected work is told
	done         chan struct{} // nil for the common pool
	_            asm.Pad

	goroutineCount atomic.Int32 // of workers, and one more until ending
	canceledCount  atomic.Int64 // tasks that stop has canceled
	terminateCount atomic.Int32 // see delayTermination
	stopOnce       sync.Once
	wasForced      bool // stop found unfinished work; read after stopOnce.Do

	mu            sync.Mutex    // orders changes of phase, and calls of isQuiescent
	quiescentChan chan struct{} // closed at the next quiescent moment; nil if nobody waits for one
	drainHooks    waitList      // callbacks for the start of an orderly shutdown

	// The tasks' hooks fire before the contexts', so that they can count what they cancel.
	taskHooks, contextHooks hookLists
}

// hookLists are several, to keep goroutines apart.
type hookLists [8]struct {
	waitList
	_ asm.Pad
}

func (lists *hookLists) wakeAll() {
	for i := range lists {
		lists[i].wakeAll()
	}
}

func (l *lifecycle) init() {
	l.rejectionErr = ErrClosed
	l.goroutineCount.Store(1)
}

func (l *lifecycle) hasReached(ph phase) bool { return phase(l.phase.Load()) >= ph }

// tryAdvance moves on to ph, and reports whether that is a change.
func (l *lifecycle) tryAdvance(ph phase) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hasReached(ph) {
		return false
	}
	l.phase.Store(int32(ph))
	return true
}

var errOwnTask = errors.New("called from one of the pool's own tasks, it would wait for itself")

// Quiesce waits until no task is queued or running, or ctx is canceled. Delayed tasks
// that are not yet due do not count, nor do continuations that are not yet ready.
func (p *Pool) Quiesce(ctx context.Context) error {
	w, err := p.checkWait(ctx, "Quiesce")
	if err != nil {
		return err
	}
	p = p.resolve(w)
	l := &p.life
	if l.hasReached(terminated) {
		return nil
	}
	l.watcherCount.Add(1)
	defer l.watcherCount.Add(-1)
	l.mu.Lock()
	if l.quiescentChan == nil {
		l.quiescentChan = make(chan struct{})
	}
	quiescentChan := l.quiescentChan
	l.mu.Unlock()
	p.checkQuiescence()
	return waitForClose(ctx, w, quiescentChan)
}

// Close rejects new external work, waits for all accepted work, and then
// for the workers to exit. Accepted tasks may still fork and submit. It may be
// called more than once; on the Common pool it does nothing.
func (p *Pool) Close() error { return p.shutdown(context.Background(), "Close") }

// Shutdown is Close until ctx is canceled. It then cancels every task that has not
// started and the context of those that have, and returns a [*ShutdownError]
// without waiting for them. [Pool.Done] tells when they have ended.
func (p *Pool) Shutdown(ctx context.Context) error { return p.shutdown(ctx, "Shutdown") }

// Done returns a channel that is closed when the pool has been closed, and its
// last task and worker have ended.
func (p *Pool) Done() <-chan struct{} { return p.resolve(nil).life.done }

// A ShutdownError says that Shutdown ran out of time.
type ShutdownError struct {
	Cancelled int   // tasks that never started
	Err       error // the context's error
}

func (e *ShutdownError) Error() string {
	return fmt.Sprintf("pool: Shutdown cancelled %d tasks: %v", e.Cancelled, e.Err)
}

// Unwrap returns Err.
func (e *ShutdownError) Unwrap() error { return e.Err }

func (p *Pool) shutdown(ctx context.Context, name string) error {
	if p.isCommon {
		return nil
	}
	w, err := p.checkWait(ctx, name)
	if err != nil {
		return err
	}
	if inBubble := p.resolve(w); inBubble != p {
		err = inBubble.drainOrStop(ctx, w)
	}
	return cmp.Or(err, p.drainOrStop(ctx, w))
}

func (p *Pool) drainOrStop(ctx context.Context, caller *Worker) error {
	l := &p.life
	if l.tryAdvance(draining) {
		l.watcherCount.Add(1)
		p.placer.Close()
		p.capacityWaiters.wakeAll()
		l.drainHooks.wakeAll()
	}
	p.checkQuiescence()
	err := waitForClose(ctx, caller, l.done)
	if err == nil {
		return nil
	}
	l.stopOnce.Do(p.stop)
	if !l.wasForced && !p.hasRunningTask() {
		return nil // all the work was done; only idle workers are left to exit
	}
	return &ShutdownError{Cancelled: int(l.canceledCount.Load()), Err: err}
}

// checkWait returns the caller's Worker, or why it may not wait for the pool.
func (p *Pool) checkWait(ctx context.Context, name string) (*Worker, error) {
	w := Current()
	switch {
	case ctx == nil:
		return nil, errNilContext
	case w != nil && w.pool.public == p:
		return nil, fmt.Errorf("pool: %s: %w", name, errOwnTask)
	}
	return w, nil
}

// waitForClose waits for ch, or returns ctx's error. w is the caller's Worker, or nil.
func waitForClose(ctx context.Context, w *Worker, ch <-chan struct{}) error {
	if w != nil && !w.sched.IsBlocked() {
		defer w.resume(w.beginWait())
	}
	select {
	case <-ch:
	case <-ctx.Done():
	}
	if isClosed(ch) {
		return nil
	}
	return ctx.Err()
}

// stop cancels all queued work. No queue takes more once the phase has changed.
func (p *Pool) stop() {
	l := &p.life
	if !l.tryAdvance(stopping) {
		return
	}
	// A worker may still be searching although all the work is done.
	l.wasForced = p.hasRunningTask() || l.terminateCount.Load() > 0
	for q := range p.taskQueues {
		for e := popOne(q, false); e.task != nil; e = popOne(q, false) {
			p.cancelTask(e.task)
		}
	}
	p.waitForBatchMoves() // so that canceledCount includes them
	// Only now, or the tasks that end at once would start those still queued.
	l.taskHooks.wakeAll()
	l.contextHooks.wakeAll()
	p.cancelCtx(errStopped)
	l.wasForced = l.wasForced || l.canceledCount.Load() > 0
	p.checkQuiescence()
}

func (p *Pool) cancelTask(t task) {
	if t.cancel() {
		p.life.canceledCount.Add(1)
	}
}

// hasRunningTask reports whether a worker is in a task, or between two.
func (p *Pool) hasRunningTask() bool {
	for _, w := range p.registry.listWorkers(nil) {
		if state := w.sched.State(); state != sched.Stopped && state != sched.Parked && state != sched.Searching {
			return true
		}
	}
	return false
}

// A stopHook is a callback's place among those that stop fires.
type stopHook struct {
	waiter
	list *waitList
}

// tryAddStopHook arranges for c to fire when the pool stops, unless it has stopped.
func (p *Pool) tryAddStopHook(h *stopHook, c callback) bool {
	l := &p.life
	h.callback = c
	lists := &l.taskHooks
	if _, isContext := c.(*contextWatcher); isContext {
		lists = &l.contextHooks
	}
	h.list = &lists[goroutinelocal.Hash(uint64(uintptr(asm.G())))>>29].waitList
	return h.list.tryAdd(&h.waiter, func() bool { return l.hasReached(stopping) })
}

func (h *stopHook) remove() {
	if h.list != nil {
		h.list.tryRemove(&h.waiter)
	}
}

// checkQuiescence acts if no task is queued or running. Whatever may bring that
// about calls it afterwards, if there are watchers.
func (p *Pool) checkQuiescence() {
	l := &p.life
	l.mu.Lock()
	isDelayed := l.terminateCount.Load() > 0 // first: whoever has allowed termination since has queued its work
	isQuiescent := p.isQuiescent()
	chaos.Point()
	if isQuiescent && l.quiescentChan != nil {
		close(l.quiescentChan)
		l.quiescentChan = nil
	}
	isEnding := isQuiescent && !isDelayed && l.hasReached(draining) && !l.hasReached(ending)
	if isEnding {
		l.phase.Store(int32(ending))
	}
	l.mu.Unlock()
	if isEnding {
		p.sched.Terminate()
		p.releaseGoroutine()
	}
}

// isQuiescent reports whether the queues were empty while the scheduler was idle. Only
// a worker with a permit moves tasks between queues, so one pass over them is enough.
func (p *Pool) isQuiescent() bool {
	// The scheduler does not count the external callers of package par.
	if !p.sched.BeginQuiescenceCheck() || p.isCommon && p.hasRunningTask() {
		return false
	}
	for q := range p.taskQueues {
		chaos.Point()
		if q.Len() > 0 {
			return false
		}
	}
	return p.sched.EndQuiescenceCheck()
}

// releaseGoroutine counts the exit of a worker's goroutine. The last call terminates the pool.
func (p *Pool) releaseGoroutine() {
	l := &p.life
	if l.goroutineCount.Add(-1) > 0 {
		return
	}
	p.sched.StopMonitor()
	p.cancelCtx(ErrClosed)
	for _, pt := range p.partitions {
		pt.dropExternalWorkers()
	}
	fence.WaitForRegistration()
	l.phase.Store(int32(terminated))
	close(l.done)
}

// delayTermination keeps a closed pool from terminating until allowTermination, for
// the sake of work that is in no queue yet. Check the phase after calling it.
func (p *Pool) delayTermination() {
	l := &p.life
	l.terminateCount.Add(1)
	if l.hasReached(draining) {
		l.mu.Lock()
		defer l.mu.Unlock() // a checkQuiescence that missed the count is over
	}
}

func (p *Pool) allowTermination() {
	l := &p.life
	if l.terminateCount.Add(-1) == 0 && l.hasReached(draining) {
		p.checkQuiescence()
	}
}

// isRejecting reports whether the pool rejects new work from caller, which may be nil.
func (p *Pool) isRejecting(caller *Worker) bool {
	return p.life.hasReached(stopping) || p.life.hasReached(draining) && !p.route().isInternal(caller)
}

// tryAccept admits work that is in no queue, unless the pool rejects work from caller,
// which may be nil. Until releaseAccepted, Close waits for it and stop fires onStop.
func (p *Pool) tryAccept(caller *Worker, hook *stopHook, onStop callback) bool {
	p.delayTermination()
	if p.isRejecting(caller) || !p.tryAddStopHook(hook, onStop) {
		p.allowTermination()
		return false
	}
	return true
}

func (p *Pool) releaseAccepted(hook *stopHook) {
	hook.remove()
	p.allowTermination()
}
