//go:build !amd64 || purego || race

package asm

import "sync/atomic"

// BufferedStores reports whether [Owned.Set] is a plain store, which may wait
// in the processor's store buffer while later loads go ahead.
const BufferedStores = false

// An Owned is an integer that one goroutine writes and any may read.
type Owned struct{ v atomic.Int64 }

// Get returns the value. Only the owner may call it.
func (o *Owned) Get() int64 { return o.v.Load() }

// Set stores x. Only the owner may call it.
func (o *Owned) Set(x int64) { o.v.Store(x) }

// Peek returns a recent value, to any goroutine.
func (o *Owned) Peek() int64 { return o.v.Load() }

// Overwrite stores x from any goroutine. A concurrent Get and Set by the owner may undo it.
func (o *Owned) Overwrite(x int64) { o.v.Store(x) }
