// Package pipeline calls a function, in parallel, on the elements of a sequence.
//
// The producer is the goroutine that advances the sequence. It appends elements
// to batches, of which a bounded number, the window, exist at once. A batch is
// available from its first element on, so no element waits for a later one.
// Helpers are pool tasks that run batches and exit when there are none. The
// caller is the producer in [ForEach], and the consumer of the results in [Map].
//
// Measured costs set the size of a batch, and decide whether the caller runs
// elements itself. A watchdog timer corrects decisions that prove wrong.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
)

// A Spec describes one call of a sequence function.
type Spec[T, U any] struct {
	// NewFunc returns the function for one participant, which makes one call at a
	// time. Calls of NewFunc are serialized, and must not block or panic.
	NewFunc func() func(T) (U, error)

	// Cancel, unless nil, cancels the context of the calls in progress.
	Cancel context.CancelCauseFunc

	Grain       int
	Concurrency int     // 0 for the pool's parallelism
	CallSite    uintptr // the code address of the user's function
	Progress    func(done, total int)
}

// noIndex is above the index of every element.
const noIndex = math.MaxInt64

type pipeline[T, U any] struct {
	// Constant after start.
	Spec[T, U]
	worker          taskapi.Worker // the caller's
	scope           taskapi.Scope
	node            int
	callerGoroutine uint64
	parallelism     int
	isOrdered       bool
	isInBubble      bool // under testing/synctest, where computation takes no time
	startTime       time.Time

	// Each has capacity 1. A send wakes the receiver, which checks its condition again.
	producerWake, consumerWake chan struct{}

	stopIndex    atomic.Int64 // the first element to skip; written under mu
	awaitedIndex atomic.Int64 // the result that the consumer sleeps on, or noIndex
	_            asm.Pad

	producer producerState[T, U]
	inline   inlineState
	_        asm.Pad

	mu            sync.Mutex
	waiting       batchQueue[T, U] // not yet taken by a participant
	output        batchQueue[T, U] // not yet taken by the consumer
	overdue       []*batch[T, U]   // taken, and shared by the watchdog
	freeBatches   []*batch[T, U]
	batchCount    int   // of the window
	progressCount int64 // grows as elements are run and consumed
	isInputDone   bool
	isFinished    bool // no helper may be submitted; only the caller writes it
	failure       error
	panicFailure  error

	isProducerWaiting, isConsumerWaiting bool

	caller       participant[T, U]
	helpers      []*participant[T, U]
	idleHelpers  []*participant[T, U]
	hasHelperRun bool
	pendingCount int // helpers that are submitted and have not started
	helperCount  int // helpers that have started and not exited
	blockedCount int // calls that are in Worker.Block or the like

	costs    costModel
	watchdog watchdog
	progress progressReporter
}

// start returns a pipeline whose caller is w's task. The caller defers finish,
// and restores w's block observer.
func start[T, U any](w taskapi.Worker, spec *Spec[T, U], isOrdered bool) *pipeline[T, U] {
	p := &pipeline[T, U]{
		Spec: *spec, worker: w, scope: w.Scope(), node: w.Node(), parallelism: w.Parallelism(),
		callerGoroutine: asm.Goroutine(), isOrdered: isOrdered, isInBubble: goruntime.CurrentBubble() != 0, startTime: time.Now(),
		producerWake: make(chan struct{}, 1),
	}
	p.Concurrency = min(p.Concurrency, math.MaxInt32/4) // the window's size must not overflow
	p.stopIndex.Store(noIndex)
	p.awaitedIndex.Store(noIndex)
	p.output.link = outputLink
	p.costs.wasQuick = !p.isInBubble && quickSites.hasSite(p.CallSite)
	p.costs.isShort = p.costs.wasQuick && p.Concurrency == 0 && shortSites.hasSite(p.CallSite)
	p.watchdog.starvationTimeout = getStarvationTimeout(w)
	p.caller.pipeline, p.caller.worker, p.caller.function = p, w, p.NewFunc()
	p.caller.goroutine = goruntime.CurrentGoroutine(p.callerGoroutine)
	p.caller.outerObserver = w.SetBlockObserver(&p.caller)
	return p
}

