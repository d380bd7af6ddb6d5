// Package deque is the index protocol of a split work-stealing deque. The
// slots themselves belong to its user.
//
// Three indices divide the slots:
//
//	[0, base)      stolen: thieves have them
//	[base, split)  public: whoever holds the lock may take them
//	[split, top)   private: the owner pops them with no atomic write
//
// base, split and a lock bit share one word. Everything but the owner's Push
// and Pop happens under that lock. Those two store top and then load the word,
// with no fence between. A thief that needs private slots supplies the fence
// for them (see Force): after it, either the thief sees the new top or the
// owner sees the lock.
package deque

import (
	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/fence"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// Max is the most slots that a deque may have.
const Max = 1 << 26

// The word is laid out so that Push and Pop each test it once.
const (
	baseMask   = 1<<27 - 1
	hasPublic  = 1 << 27 // unlocked and base < split: a push may stay private
	eager      = 1 << 28 // nothing is private
	splitShift = 32
	locked     = 1 << 63 // above split: a locked word has a huge one
)

// A Span is the shared word, unpacked.
type Span struct {
	Base, Split int
	eager       bool
}

func unpack(word uint64) Span {
	return Span{int(word & baseMask), int(word >> splitShift & baseMask), word&eager != 0}
}

func (s Span) pack() uint64 {
	word := uint64(s.Split)<<splitShift | uint64(s.Base)
	if s.eager {
		return word | eager
	}
	if s.Base < s.Split {
		return word | hasPublic
	}
	return word
}

// Indices are the indices of one deque. The zero value is empty.
type Indices struct {
	top  asm.Owned
	word asm.Word
}

// Top returns the first free slot. Owner only.
func (d *Indices) Top() int { return int(d.top.Get()) }

// Push adds slot t, which is Top and already filled. If it returns false, the
// owner must call Lock and UnlockAndPublish next, for thieves have nothing to take.
func (d *Indices) Push(t int) bool {
	d.top.Set(int64(t + 1))
	chaos.Point()
	return d.HasPublicSlots()
}

// HasPublicSlots reports whether the word is unlocked and has public slots.
func (d *Indices) HasPublicSlots() bool { return d.word.Load()&hasPublic != 0 }

// Pop takes back slot t, which is Top-1, if it is private. If it returns false,
// the owner must call Unpop, Lock and UnlockAndPublish next.
func (d *Indices) Pop(t int) bool {
	d.top.Set(int64(t))
	chaos.Point()
	return d.word.Load()>>splitShift <= uint64(t)
}

// Unpop restores slot t if a failed Pop has left top there. A Force may have
// missed the slot meanwhile, which is harmless: the owner is about to take it.
func (d *Indices) Unpop(t int) {
	if d.Top() == t {
		d.top.Set(int64(t + 1))
	}
}

// Lock locks the word.
func (d *Indices) Lock() Span {
	var b spin.Backoff
	for {
		s, isLocked := d.TryLock()
		if isLocked {
			return s
		}
		b.Wait()
	}
}

// TryLock locks the word, unless someone else gets there first.
func (d *Indices) TryLock() (Span, bool) {
	chaos.Point()
	word := d.word.Load()
	ok := word&locked == 0 && d.word.CompareAndSwap(word, word&^hasPublic|locked)
	chaos.Point()
	return unpack(word), ok
}

// UnlockAndPublish is the owner's unlock. It moves top, draws base and split down to it,
// and if nothing is public then, publishes the older half of the rest. With
// all, it publishes everything, and so will every Push until a UnlockAndPublish without.
// It reports whether it published anything, in which case the owner must signal.
func (d *Indices) UnlockAndPublish(s Span, top int, all bool) (published bool) {
	d.top.Set(int64(top))
	s.Base, s.Split = min(s.Base, top), min(s.Split, top)
	split := s.Split
	if s.eager = !fence.Ready() || all; s.eager {
		s.Split = top
	} else if s.Base == s.Split {
		s.Split = (s.Split + top + 1) / 2
	}
	d.Unlock(s)
	return s.Split > split
}

// Unlock is a thief's unlock.
func (d *Indices) Unlock(s Span) {
	chaos.Point()
	d.word.StoreRelease(s.pack())
	chaos.Point()
}

// Force publishes every private slot without the owner's help. The caller
// holds the lock, as s. It reports whether that took a system call.
func (d *Indices) Force(s *Span) (interrupted bool) {
	if s.eager {
		return false
	}
	interrupted = fence.Sync()
	chaos.Point()
	// top is below split while the owner is failing to pop a public slot.
	s.Split = max(s.Split, int(d.top.Peek()))
	return interrupted
}

// MayHide reports whether unlocking as s could leave private slots that nobody
// sees: the owner may have just pushed one, believing that others were still
// public, and its store of top may not have landed yet.
func (s Span) MayHide() bool { return asm.BufferedStores && !s.eager && s.Base == s.Split }

// An Availability is what a deque offers to a thief.
type Availability uint8

const (
	Empty   Availability = iota
	Private              // slots to be had by Force
	Public               // slots to be had by TryLock, or a lock that may hide some
)

// PeekAvailability returns what the deque offers, and the first slot on offer. It writes nothing.
func (d *Indices) PeekAvailability() (Availability, int) {
	word := d.word.Load()
	s := unpack(word)
	switch {
	case word&locked != 0 || s.Base < s.Split:
		return Public, s.Base
	case int(d.top.Peek()) > s.Split:
		return Private, s.Base
	}
	return Empty, s.Base
}

// HasSurplus reports whether thieves can take a slot, and at least count slots are
// neither stolen nor popped. Owner only.
func (d *Indices) HasSurplus(count int) bool {
	word := d.word.Load()
	return word&baseMask < word>>splitShift && int(d.top.Get())-int(word&baseMask) >= count
}

// Len returns about how many slots are neither stolen nor popped.
func (d *Indices) Len() int { return max(0, int(d.top.Peek())-unpack(d.word.Load()).Base) }
