package pipeline

import (
	"context"
	"iter"
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
)

// A consumer is the caller of Map. It yields the results in order.
type consumer[T, U any] struct {
	*pipeline[T, U]
	ctx       context.Context
	yield     func(U, error) bool
	nextIndex int64
	hasBroken bool // yield has returned false

	outputBatch *batch[T, U]  // the head of the output queue, for use without mu
	waitTime    time.Duration // within outputBatch
}

// Map yields the results of spec's function for the elements of in, in order, on
// behalf of w's task. ctx is the context of the function's calls. It advances in on
// a new goroutine. The first failure is yielded last.
//
// Map returns a *pool.PanicError that it could not yield, or nil. It does not recover
// a panic of yield, which takes precedence.
func Map[T, U any](ctx context.Context, w taskapi.Worker, spec *Spec[T, U], in iter.Seq2[T, error], yield func(U, error) bool) (unyieldedErr error) {
	p := start(w, spec, true)
	defer w.SetBlockObserver(p.caller.outerObserver)
	c := consumer[T, U]{pipeline: p, ctx: ctx, yield: yield}
	input := p.startInput(in)
	var yieldedErr error
	defer func() {
		p.finish(false)
		input.wait()
		if err := p.getPanic(); err != yieldedErr { //nolint:errorlint // the same panic, not an equivalent one
			unyieldedErr = err
		}
	}()

	for c.waitForResult() && c.consumeBatch() {
	}
	if err := GetContextError(ctx); err != nil {
		p.fail(c.nextIndex, err)
	}
	isComplete := !p.isStopped() && !c.hasBroken
	p.finish(isComplete)
	p.reportEnd(isComplete)
	if err := p.getFailure(); err != nil && !c.hasBroken {
		yieldedErr = err
		yield(*new(U), err)
	}
	return nil
}

// consumeBatch yields the results of the first batch of the output queue, whose
// first result is available. It reports whether the pipeline continues.
func (c *consumer[T, U]) consumeBatch() bool {
	b, startTime := c.outputBatch, c.readClock()
	callCount := 0
	for offset := range int64(b.length) {
		value, isOwnCall, ok := c.getResult(b, offset)
		if !ok {
			return false
		}
		if isOwnCall {
			callCount++
		}
		c.nextIndex++
		if !c.yield(value, nil) {
			c.hasBroken = true
			c.reportProgress(callCount)
			return false
		}
	}
	now := c.readClock()
	c.endBatch(b, now-startTime-c.waitTime, callCount)
	c.reportProgress(callCount)
	c.caller.runMaintenanceIfDue(now)
	return true
}

// getResult returns the result at offset in b, or false if the pipeline stops there.
func (c *consumer[T, U]) getResult(b *batch[T, U], offset int64) (value U, isOwnCall, ok bool) {
	for c.nextIndex < c.stopIndex.Load() {
		if c.caller.isRunning && b.claimCount.CompareAndSwap(offset, offset+1) {
			value, ok = c.caller.callFunction(c.nextIndex, b.elements[offset])
			return value, true, ok
		}
		if result := &b.results[offset]; result.isDone.Load() {
			return result.value, false, true
		}
		startTime := c.readClock()
		if !c.waitForResult() {
			break
		}
		c.waitTime += c.readClock() - startTime
	}
	return value, false, false
}

// endBatch removes b from the output queue. elapsed includes callCount calls.
func (c *consumer[T, U]) endBatch(b *batch[T, U], elapsed time.Duration, callCount int) {
	c.caller.isInBatch.Store(false)
	c.outputBatch, c.waitTime = nil, 0
	c.mu.Lock()
	defer c.mu.Unlock()
	c.caller.isRunning, c.caller.batch = false, nil
	c.progressCount += int64(b.length)
	if callCount > 0 {
		elapsed /= 2 // only the sum of the two stages is known
		c.recordCostLocked(&c.costs.call, elapsed, b.length)
	}
	c.recordCostLocked(&c.costs.output, elapsed, b.length)
	c.releaseBatchLocked(c.output.pop())
	c.scheduleLocked()
}

