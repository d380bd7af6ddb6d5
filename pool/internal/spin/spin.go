// Package spin has the lock that guards the scheduler's short critical sections.
//
// A sync.Mutex parks its waiters, which costs a locked thread tens of
// microseconds, and would make a busy worker look blocked.
package spin

import (
	"runtime"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/thread"
)

// A Backoff paces the retries of one wait for a lock.
type Backoff struct{ tries int }

// Wait pauses before the next try. After a few microseconds it assumes that
// the holder was preempted, by the kernel or by the runtime, and yields to both.
func (b *Backoff) Wait() {
	const spins = 40
	b.tries++
	switch {
	case b.tries <= spins:
		Pause(min(b.tries, 8))
	case b.tries%4 == 0:
		runtime.Gosched()
	default:
		thread.Yield()
	}
}

// Pause spins for n times some tens of nanoseconds.
func Pause(n int) {
	for range n {
		asm.Pause()
	}
}

// A Word is a lock with a number in it, which can be read without locking.
// The zero value is unlocked and holds 0.
//
// Locking is a full fence and unlocking is not. So a holder may unlock and
// then read a flag, while another goroutine clears that flag and then calls
// Peek, and one will see the other, provided that the reader takes a locked
// word for a changed one.
type Word struct{ v asm.Uint64 }

// Lock locks the word and returns its number.
func (w *Word) Lock() int {
	if v := w.v.Load() &^ 1; !chaos.Enabled && w.v.CompareAndSwap(v, v|1) {
		return int(v >> 1)
	}
	return w.contend()
}

func (w *Word) contend() int {
	chaos.Point()
	var b Backoff
	for {
		if v := w.v.Load(); v&1 == 0 && w.v.CompareAndSwap(v, v|1) {
			chaos.Point()
			return int(v >> 1)
		}
		b.Wait()
	}
}

// Unlock unlocks the word, leaving n in it.
func (w *Word) Unlock(n int) {
	w.v.StoreRelease(uint64(n) << 1)
	chaos.Point()
}

// Peek returns the number as of the last Unlock, and whether the word is locked.
func (w *Word) Peek() (n int, locked bool) {
	v := w.v.Load()
	return int(v >> 1), v&1 != 0
}

// Load waits out any holder and returns the number.
func (w *Word) Load() int {
	var b Backoff
	for {
		if n, locked := w.Peek(); !locked {
			return n
		}
		b.Wait()
	}
}

// A Mutex is a Word without a number.
type Mutex struct{ w Word }

// Lock locks m.
func (m *Mutex) Lock() { m.w.Lock() }

// Unlock unlocks m.
func (m *Mutex) Unlock() { m.w.Unlock(0) }
