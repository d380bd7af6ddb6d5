package pipeline

import (
	"slices"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/asm"
)

// A batch holds consecutive elements. It is open, and the producer appends to it
// without a lock, until a participant takes it. So batches are small while
// participants are idle, and full while they are busy.
type batch[T, U any] struct {
	// Set by the producer before it queues the batch.
	firstIndex int64
	elements   []T
	results    []result[U] // only in an ordered pipeline

	// openCount is the number of elements while the batch is open, and 0 afterwards.
	// The producer's CompareAndSwap pairs with the Swap in close.
	openCount atomic.Int64
	_         asm.Pad

	claimCount atomic.Int64 // each participant claims one element at a time
	isOverdue  atomic.Bool  // several participants may claim; written under pipeline.mu

	// Under pipeline.mu. The last release recycles the batch.
	length         int // constant once the batch is closed
	referenceCount int
	weight         int // its share of the window
	links          [2]*batch[T, U]
}

// A result is written by the participant that claimed its element, and read by
// the consumer after it has loaded isDone.
type result[U any] struct {
	value  U
	isDone atomic.Bool
}

// tryAppend stores x after the first count elements, unless b is full or closed.
func (b *batch[T, U]) tryAppend(count int, x T) bool {
	if count == len(b.elements) {
		return false
	}
	b.elements[count] = x
	if b.openCount.CompareAndSwap(int64(count), int64(count)+1) {
		return true
	}
	clear(b.elements[count : count+1])
	return false
}

// close fixes b's length. The caller holds pipeline.mu.
func (b *batch[T, U]) close() {
	if b.length == 0 {
		b.length = int(b.openCount.Swap(0))
	}
}

func (b *batch[T, U]) hasUnclaimed() bool { return b.claimCount.Load() < int64(b.length) }

// A batchQueue is a FIFO list of batches, linked through links[link].
type batchQueue[T, U any] struct {
	head, tail *batch[T, U]
	length     int
	link       int
}

const outputLink = 1

func (q *batchQueue[T, U]) push(b *batch[T, U]) {
	if q.tail == nil {
		q.head = b
	} else {
		q.tail.links[q.link] = b
	}
	q.tail = b
	q.length++
	b.referenceCount++
}

// pop removes the first batch, and passes the queue's reference to the caller.
func (q *batchQueue[T, U]) pop() *batch[T, U] {
	b := q.head
	q.head, b.links[q.link] = b.links[q.link], nil
	if q.head == nil {
		q.tail = nil
	}
	q.length--
	return b
}

// allocateBatchLocked returns a batch without elements, which counts against the window.
func (p *pipeline[T, U]) allocateBatchLocked() *batch[T, U] {
	var b *batch[T, U]
	if last := len(p.freeBatches) - 1; last >= 0 {
		b, p.freeBatches = p.freeBatches[last], p.freeBatches[:last]
		b.elements, b.length = b.elements[:0], 0
		b.claimCount.Store(0)
	} else {
		b = new(batch[T, U])
	}
	p.setWeightLocked(b, 1)
	return b
}

func (p *pipeline[T, U]) setWeightLocked(b *batch[T, U], weight int) {
	p.batchCount += weight - b.weight
	b.weight = weight
}

// popWaitingLocked closes the first waiting batch, and returns a reference to it.
func (p *pipeline[T, U]) popWaitingLocked() *batch[T, U] {
	b := p.waiting.pop()
	b.close()
	p.setWeightLocked(b, min(b.weight, b.length))
	return b
}

// takeBatchLocked returns a reference to a batch that has unclaimed elements, or nil.
func (p *pipeline[T, U]) takeBatchLocked() *batch[T, U] {
	for _, b := range p.overdue {
		if b.hasUnclaimed() {
			b.referenceCount++
			return b
		}
	}
	if p.waiting.length == 0 {
		return nil
	}
	return p.popWaitingLocked()
}

// shareBatchLocked lets any participant claim the remaining elements of b.
func (p *pipeline[T, U]) shareBatchLocked(b *batch[T, U]) {
	if p.Grain == 1 && b.length > 1 && b.hasUnclaimed() && !b.isOverdue.Load() {
		b.isOverdue.Store(true)
		b.referenceCount++
		p.overdue = append(p.overdue, b)
	}
}

// countAvailableLocked returns how many more participants would find work.
func (p *pipeline[T, U]) countAvailableLocked() int {
	count := p.waiting.length
	for _, b := range p.overdue {
		count += max(0, b.length-int(b.claimCount.Load()))
	}
	return count
}

// releaseBatchLocked drops a reference to b.
func (p *pipeline[T, U]) releaseBatchLocked(b *batch[T, U]) {
	b.referenceCount--
	if b.referenceCount == 1 && b.isOverdue.Load() && !b.hasUnclaimed() {
		index := slices.Index(p.overdue, b)
		p.overdue = slices.Delete(p.overdue, index, index+1)
		b.isOverdue.Store(false)
		b.referenceCount--
	}
	if b.referenceCount == 0 {
		clear(b.elements[:b.length])
		clear(b.results[:min(b.length, len(b.results))])
		p.setWeightLocked(b, 0)
		p.freeBatches = append(p.freeBatches, b)
	}
}