// waitForResult returns true when the next result is done, or the consumer is to
// compute it. It returns false if there will be no such result.
func (c *consumer[T, U]) waitForResult() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.awaitedIndex.Store(noIndex)
	for hasSpun := false; c.nextIndex < c.stopIndex.Load(); hasSpun = true {
		b := c.output.head
		c.outputBatch = b
		switch {
		case b == nil && c.isInputDone:
			return false
		case b != nil && b.results[c.nextIndex-b.firstIndex].isDone.Load():
			return true
		case c.ctx.Err() != nil:
			return false
		case !hasSpun && c.costs.isQuick():
			c.spinAndRelock(b)
		case c.canConsumerRunLocked(c.nextIndex):
			c.startRunningLocked(b)
			return true
		case c.awaitedIndex.Load() != c.nextIndex:
			// Pairs with publishResult: it sees the index, or the next iteration sees the result.
			c.awaitedIndex.Store(c.nextIndex)
		default:
			c.sleepAndRelock()
		}
	}
	return false
}

// spinAndRelock waits briefly for the first output batch, b, to be filled or run.
func (c *consumer[T, U]) spinAndRelock(b *batch[T, U]) {
	switch {
	case b == nil:
	case c.canConsumerRunLocked(c.nextIndex):
		c.waitForBatchToFillAndRelock()
	case c.worker.FreePermitCount() > 0:
		c.mu.Unlock()
		spinUntil(b.results[c.nextIndex-b.firstIndex].isDone.Load)
		c.mu.Lock()
	}
}

func (c *consumer[T, U]) sleepAndRelock() {
	c.isConsumerWaiting = true
	c.mu.Unlock()
	c.caller.sleep(func() {
		select {
		case <-c.consumerWake:
		case <-c.ctx.Done():
		}
	})
	c.mu.Lock()
	c.isConsumerWaiting = false
}

// startRunningLocked makes the consumer a participant until the end of b.
func (c *consumer[T, U]) startRunningLocked(b *batch[T, U]) {
	if b == c.waiting.head {
		c.releaseBatchLocked(c.popWaitingLocked()) // the output queue has another reference
	}
	c.caller.isRunning, c.caller.batch, c.caller.isSeen = true, b, false
	c.caller.isInBatch.Store(true)
}

// canConsumerRunLocked reports whether the consumer may run the element at index,
// its next. It runs no other, since that could delay a result that is done.
func (p *pipeline[T, U]) canConsumerRunLocked(index int64) bool {
	b := p.output.head
	if b == nil || b.firstIndex+b.claimCount.Load() != index {
		return false
	}
	return (b == p.waiting.head || b.isOverdue.Load()) && p.canCallerRunLocked()
}

// shouldWakeConsumerLocked covers the events other than a result and a stop.
func (p *pipeline[T, U]) shouldWakeConsumerLocked() bool {
	return p.output.length == 0 && p.isInputDone || p.canConsumerRunLocked(p.awaitedIndex.Load())
}

// shouldYieldToConsumerLocked reports whether the consumer has been woken and has not
// run, while the waiting batches are running out. If helpers hold every P, it would
// not run until they had none, and they would all idle while the window is refilled.
func (p *pipeline[T, U]) shouldYieldToConsumerLocked() bool {
	if !p.isConsumerWaiting || p.isInputDone || p.waiting.length > p.helperCount {
		return false
	}
	b := p.output.head
	return b != nil && b.results[p.awaitedIndex.Load()-b.firstIndex].isDone.Load()
}

// publishResult stores the result of the element at index, and wakes the consumer
// if it waits for that.
func (p *pipeline[T, U]) publishResult(result *result[U], index int64, value U) {
	result.value = value
	result.isDone.Store(true)
	if p.awaitedIndex.Load() == index {
		sendWake(p.consumerWake)
	}
}
