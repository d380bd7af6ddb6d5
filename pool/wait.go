package pool

import (
	"math"
	"sync"
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// A waiter is an element of a waitList: a sleeping goroutine, or a callback.
type waiter struct {
	previous, next *waiter
	list           *waitList // that it is in; under that list's lock
	callback       callback
}

// A callback is told of an event, on the goroutine that caused it and with no lock held.
type callback interface {
	// fire may return a list whose waiters must all be woken too. That keeps the stack
	// constant along a chain of futures. idleWorker, if not nil, is the caller's
	// Worker, which is about to look for a task.
	fire(idleWorker *Worker) (next *waitList)
}

// A callbackFunc is a callback that wakes no other list.
type callbackFunc func()

func (f callbackFunc) fire(*Worker) *waitList {
	f()
	return nil
}

// A sleeper is the waiter of a goroutine.
type sleeper struct {
	waiter
	worker *sched.Worker // if it has released a permit to wait
	wake   chan struct{} // buffered; for other goroutines
}

func (s *sleeper) fire(*Worker) *waitList {
	if s.worker != nil {
		s.worker.Ready()
	} else {
		s.wake <- struct{}{}
	}
	return nil
}

func newSleeper() *sleeper {
	s := &sleeper{wake: make(chan struct{}, 1)}
	s.callback = s
	return s
}

// sleepers are reused outside synctest bubbles, which each need their own channels.
var sleepers = sync.Pool{New: func() any { return newSleeper() }}

// A waitList is a condition variable that knows about permits. Whoever makes
// the condition true does so with a compare-and-swap or under a spin lock, and
// then calls wake.
type waitList struct {
	lock        spin.Word // holds the length
	first, last *waiter
}

// tryAdd puts x at the back of the list, unless isReady returns true.
func (l *waitList) tryAdd(x *waiter, isReady func() bool) bool {
	length := l.lock.Lock()
	if isReady() {
		l.lock.Unlock(length)
		return false
	}
	x.list, x.previous, x.next = l, l.last, nil
	if l.last == nil {
		l.first = x
	} else {
		l.last.next = x
	}
	l.last = x
	l.lock.Unlock(length + 1)
	return true
}

// tryRemove takes x out of the list, unless wake has done so.
func (l *waitList) tryRemove(x *waiter) bool {
	length := l.lock.Lock()
	if x.list != l {
		l.lock.Unlock(length)
		return false
	}
	if x.previous == nil {
		l.first = x.next
	} else {
		x.previous.next = x.next
	}
	if x.next == nil {
		l.last = x.previous
	} else {
		x.next.previous = x.previous
	}
	x.list, x.previous, x.next = nil, nil, nil
	l.lock.Unlock(length - 1)
	return true
}

// removeFirst removes up to maxCount waiters, and returns them linked in front of rest.
func (l *waitList) removeFirst(maxCount int, rest *waiter) *waiter {
	if !l.isOccupied() {
		return rest
	}
	length := l.lock.Lock()
	count, first := min(maxCount, length), rest
	if count > 0 {
		var last *waiter
		first = l.first
		for range count {
			last, l.first = l.first, l.first.next
			last.list, last.previous = nil, nil
		}
		last.next = rest
		if l.first == nil {
			l.last = nil
		} else {
			l.first.previous = nil
		}
	}
	l.lock.Unlock(length - count)
	return first
}

func (l *waitList) isOccupied() bool {
	length, isLocked := l.lock.Peek()
	return length > 0 || isLocked
}

// wake wakes up to maxCount waiters, oldest first.
func (l *waitList) wake(maxCount int) {
	if l.isOccupied() {
		l.wakeFrom(nil, maxCount)
	}
}

func (l *waitList) wakeAll() { l.wake(math.MaxInt) }

// wakeFrom is wake for a caller that may be an idle worker; see callback.
func (l *waitList) wakeFrom(idleWorker *Worker, maxCount int) {
	for x := l.removeFirst(maxCount, nil); x != nil; {
		rest, c := x.next, x.callback
		x.next = nil
		if next := c.fire(idleWorker); next != nil {
			rest = next.removeFirst(math.MaxInt, rest)
		}
		x = rest
	}
}

// sleep blocks until it is woken or a or b is closed, unless isReady returns true
// first. w is the caller's Worker, or nil; it releases its permit meanwhile, and does
// not wait for one after a.
func (l *waitList) sleep(w *Worker, isReady func() bool, a, b <-chan struct{}) {
	var s *sleeper
	if goruntime.InBubble() {
		s = newSleeper()
	} else {
		s = sleepers.Get().(*sleeper)
		defer sleepers.Put(s)
	}
	if w == nil || w.sched.IsBlocked() {
		l.sleepOn(s, s.wake, isReady, a, b)
		return
	}
	if isReady() {
		return
	}
	if observer := w.observer; observer != nil {
		observer.BeforeBlock()
		defer observer.AfterBlock()
	}
	w.clearFrames()
	event := w.beginWait()
	w.sched.PrepareWait()
	s.worker = &w.sched
	wasWoken := l.sleepOn(s, w.sched.WakeChannel(), isReady, a, b)
	s.worker = nil
	switch {
	case wasWoken:
		w.finishWait(event)
	case isClosed(a): // the permits may be with the very task that the caller is about to cancel
		w.sched.ResumeWithoutWaiting()
		w.recordResumption(event)
	default:
		w.resume(event)
	}
}

// sleepOn reports whether s was woken, in which case it has received from wake.
func (l *waitList) sleepOn(s *sleeper, wake <-chan struct{}, isReady func() bool, a, b <-chan struct{}) bool {
	if !l.tryAdd(&s.waiter, isReady) {
		return false
	}
	if a != nil || b != nil {
		select {
		case <-wake:
			return true
		case <-a:
		case <-b:
		}
		if l.tryRemove(&s.waiter) {
			return false
		}
	}
	<-wake
	return true
}

// closedChannel is made at start-up, so it belongs to no synctest bubble.
var closedChannel = func() chan struct{} {
	ch := make(chan struct{})
	close(ch)
	return ch
}()

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

// shortSpinTime is long enough for an awake worker to run a small task.
const shortSpinTime = 10 * time.Microsecond

// getSpinTimeout returns how long to spin before sleeping on a task of p. Spinning
// pays only if the task can be running beside the caller, whose Worker is w, or nil.
func (p *Pool) getSpinTimeout(w *Worker) time.Duration {
	otherCount := p.sched.PermitCount()
	if w != nil && w.pool == p && w.sched.HasPermit() {
		otherCount--
	}
	if !p.sched.Limits().CanSpin || otherCount >= p.placer.Layout().Procs || p.sched.IsPermitOwed() || sched.IsProcNeeded() {
		return 0
	}
	return shortSpinTime
}
