package sched

import (
	"sync/atomic"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

// A workerList is an unordered set of workers that thieves read without a lock.
// Adding and removing take amortised constant time.
//
// A removal moves the last worker to a lower index. So a scan from the highest
// index down sees every worker that is in the list throughout. It may also see nil.
type workerList struct {
	slots  atomic.Pointer[[]atomic.Pointer[Worker]]
	length atomic.Int32
}

func (l *workerList) init() { l.resize(4) }

func (l *workerList) resize(capacity int) {
	slots := make([]atomic.Pointer[Worker], capacity)
	for i := range l.length.Load() {
		slots[i].Store((*l.slots.Load())[i].Load())
	}
	l.slots.Store(&slots)
}

// load reads the slots before the length. An array that has been replaced is never
// written again, so its own length bounds it.
func (l *workerList) load() []atomic.Pointer[Worker] {
	for {
		slots := l.slots.Load()
		length := l.length.Load()
		if l.slots.Load() == slots {
			return (*slots)[:length]
		}
	}
}

// add returns w's index.
func (l *workerList) add(w *Worker) int32 {
	index := l.length.Load()
	if int(index) == len(*l.slots.Load()) {
		l.resize(2 * int(index))
	}
	(*l.slots.Load())[index].Store(w)
	l.length.Store(index + 1)
	return index
}

// remove returns the worker that now has the index, or the removed one if that was last.
func (l *workerList) remove(index int32) *Worker {
	slots, last := *l.slots.Load(), l.length.Load()-1
	moved := slots[last].Load()
	if index != last {
		slots[index].Store(moved)
	}
	slots[last].Store(nil)
	l.length.Store(last)
	if last == 0 && len(slots) > 1<<10 {
		l.init() // release the memory of a burst
	}
	return moved
}

// ActiveWorkers returns the node's workers that have a permit. An element may be nil.
func (n *Node) ActiveWorkers() []atomic.Pointer[Worker] { return n.active.load() }

// InactiveWorkers yields the node's workers that have queued work and may have no
// permit, and drops those that no longer have any from the list.
func (n *Node) InactiveWorkers(yield func(*Worker) bool) {
	workers := n.inactive.load()
	for i := len(workers) - 1; i >= 0; i-- {
		w := workers[i].Load()
		switch {
		case w == nil:
		case w.Owner.ScanQueues() == 0 && w.tryUnlist():
		case !yield(w):
			return
		}
	}
}

// VisibleWorkers yields every worker of the node that has queued work, and others.
// The order matters: a worker enters the inactive list before it leaves the active one.
func (n *Node) VisibleWorkers(yield func(*Worker) bool) {
	workers := n.active.load()
	for i := len(workers) - 1; i >= 0; i-- {
		w := workers[i].Load()
		if w != nil && !yield(w) {
			return
		}
	}
	n.InactiveWorkers(yield)
}

func (w *Worker) listAsInactiveLocked() {
	if w.inactiveIndex.Load() < 0 {
		w.inactiveIndex.Store(w.node.inactive.add(w))
	}
}

// tryUnlist removes w, which was just seen without work, from the inactive list.
func (w *Worker) tryUnlist() bool {
	if w.mayHaveBufferedPush() {
		return false
	}
	n := w.node
	n.mu.Lock()
	defer n.mu.Unlock()
	// Pairs with Worker.SignalWork: it sees the index cleared, or this scan sees its work.
	index := w.inactiveIndex.Swap(-1)
	if index < 0 {
		return true
	}
	if w.Owner.ScanQueues() != 0 || w.mayHaveWork() {
		w.inactiveIndex.Store(index)
		return false
	}
	moved := n.inactive.remove(index)
	if moved != w {
		moved.inactiveIndex.Store(index)
	}
	return true
}

// mayHaveWork follows a scan that found w's queues empty. Any later push is then
// published and signaled, and any earlier one is visible once w's goroutine has stopped running.
func (w *Worker) mayHaveWork() bool { return w.mayHaveBufferedPush() || w.Owner.ScanQueues() != 0 }

// mayHaveBufferedPush reports whether w may have pushed a private frame that others
// cannot see yet. A worker with a permit is in the active list anyway.
func (w *Worker) mayHaveBufferedPush() bool {
	state := w.State()
	if !asm.BufferedStores || state != Retaken && state != Unbounded && state != Blocked && state != Suspended {
		return false
	}
	g := w.Goroutine()
	if g == 0 {
		return true
	}
	status := goruntime.ReadStatus(g)
	return status == goruntime.Running || status == goruntime.Unknown && (state == Retaken || state == Unbounded)
}

// A workerQueue is a doubly linked list of workers, through Worker.previous and next.
type workerQueue struct {
	first, last *Worker
	length      int
}

func (q *workerQueue) pushFront(w *Worker) { q.insert(w, nil, q.first) }
func (q *workerQueue) pushBack(w *Worker)  { q.insert(w, q.last, nil) }

func (q *workerQueue) insert(w, previous, next *Worker) {
	w.previous, w.next = previous, next
	q.link(previous, w)
	q.link(w, next)
	q.length++
}

func (q *workerQueue) remove(w *Worker) {
	q.link(w.previous, w.next)
	w.previous, w.next = nil, nil
	q.length--
}

// wakeAll empties a queue that is the caller's alone, with no lock held.
func (q *workerQueue) wakeAll() {
	for w := q.first; w != nil; w = q.first {
		q.remove(w)
		w.wake <- struct{}{}
	}
}

// link makes b follow a. Nil stands for the queue's ends.
func (q *workerQueue) link(a, b *Worker) {
	if a == nil {
		q.first = b
	} else {
		a.next = b
	}
	if b == nil {
		q.last = a
	} else {
		b.previous = a
	}
}
