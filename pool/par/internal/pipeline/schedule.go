package pipeline

import (
	"time"
	"unsafe"
)

// This file decides who runs, and how much is buffered.

const (
	batchesPerWorker = 4
	batchesPerCall   = 2 // under an explicit Concurrency

	// maxBlockedCount is how far calls that declare their blocking raise the limit.
	maxBlockedCount = 256
)

// getLimitLocked returns how many participants may run calls.
func (p *pipeline[T, U]) getLimitLocked() int {
	if p.Concurrency > 0 {
		return p.Concurrency
	}
	return p.parallelism + min(p.blockedCount, maxBlockedCount) + p.watchdog.detector.LimitIncrease
}

// getWindowLocked returns how many batches may exist.
func (p *pipeline[T, U]) getWindowLocked() int {
	if p.Concurrency > 0 {
		return batchesPerCall * p.Concurrency
	}
	return batchesPerWorker*p.parallelism + min(p.blockedCount, maxBlockedCount) + p.watchdog.extraBatchCount
}

// getBatchLengthLocked returns the capacity of the next batch. The slowest stage
// decides, so that large elements do not accumulate before a slow consumer.
func (p *pipeline[T, U]) getBatchLengthLocked() int {
	if p.Concurrency > 0 {
		return p.Grain
	}
	batchTime := windowTime / time.Duration(p.getWindowLocked())
	elementSize := max(1, int(unsafe.Sizeof(*new(T))+unsafe.Sizeof(*new(U))))
	length := min(maxBatchLength, maxBatchBytes/elementSize,
		p.costs.input.countElements(batchTime), p.costs.call.countElements(batchTime))
	if p.isOrdered {
		length = min(length, p.costs.output.countElements(batchTime))
	}
	return max(1, length/p.Grain) * p.Grain
}

// isCallerPreferredLocked reports whether the caller should run a batch, rather
// than wait for a helper to. Its own stage stalls meanwhile, so the calls must be short.
func (p *pipeline[T, U]) isCallerPreferredLocked() bool {
	switch {
	case p.Concurrency > p.parallelism: // the calls are expected to block
		return false
	case p.costs.isShort:
		return true
	case p.isOrdered:
		return p.costs.isNegligible()
	}
	return p.costs.isQuick() || p.costs.isSteady()
}

// canCallerRunLocked reports whether the caller may run a batch now.
func (p *pipeline[T, U]) canCallerRunLocked() bool {
	isUseful := p.isCallerPreferredLocked() || p.watchdog.isStarved || p.isInputDone && !p.isOrdered
	return isUseful && p.helperCount < p.getLimitLocked()
}

// getHelperLimitLocked returns how many helpers may run calls.
func (p *pipeline[T, U]) getHelperLimitLocked() int {
	limit, isCallerPreferred := p.getLimitLocked(), p.isCallerPreferredLocked()
	switch {
	case p.costs.isShort, isCallerPreferred && p.isOrdered:
		return 0
	case p.caller.isRunning:
		return limit - 1
	case isCallerPreferred && p.watchdog.inputTickCount < 2:
		return max(1, limit-1) // the producer may block in the sequence
	}
	return limit
}

// scheduleLocked follows every change of state. It submits the helpers that are
// needed, and wakes the producer and the consumer if they can proceed.
func (p *pipeline[T, U]) scheduleLocked() {
	if p.isFinished {
		return
	}
	availableCount := p.countAvailableLocked()
	for helperLimit := p.getHelperLimitLocked(); p.pendingCount < min(availableCount, helperLimit-p.helperCount); {
		p.submitHelperLocked()
	}
	if p.isProducerWaiting && p.shouldWakeProducerLocked(availableCount) {
		p.isProducerWaiting = false
		sendWake(p.producerWake)
	}
	if p.isConsumerWaiting && p.shouldWakeConsumerLocked() {
		p.isConsumerWaiting = false
		sendWake(p.consumerWake)
	}
	p.armWatchdogLocked()
}

// shouldWakeProducerLocked delays the wake-up until the participants have at most
// one more batch each, so that one wake-up refills several batches.
func (p *pipeline[T, U]) shouldWakeProducerLocked(availableCount int) bool {
	switch {
	case !p.isOrdered && availableCount > 0 && p.canCallerRunLocked():
		return true
	case p.isInputDone:
		return p.batchCount == 0
	}
	return p.batchCount < p.getWindowLocked() && p.waiting.length <= p.getLimitLocked()
}
