package goruntime

import (
	"bytes"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"
	"unsafe"

	"github.com/forkjoin/forkjoin/asm"
)

// A Goroutine identifies a live goroutine. It fits an atomic word; 0 is none.
//
// It is the address of the runtime's g if the layout is verified, and otherwise
// the ID that stack traces show.
type Goroutine uint64

// CurrentGoroutine returns the calling goroutine, whose [asm.Goroutine] is id.
func CurrentGoroutine(id uint64) Goroutine {
	if getLayout().err == nil || asm.G() == nil {
		return Goroutine(id)
	}
	return Goroutine(asm.GoroutineID())
}

// toPointer requires a verified layout. The runtime never frees or moves a g.
func (g Goroutine) toPointer() unsafe.Pointer {
	address := uintptr(g)
	return *(*unsafe.Pointer)(unsafe.Pointer(&address))
}

// A Self is the [asm.Goroutine] of the calling goroutine. Its methods save a caller
// that has it already a call into assembly, which costs more than they do.
type Self uint64

// getSelf is valid only with a verified layout, which is all that the methods need.
func getSelf() Self { return Self(uintptr(asm.G())) }

// ThreadLockCount returns the number of the calling goroutine's calls of
// [runtime.LockOSThread] that it has not undone. ok is false if the layout is
// unverified.
func ThreadLockCount() (count int, ok bool) { return getSelf().ThreadLockCount() }

// ThreadLockCount is the function ThreadLockCount.
func (s Self) ThreadLockCount() (count int, ok bool) {
	l := getLayout()
	if l.err != nil {
		return 0, false
	}
	// Unlike g.m, g.lockedm does not change when the goroutine is preempted.
	m := load[unsafe.Pointer](Goroutine(s).toPointer(), l.gLockedM)
	if m == nil {
		return 0, true
	}
	return int(load[uint32](m, l.mLockCount)), true
}

// A Bubble identifies a bubble of package testing/synctest; 0 is none. The
// runtime never reuses a value.
type Bubble uint64

// CurrentBubble returns the calling goroutine's bubble.
func CurrentBubble() Bubble { return getSelf().Bubble() }

// Bubble is CurrentBubble.
func (s Self) Bubble() Bubble {
	l := getLayout()
	if l.err != nil {
		return parseCurrentBubble()
	}
	bubble := load[unsafe.Pointer](Goroutine(s).toPointer(), l.gBubble)
	if bubble == nil {
		return 0
	}
	return Bubble(load[uint64](bubble, l.bubbleID))
}

// parseCurrentBubble reads the bubble from the header of a stack trace, such as
// "goroutine 7 [running, synctest bubble 3]:".
func parseCurrentBubble() Bubble {
	// Only a bubble's clock has no monotonic reading for Round to strip.
	if now := time.Now(); now != now.Round(0) {
		return 0
	}
	var trace [256]byte
	header, _, _ := bytes.Cut(trace[:runtime.Stack(trace[:], false)], []byte("]"))
	_, digits, _ := bytes.Cut(header, []byte("synctest bubble "))
	digits, _, _ = bytes.Cut(digits, []byte(","))
	id, _ := strconv.ParseUint(string(digits), 10, 64) // 0 if the header has no bubble
	return Bubble(id)
}

// Stack is [debug.Stack] without the profile labels that end its first line.
// Labels may hold a request's data, and a stack may end up in a response.
func Stack() []byte {
	header, frames, _ := bytes.Cut(debug.Stack(), []byte("\n"))
	header, _, _ = bytes.Cut(header, []byte("]"))
	return bytes.Join([][]byte{header, frames}, []byte("]:\n"))
}

// nanotime is the real monotonic clock, in a bubble too. Go keeps it stable for
// outside use (go.dev/issue/67401).
//
//go:linkname nanotime runtime.nanotime
func nanotime() int64
