package loop

import (
	"sync"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
)

// A Spec describes one call of a loop.
type Spec struct {
	N, Grain int
	CallSite uintptr // the key of the loop's cost estimate: the address of its body's code
	Near     Extent
	Progress func(done, total int)

	// Concurrency is the most calls of the body to run at once, blocked or not,
	// or 0 for the pool's parallelism.
	Concurrency int

	// Preemptible says that the body calls ClaimIndex before each index, so that
	// the rest of a chunk can be taken from it.
	Preemptible bool
	// InOrder has the workers advance together from index 0, for a search.
	InOrder bool
}

// A Body is the work of a loop.
type Body interface {
	// Run runs the indices from lo to hi, and returns hi. In a Preemptible loop it
	// returns instead the first index that r.ClaimIndex refuses.
	Run(r *WorkerRange, lo, hi int) int
}

// A Loop runs one loop at a time. It is reused, so that a call allocates
// nothing, and remembers what the loops that it has run cost.
type Loop struct {
	// Set by the caller before any helper arrives.
	spec      Spec
	body      Body
	scope     taskapi.Scope
	cost      cost
	isShort   bool // predicted to be too short to repay a fork
	isSampled bool // every chunk is timed
	fairShare int  // see computeFairShare
	ranges    rangeSet

	// Rarely written.
	stopIndex      asm.Uint64  // the first index to skip, or N
	isMispredicted atomic.Bool // a short loop has turned out long
	limit          asm.Uint64  // of active participants; the watchdog may change it

	// Method values, allocated once.
	runCallerFunc func(taskapi.Worker) error
	runHelperFunc func(taskapi.Worker, int)

	// The synctest bubble that the Loop belongs to, or 0.
	bubble goruntime.Bubble

	_         asm.Pad
	counts    asm.Uint64 // a participantCounts
	_         asm.Pad
	nextIndex asm.Uint64   // if InOrder, the first index that is in no range
	busyTime  atomic.Int64 // spent in the body, by the participants that have exited
	progress  progressReporter
	requests  requestList
	_         asm.Pad

	watchdog watchdog

	// The caller's alone.
	handoff handoff
	costs   costCache
	states  []any
}

func newLoop(bubble goruntime.Bubble) *Loop {
	l := &Loop{bubble: bubble}
	l.runCallerFunc, l.runHelperFunc = l.runCaller, l.runHelper
	l.watchdog.init(l)
	return l
}

var idleLoops = sync.Pool{New: func() any { return newLoop(0) }}

// Get returns an idle Loop. In a synctest bubble that is a new one, because a
// timer or a channel cannot be used on both sides of the boundary.
func Get() *Loop {
	if bubble := goruntime.CurrentBubble(); bubble != 0 {
		return newLoop(bubble)
	}
	return idleLoops.Get().(*Loop)
}

// Put releases l for reuse. After a panic, drop l instead.
func (l *Loop) Put() {
	const maxRetainedRangeCount = 1024 // only blocked calls need more
	if l.bubble == 0 && len(l.ranges.allocated) <= maxRetainedRangeCount {
		idleLoops.Put(l)
	}
}

// GetState returns a T that l keeps between calls, for a Body that would otherwise
// be allocated. The caller clears what it refers to before Put.
func GetState[T any](l *Loop) *T {
	for _, s := range l.states {
		if t, ok := s.(*T); ok {
			return t
		}
	}
	const maxStateCount = 16
	if len(l.states) == maxStateCount {
		l.states = append(l.states[:0], l.states[1:]...)
	}
	t := new(T)
	l.states = append(l.states, t)
	return t
}

// Run runs body as a task of the caller's pool, or else the common one, and
// returns when all of it has ended. The error is a panic, or the pool's rejection.
func (l *Loop) Run(spec *Spec, body Body) error {
	l.spec, l.body = *spec, body
	err := taskapi.Run(l.runCallerFunc)
	l.spec.Near, l.spec.Progress, l.body, l.scope = Extent{}, nil, nil, nil
	l.ranges.clear()
	return err
}

// Stop lets the loop skip the indices from i on. Any participant may call it.
func (l *Loop) Stop(i int) {
	for {
		stopIndex := l.stopIndex.Load()
		if stopIndex <= uint64(i) {
			return
		}
		if l.stopIndex.CompareAndSwap(stopIndex, uint64(i)) {
			break
		}
	}
	l.preemptChunks()
}

