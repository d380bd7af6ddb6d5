// Package asm holds the few machine operations that the scheduler needs and
// package sync/atomic lacks: a release store, a spin hint, and the identity of
// the current CPU and goroutine.
//
// They are assembly on amd64 and arm64, and Go elsewhere or under the purego
// build tag. Race builds use sync/atomic for every shared word, because the
// race detector cannot see into assembly.
package asm

import "sync/atomic"

// Line is the distance at which two words stop sharing a cache line. It is two
// 64-byte lines, because x86 prefetches them in pairs.
const Line = 128

// Pad keeps the fields on either side of it out of each other's cache lines,
// however the struct is aligned.
type Pad [Line - 8]byte

// A Uint64 is a word that goroutines share. The zero value holds 0.
type Uint64 struct{ v atomic.Uint64 }

// Load returns the word. It is sequentially consistent.
func (u *Uint64) Load() uint64 { return u.v.Load() }

// CompareAndSwap stores next if the word holds old, and reports whether it
// did. It is sequentially consistent, and inlines.
func (u *Uint64) CompareAndSwap(old, next uint64) bool { return u.v.CompareAndSwap(old, next) }

// StoreRelease stores x after every earlier read and write of the caller.
// Unlike a sync/atomic store, it lets a later load overtake it.
func (u *Uint64) StoreRelease(x uint64) { storeRelease(&u.v, x) }

// A Word is a Uint64 with its cache lines to itself.
type Word struct {
	_ Pad
	Uint64
	_ Pad
}

// CompareAndSwap is [Uint64.CompareAndSwap] in assembly.
func (w *Word) CompareAndSwap(old, next uint64) bool { return compareAndSwap(&w.v, old, next) }
