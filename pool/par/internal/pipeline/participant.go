package pipeline

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
)

const (
	// A spin lasts for at most spinRounds of spinPauses each: about 10 µs, the cost of
	// parking and unparking. It counts rounds because a synctest bubble's clock stands still.
	spinRounds = 12
	spinPauses = 20

	maintenancePeriod = 100 * time.Microsecond
)

// A participant runs calls: it is the caller, or a helper. A helper is reused by
// successive tasks, so there are about as many as run at once.
type participant[T, U any] struct {
	pipeline *pipeline[T, U]
	function func(T) (U, error)

	// isInBatch tells the watchdog that a wait is the function's, and not one for mu.
	isInBatch atomic.Bool

	// Only the participant's goroutine uses these.
	worker          taskapi.Worker
	isBlocked       bool                  // in a call, which blockedCount counts
	isSleeping      bool                  // the caller waits for the other participants
	outerObserver   taskapi.BlockObserver // the caller's, if it is in a call of another loop
	lastMaintenance time.Duration

	// Under pipeline.mu.
	goroutine          goruntime.Goroutine
	isRunning          bool // it counts against the limit
	batch              *batch[T, U]
	isSeen             bool // the watchdog has seen it run batch
	task, previousTask taskapi.RemoteTask
}

// callFunction returns the result for x, the element at index. If the call fails,
// it stops the pipeline and returns false. No panic reaches the sequence, which
// could recover it.
func (r *participant[T, U]) callFunction(index int64, x T) (value U, ok bool) {
	hasReturned := false
	defer func() {
		if !hasReturned {
			r.pipeline.failWithPanic(index, newPanicError(recover()))
		}
	}()
	value, err := r.function(x)
	hasReturned = true
	if err != nil {
		r.pipeline.fail(index, err)
	}
	return value, err == nil
}

// runElements runs the unclaimed elements of b, or only one if b is overdue, and
// returns how many succeeded.
func (r *participant[T, U]) runElements(b *batch[T, U]) (count int) {
	p := r.pipeline
	for {
		offset := b.claimCount.Add(1) - 1
		if offset >= int64(b.length) {
			return count
		}
		index := b.firstIndex + offset
		if index >= p.stopIndex.Load() {
			b.claimCount.Store(int64(b.length))
			return count
		}
		value, ok := r.callFunction(index, b.elements[offset])
		if !ok {
			continue
		}
		count++
		if p.isOrdered {
			p.publishResult(&b.results[offset], index, value)
		}
		if b.isOverdue.Load() {
			return count
		}
	}
}

// runBatchAndRelock releases mu, runs b, and returns with mu locked and b released,
// even after a panic.
func (r *participant[T, U]) runBatchAndRelock(b *batch[T, U]) {
	p := r.pipeline
	r.batch, r.isSeen = b, false
	p.scheduleLocked()
	p.mu.Unlock()

	var count int
	var elapsed time.Duration
	defer func() {
		r.isInBatch.Store(false)
		p.mu.Lock()
		r.batch = nil
		p.progressCount += int64(count)
		if !p.isInBubble {
			p.costs.recordCalls(elapsed, count)
		}
		p.releaseBatchLocked(b)
	}()
	r.isInBatch.Store(true)
	startTime := p.readClock()
	count = r.runElements(b)
	now := p.readClock()
	elapsed = now - startTime
	r.isInBatch.Store(false)
	r.runMaintenanceIfDue(now)
	p.reportProgress(count)
}

func (p *pipeline[T, U]) recordCostLocked(stage *estimate, elapsed time.Duration, count int) {
	if !p.isInBubble {
		stage.record(elapsed, count)
	}
}

func (r *participant[T, U]) runMaintenanceIfDue(now time.Duration) {
	if now-r.lastMaintenance < maintenancePeriod {
		return
	}
	if r.isOnWorker() {
		r.worker.RunMaintenance()
	}
	r.lastMaintenance = r.pipeline.readClock()
}

// isOnWorker reports whether the calling goroutine is r.worker's. A sequence may call
// yield from a goroutine of its own. Without assembly this walks the stack.
func (r *participant[T, U]) isOnWorker() bool {
	p := r.pipeline
	return r != &p.caller || p.isOrdered || asm.Goroutine() == p.callerGoroutine
}