// preemptChunks has every participant end its chunk as soon as it can.
func (l *Loop) preemptChunks() {
	for r := range l.ranges.visitAll {
		r.requestPreempt()
	}
}

// markMispredicted records that a short loop has turned out long.
func (l *Loop) markMispredicted() {
	if l.isShort && !l.isMispredicted.Load() {
		l.isMispredicted.Store(true)
		for r := range l.ranges.visitAll {
			l.countExit(r)
		}
	}
}

// isStillShort reports whether the loop is predicted short, and nothing has contradicted that.
func (l *Loop) isStillShort() bool { return l.isShort && !l.isMispredicted.Load() }

func (l *Loop) getGrain() grain   { return grain(l.spec.Grain) }
func (l *Loop) getStopIndex() int { return int(l.stopIndex.Load()) }

// hasUnstartedIndices reports whether a helper could find work. Once it has
// reported false, none ever will.
func (l *Loop) hasUnstartedIndices() bool {
	// takeNextIndices marks a range before it advances nextIndex, so read that first.
	stopIndex := l.getStopIndex()
	return l.spec.InOrder && int(l.nextIndex.Load()) < stopIndex || stopIndex > 0 && l.ranges.hasMarkedRange()
}

// storeIfChanged saves a call, and leaves the word's line in the helpers' caches.
func storeIfChanged(word *asm.Uint64, value uint64) {
	if word.Load() != value {
		word.StoreRelease(value)
	}
}

// runCaller is the task of the caller.
func (l *Loop) runCaller(w taskapi.Worker) error {
	n := l.spec.N
	site := l.costs.getCallSite(l.spec.CallSite)
	l.cost, l.scope = site.cost, w.Scope()
	l.isShort = l.cost.estimateTime(n) < shortLoopTime
	l.isSampled = !l.isShort || l.spec.Progress != nil || site.isSampleDue()
	storeIfChanged(&l.stopIndex, uint64(n))
	storeIfChanged(&l.limit, uint64(l.computeBaseLimit(w)))
	l.requests.isClosed = false
	if l.isMispredicted.Load() {
		l.isMispredicted.Store(false)
	}
	if l.busyTime.Load() != 0 {
		l.busyTime.Store(0)
	}
	if l.spec.Progress != nil {
		l.progress.reset()
	}

	if err := l.participateAndWait(w); err != nil {
		return err
	}
	if l.isSampled || l.isMispredicted.Load() {
		site.recordTime(l.busyTime.Load(), n, l.isShort)
	}
	if l.spec.Progress != nil {
		l.spec.Progress(int(l.progress.doneCount.Load()), n)
	}
	return nil
}

// participateAndWait starts the loop, takes part in it, and returns the first panic
// of the helpers that were not forked. It waits for those even if it panics itself.
func (l *Loop) participateAndWait(w taskapi.Worker) (err error) {
	// The caller's participant is in a range that does not exist yet. Replacing the
	// enclosing loop's observer by nil meanwhile would update a count in the pool.
	previous := w.SetBlockObserver((*participant)(nil))
	parent, _ := previous.(*participant)
	l.fairShare = l.computeFairShare(parent)
	r, remoteNodes := l.distributeRanges(w)
	helperCount := participantCounts(l.counts.Load()).getPendingCount()
	w.SetBlockObserver(&r.owner)
	p := r.initParticipant(l, w, callerRole, previous)
	l.watchdog.start(p)
	defer func() {
		err = l.handoff.waitForHelpers()
		if remoteErr := l.requests.closeAndWait(); err == nil {
			err = remoteErr
		}
		l.watchdog.stop()
		p.clear()
	}()
	for _, node := range remoteNodes {
		l.submitHelpers(w, node.Node, node.Workers)
		helperCount -= node.Workers
	}
	if l.isShort {
		l.startHandoff(w)
		w.ConsumeBudget()
	}
	p.run(helperCount)
	return nil
}

// runHelper is the task of a helper. pendingCount counts it and those that it is to fork.
func (l *Loop) runHelper(w taskapi.Worker, pendingCount int) {
	if !l.hasUnstartedIndices() || !l.tryAdmit(pendingCount) {
		return
	}
	r := l.ranges.acquireRange(w.Index(), w.Node())
	p := r.initParticipant(l, w, helperRole, w.SetBlockObserver(&r.owner))
	defer l.ranges.releaseRange(r)
	defer p.clear()
	p.run(pendingCount - 1)
}