func (p *pipeline[T, U]) readClock() time.Duration { return time.Since(p.startTime) }

func (p *pipeline[T, U]) isStopped() bool { return p.stopIndex.Load() != noIndex }

// fail records that the element at index failed with err. An ordered pipeline
// still runs the elements before index. An unordered one skips all that it can.
func (p *pipeline[T, U]) fail(index int64, err error) {
	if !p.isOrdered {
		index = 0
	}
	p.mu.Lock()
	p.failLocked(index, err)
	p.mu.Unlock()
	if index == 0 {
		p.cancelCalls()
	}
}

func (p *pipeline[T, U]) failLocked(index int64, err error) {
	if index < p.stopIndex.Load() {
		p.failure = err
		p.stopLocked(index)
	}
}

func (p *pipeline[T, U]) cancelCalls() {
	if p.Cancel != nil {
		p.Cancel(p.getFailure())
	}
}

// failWithPanic is fail for a panic, which takes precedence over any error.
func (p *pipeline[T, U]) failWithPanic(index int64, err error) {
	p.recordPanic(err)
	p.fail(index, err)
}

func (p *pipeline[T, U]) recordPanic(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.panicFailure = cmp.Or(p.panicFailure, err)
}

// GetContextError returns ctx.Err(), or the pool's error if stopping the pool has canceled ctx.
func GetContextError(ctx context.Context) error {
	err := ctx.Err()
	if err != nil && errors.Is(context.Cause(ctx), pool.ErrClosed) {
		return context.Cause(ctx)
	}
	return err
}

// newPanicError describes the panic that a deferred call has recovered as value.
// A nil value means runtime.Goexit.
func newPanicError(value any) error {
	switch value := value.(type) {
	case nil:
		return &pool.PanicError{Value: pool.ErrGoexit, Stack: goruntime.Stack()}
	case *pool.PanicError:
		if value != nil {
			return value
		}
	}
	return &pool.PanicError{Value: value, Stack: goruntime.Stack()}
}

// stopLocked skips the elements from index on, and makes the producer's next push fail.
func (p *pipeline[T, U]) stopLocked(index int64) {
	p.stopIndex.Store(index)
	p.exitInlineLocked()
	if last := p.waiting.tail; last != nil {
		last.close()
	}
	sendWake(p.producerWake)
	sendWake(p.consumerWake)
}

func sendWake(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// finish stops the pipeline and waits for every call. Unless isComplete, it first
// cancels them. It may be called twice.
func (p *pipeline[T, U]) finish(isComplete bool) {
	if p.isFinished {
		return
	}
	p.mu.Lock()
	p.isFinished = true
	p.stopLocked(0)
	p.watchdog.stop()
	if p.costs.call.isKnown() {
		quickSites.setMembership(p.CallSite, p.costs.isQuick())
	}
	// If a helper has run an element while the caller was in the sequence, that may have waited for it.
	shortSites.setMembership(p.CallSite, !p.isInBubble && (p.isOrdered || !p.hasHelperRun) && p.readClock() < maxShortTime)
	p.mu.Unlock()
	if !isComplete {
		p.cancelCalls()
	}
	for _, helper := range p.helpers {
		p.waitForTask(helper.task)
		p.waitForTask(helper.previousTask) // nil unless task was canceled
	}
}

// waitForTask cancels or waits for a helper's task, which may be nil.
func (p *pipeline[T, U]) waitForTask(task taskapi.RemoteTask) {
	if task == nil {
		return
	}
	if err := task.CancelOrWait(); err != nil {
		p.failWithPanic(0, err)
	}
}

// getFailure returns a panic, or else the error that stopped the pipeline, or nil.
func (p *pipeline[T, U]) getFailure() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.panicFailure != nil {
		return p.panicFailure
	}
	return p.failure
}

func (p *pipeline[T, U]) getPanic() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.panicFailure
}
