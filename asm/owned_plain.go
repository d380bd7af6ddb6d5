//go:build amd64 && !purego && !race

package asm

import "sync/atomic"

// BufferedStores reports whether [Owned.Set] is a plain store, which may wait
// in the processor's store buffer while later loads go ahead.
const BufferedStores = true

// An Owned is an integer that one goroutine writes and any may read.
//
// Its store is a deliberate data race, sound on x86 alone, where an aligned
// store is indivisible and keeps its place among the other stores. Assembly
// would do the same, but is never inlined.
type Owned struct{ v int64 }

// Get returns the value. Only the owner may call it.
func (o *Owned) Get() int64 { return o.v }

// Set stores x. Only the owner may call it. The compiler may drop or delay the
// store unless a sync/atomic operation or a call follows it.
func (o *Owned) Set(x int64) { o.v = x }

// Peek returns a recent value, to any goroutine.
func (o *Owned) Peek() int64 { return atomic.LoadInt64(&o.v) }

// Overwrite stores x from any goroutine. A concurrent Get and Set by the owner may undo it.
func (o *Owned) Overwrite(x int64) { atomic.StoreInt64(&o.v, x) }
