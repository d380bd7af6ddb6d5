package pipeline

import (
	"slices"
	"time"
)

const maxFirstBatchLength = 16

// producerState is written by the producer alone.
type producerState[T, U any] struct {
	batch      *batch[T, U]  // the latest, or nil
	length     int           // of batch
	firstIndex int64         // of batch, or of the next one
	resumeTime time.Duration // when the producer last returned to the sequence
}

// push buffers x, and waits until the window has space for another batch. It
// reports whether the sequence should continue.
func (p *pipeline[T, U]) push(x T) bool {
	s := &p.producer
	if p.Grain > 1 {
		return p.pushToGrain(x)
	}
	if s.batch != nil && s.batch.tryAppend(s.length, x) {
		s.length++
		return true
	}
	now := p.readClock()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isStopped() {
		return false
	}
	p.endBatchLocked(now)
	if !p.isOrdered {
		p.caller.isRunning = false // it has left inline mode
	}

	b, capacity := p.allocateBatchLocked(), p.getBatchLengthLocked()
	if s.firstIndex == 0 && p.costs.wasQuick && p.Concurrency == 0 {
		// One batch is cheaper than a window of single elements, and measures them better.
		capacity = min(p.getWindowLocked()-1, maxFirstBatchLength)
		p.setWeightLocked(b, capacity)
	}
	b.elements = slices.Grow(b.elements, capacity)[:capacity]
	b.elements[0] = x
	s.batch, s.length = b, 1
	p.enqueueLocked(b, 1)
	return p.waitForSpaceAndRelock()
}

// pushToGrain is push for a grain above 1. It queues a batch only when it is full.
func (p *pipeline[T, U]) pushToGrain(x T) bool {
	s := &p.producer
	if s.batch == nil {
		p.mu.Lock()
		s.batch, s.length = p.allocateBatchLocked(), p.getBatchLengthLocked()
		p.mu.Unlock()
	}
	s.batch.elements = append(s.batch.elements, x)
	if len(s.batch.elements) < s.length {
		return !p.isStopped()
	}
	now := p.readClock()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.enqueueLocked(s.batch, s.length)
	p.endBatchLocked(now)
	return p.waitForSpaceAndRelock()
}

// endBatchLocked ends the producer's use of its latest batch, if any.
func (p *pipeline[T, U]) endBatchLocked(now time.Duration) {
	s := &p.producer
	p.recordCostLocked(&p.costs.input, now-s.resumeTime, s.length)
	p.costs.isShort = p.costs.isShort && now < maxShortTime
	s.firstIndex += int64(s.length)
	s.batch, s.length = nil, 0
}

// enqueueLocked makes b, which has length elements so far, available.
func (p *pipeline[T, U]) enqueueLocked(b *batch[T, U], length int) {
	b.firstIndex = p.producer.firstIndex
	b.openCount.Store(int64(length))
	p.waiting.push(b)
	if p.isOrdered {
		b.results = slices.Grow(b.results[:0], len(b.elements))[:len(b.elements)]
		p.output.push(b)
	}
}

// waitForSpaceAndRelock returns when the producer may add a batch, or false if the
// pipeline has stopped. It may release mu meanwhile.
func (p *pipeline[T, U]) waitForSpaceAndRelock() bool {
	p.watchdog.inputTickCount = 0
	for p.batchCount >= p.getWindowLocked() && !p.isStopped() {
		p.runOrSleepAndRelock()
	}
	p.enterInlineIfUsefulAndRelock()
	p.scheduleLocked()
	p.producer.resumeTime = p.readClock() // after any wake-up, which is no cost of the sequence
	return !p.isStopped()
}

// runOrSleepAndRelock runs one batch if the producer is a caller that may, and
// otherwise sleeps until the state changes.
func (p *pipeline[T, U]) runOrSleepAndRelock() {
	if !p.isOrdered && p.canCallerRunLocked() && p.tryRunOnCallerAndRelock() {
		return
	}
	p.isProducerWaiting = true
	p.scheduleLocked()
	p.mu.Unlock()
	defer p.mu.Lock()
	if !p.isOrdered && p.caller.isOnWorker() {
		p.caller.sleep(func() { <-p.producerWake })
	} else {
		<-p.producerWake
	}
}

// endInputLocked records that the sequence has ended. It may be called twice.
func (p *pipeline[T, U]) endInputLocked() {
	if s := &p.producer; s.batch != nil && p.Grain > 1 {
		s.length = len(s.batch.elements)
		p.enqueueLocked(s.batch, s.length)
	}
	p.endBatchLocked(p.readClock())
	p.isInputDone = true
	p.scheduleLocked()
}
