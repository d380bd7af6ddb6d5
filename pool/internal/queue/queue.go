// Package queue is a double-ended queue under a spin lock, for tasks that
// nobody joins. It is a chain of small blocks, so it never copies its contents
// and gives memory back as it drains.
package queue

import (
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// blockLength is the number of items in a block. With three-word items that fills
// a 1,536-byte size class.
const blockLength = 63 >> chaos.Shrink

type block[T any] struct {
	prev, next *block[T]
	items      [blockLength]T
}

// A Queue holds items in order. The zero value is empty. All but Lock, Len,
// Peek and Occupied need the lock.
type Queue[T any] struct {
	word        spin.Word // n, as of the last Unlock
	n           int
	front, back *block[T]
	lo, hi      int       // the first item is front.items[lo], the last back.items[hi-1]
	spare       *block[T] // saves an allocation when the length hovers at a block's edge
}

// Count returns the length to the holder of the lock.
func (q *Queue[T]) Count() int { return q.n }

// Lock locks the queue and returns its length.
func (q *Queue[T]) Lock() int { return q.word.Lock() }

// Unlock unlocks the queue.
func (q *Queue[T]) Unlock() { q.word.Unlock(q.n) }

// Len returns the length, once any holder of the lock is done.
func (q *Queue[T]) Len() int { return q.word.Load() }

// Peek returns the length as of the last Unlock.
func (q *Queue[T]) Peek() int {
	n, _ := q.word.Peek()
	return n
}

// Occupied reports whether the queue has items or is locked, which may mean
// that it is getting one. See [spin.Word] for why that matters.
func (q *Queue[T]) Occupied() bool {
	n, locked := q.word.Peek()
	return n > 0 || locked
}

// Push adds x at the back.
func (q *Queue[T]) Push(x T) {
	if q.back == nil || q.hi == blockLength {
		q.extend()
	}
	q.back.items[q.hi] = x
	q.hi++
	q.n++
}

func (q *Queue[T]) extend() {
	b := q.spare
	if q.spare = nil; b == nil {
		b = new(block[T])
	}
	if b.prev = q.back; q.back == nil {
		q.front = b
	} else {
		q.back.next = b
	}
	q.back, q.hi = b, 0
}

// Front returns the oldest item. The queue must have one, as for the methods below.
func (q *Queue[T]) Front() T { return q.front.items[q.lo] }

// Back returns the newest item.
func (q *Queue[T]) Back() T { return q.back.items[q.hi-1] }

// PopFront removes and returns the oldest item.
func (q *Queue[T]) PopFront() T {
	x := q.remove(&q.front.items[q.lo])
	if q.lo++; q.n == 0 {
		q.lo, q.hi = 0, 0
	} else if q.lo == blockLength {
		q.spare, q.front, q.lo = q.front, q.front.next, 0
		q.spare.next, q.front.prev = nil, nil
	}
	return x
}

// PopBack removes and returns the newest item.
func (q *Queue[T]) PopBack() T {
	q.hi--
	x := q.remove(&q.back.items[q.hi])
	if q.n == 0 {
		q.lo, q.hi = 0, 0
	} else if q.hi == 0 {
		q.spare, q.back, q.hi = q.back, q.back.prev, blockLength
		q.spare.prev, q.back.next = nil, nil
	}
	return x
}

// PushAll adds items at the back.
func (q *Queue[T]) PushAll(items []T) {
	for len(items) > 0 {
		if q.back == nil || q.hi == blockLength {
			q.extend()
		}
		count := copy(q.back.items[q.hi:], items)
		q.hi, q.n, items = q.hi+count, q.n+count, items[count:]
	}
}

// PopFrontInto removes the oldest len(items) items, into items.
func (q *Queue[T]) PopFrontInto(items []T) {
	for len(items) > 0 {
		// PopFront takes the last of each block, and so moves on to the next.
		count := min(len(items), blockLength-q.lo) - 1
		slots := q.front.items[q.lo : q.lo+count]
		copy(items, slots)
		clear(slots)
		q.lo, q.n = q.lo+count, q.n-count
		items[count], items = q.PopFront(), items[count+1:]
	}
}

// All yields the items, oldest first.
func (q *Queue[T]) All(yield func(T) bool) {
	b, i := q.front, q.lo
	for range q.n {
		if i == blockLength {
			b, i = b.next, 0
		}
		if !yield(b.items[i]) {
			return
		}
		i++
	}
}

// remove clears the slot, so that the queue keeps no finished task alive.
func (q *Queue[T]) remove(slot *T) (x T) {
	x, *slot = *slot, x
	q.n--
	return x
}
