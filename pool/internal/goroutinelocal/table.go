// Package goroutinelocal attaches a value to the calling goroutine. Goroutines
// that it starts do not inherit the value.
package goroutinelocal

import (
	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

const (
	bucketBits = 9
	slotCount  = 7 // fills a bucket's cache lines

	// Owners that name no goroutine.
	unusedSlot = 0
	freeSlot   = 1<<64 - 1
)

// A Table maps goroutines, as named by [asm.Goroutine], to values. Only a
// goroutine itself may pass its name. The zero value is empty.
//
// The buckets hold the first few thousand goroutines without allocating. The rest
// go in a map for each bucket, which is dropped when it is empty.
type Table[T any] struct {
	buckets [1 << bucketBits]bucket[T]
}

type bucket[T any] struct {
	// An owner's CAS and release store order the slot's value between goroutines.
	owners       [slotCount]asm.Uint64
	overflowLock spin.Word // holds the length of overflow
	values       [slotCount]*T
	overflow     map[uint64]*T
}

// Hash spreads goroutine names over 32 bits, of which the high ones are best.
func Hash(g uint64) uint32 { return uint32(g * 0x9e3779b97f4a7c15 >> 32) }

func (t *Table[T]) getBucket(g uint64) *bucket[T] { return &t.buckets[Hash(g)>>(32-bucketBits)] }

// Get returns g's value, or nil.
func (t *Table[T]) Get(g uint64) *T {
	b := t.getBucket(g)
	for i := range b.owners {
		switch b.owners[i].Load() {
		case g:
			return b.values[i]
		case unusedSlot: // and so are the rest, and the overflow
			return nil
		}
	}
	if length, _ := b.overflowLock.Peek(); length == 0 {
		return nil
	}
	length := b.overflowLock.Lock()
	value := b.overflow[g]
	b.overflowLock.Unlock(length)
	return value
}

// Set gives g, which has no value, a value.
func (t *Table[T]) Set(g uint64, value *T) {
	b := t.getBucket(g)
	for i := range b.owners {
		owner := b.owners[i].Load()
		if (owner == unusedSlot || owner == freeSlot) && b.owners[i].CompareAndSwap(owner, g) {
			b.values[i] = value
			return
		}
	}
	length := b.overflowLock.Lock()
	if length == 0 {
		b.overflow = make(map[uint64]*T)
	}
	b.overflow[g] = value
	b.overflowLock.Unlock(length + 1)
}

// Delete removes g's value. g must call it before it exits, since the runtime
// gives its name to another goroutine.
func (t *Table[T]) Delete(g uint64) {
	b := t.getBucket(g)
	for i := range b.owners {
		if b.owners[i].Load() == g {
			b.values[i] = nil
			b.owners[i].StoreRelease(freeSlot)
			return
		}
	}
	length := b.overflowLock.Lock()
	delete(b.overflow, g)
	if length == 1 {
		b.overflow = nil
	}
	b.overflowLock.Unlock(length - 1)
}