// sleep runs wait, which blocks the caller until another participant has made progress.
func (r *participant[T, U]) sleep(wait func()) {
	r.isSleeping = true
	r.worker.Block(wait)
	r.isSleeping = false
}

// BeforeBlock lets another call run while this participant's is blocked.
func (r *participant[T, U]) BeforeBlock() {
	p := r.pipeline
	if r.isSleeping {
		return
	}
	if r.outerObserver != nil {
		r.outerObserver.BeforeBlock()
	}
	if r.isBlocked || !r.isInBatch.Load() {
		return
	}
	r.isBlocked = true
	p.mu.Lock()
	defer p.mu.Unlock()
	p.blockedCount++
	p.scheduleLocked()
}

// AfterBlock lowers the limit again. A helper above it exits after its batch.
func (r *participant[T, U]) AfterBlock() {
	p := r.pipeline
	if r.outerObserver != nil && !r.isSleeping {
		r.outerObserver.AfterBlock()
	}
	if !r.isBlocked {
		return
	}
	r.isBlocked = false
	p.mu.Lock()
	defer p.mu.Unlock()
	p.blockedCount--
}

func (p *pipeline[T, U]) submitHelperLocked() {
	var helper *participant[T, U]
	if last := len(p.idleHelpers) - 1; last >= 0 {
		helper, p.idleHelpers = p.idleHelpers[last], p.idleHelpers[:last]
	} else {
		helper = &participant[T, U]{pipeline: p, function: p.NewFunc()}
		p.helpers = append(p.helpers, helper)
	}
	p.pendingCount++
	helper.previousTask = helper.task
	helper.task = p.worker.SubmitRemote(p.scope, p.node, helper.runHelper)
}

// runHelper is a helper's task. It first waits for the helper's previous task, so
// the caller has only the last task of each helper to wait for.
func (r *participant[T, U]) runHelper(w taskapi.Worker) {
	p := r.pipeline
	defer w.SetBlockObserver(w.SetBlockObserver(r))
	p.mu.Lock()
	previousTask := r.previousTask
	r.previousTask = nil
	p.mu.Unlock()
	p.waitForTask(previousTask)
	goroutine := goruntime.CurrentGoroutine(asm.Goroutine())

	p.mu.Lock()
	defer p.mu.Unlock()
	p.pendingCount--
	p.helperCount++
	p.watchdog.isStarved = false
	r.isRunning = true
	r.worker, r.goroutine, r.lastMaintenance = w, goroutine, p.readClock()
	defer r.exitHelperLocked()
	for {
		p.waitForBatchToFillAndRelock()
		if p.helperCount > p.getHelperLimitLocked() {
			break
		}
		b := p.takeBatchLocked()
		if b == nil {
			break
		}
		p.hasHelperRun = true
		r.runBatchAndRelock(b)
		if p.shouldYieldToConsumerLocked() {
			p.mu.Unlock()
			runtime.Gosched()
			p.mu.Lock()
		}
	}
}

func (r *participant[T, U]) exitHelperLocked() {
	p := r.pipeline
	r.isRunning = false
	p.helperCount--
	p.idleHelpers = append(p.idleHelpers, r)
	p.scheduleLocked()
}

// waitForBatchToFillAndRelock spins briefly, without mu, if the only waiting batch
// is still being filled. Taking each element as it arrives would cost the producer
// a lock and several cache misses for each.
func (p *pipeline[T, U]) waitForBatchToFillAndRelock() {
	b := p.waiting.head
	if p.waiting.length != 1 || len(b.elements) == 1 || p.isInputDone || p.isProducerWaiting {
		return
	}
	capacity := int64(len(b.elements))
	if b.openCount.Load() == capacity {
		return
	}
	p.scheduleLocked()
	p.mu.Unlock()
	spinUntil(func() bool {
		count := b.openCount.Load()
		return count == 0 || count == capacity
	})
	p.mu.Lock()
}

// spinUntil polls condition for a bounded time, and reports whether it became true.
// It pauses first, since each poll takes a cache line from the writer.
func spinUntil(condition func() bool) bool {
	for range spinRounds {
		spin.Pause(spinPauses)
		if condition() {
			return true
		}
	}
	return false
}
