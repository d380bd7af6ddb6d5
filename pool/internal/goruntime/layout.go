package goruntime

import (
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/forkjoin/forkjoin/asm"
)

// A layout has the offsets of fields of the runtime's g (a goroutine), m (a
// thread) and synctestBubble. It is immutable.
type layout struct {
	err error // if not nil, the offsets are invalid

	gStatus, gWaitReason, gID, gM, gLockedM      uintptr
	gFramePointer, gBubble, gLabels, gFIPSBypass uintptr
	mThreadID, mLockCount                        uintptr
	bubbleID                                     uintptr
}

var cachedLayout atomic.Pointer[layout]

// getLayout inlines, unlike a function from sync.OnceValue.
func getLayout() *layout {
	if l := cachedLayout.Load(); l != nil {
		return l
	}
	return discoverLayout()
}

func discoverLayout() *layout {
	var f fieldFinder
	l := &layout{
		gStatus:       f.findOffset("atomic.Uint32", "g", "atomicstatus"),
		gWaitReason:   f.findOffset("runtime.waitReason", "g", "waitreason"),
		gID:           f.findOffset("uint64", "g", "goid"),
		gM:            f.findOffset("*runtime.m", "g", "m"),
		gLockedM:      f.findOffset("runtime.muintptr", "g", "lockedm"),
		gFramePointer: f.findOffset("uintptr", "g", "sched", "bp"),
		gBubble:       f.findOffset("*runtime.synctestBubble", "g", "bubble"),
		gLabels:       f.findOffset("unsafe.Pointer", "g", "labels"),
		gFIPSBypass:   f.findOffset("bool", "g", "fipsOnlyBypass"),
		mThreadID:     f.findOffset("uint64", "m", "procid"),
		mLockCount:    f.findOffset("uint32", "m", "lockedExt"),
		bubbleID:      f.findOffset("uint64", "synctestBubble", "id"),
	}
	l.err = f.err
	if l.err == nil {
		l.err = l.verify(asm.G())
	}
	cachedLayout.CompareAndSwap(nil, l) // concurrent callers compute equal values
	return cachedLayout.Load()
}

// verify compares fields of g, the calling goroutine, with their known values.
func (l *layout) verify(g unsafe.Pointer) error {
	if g == nil {
		return errors.New("this build has no assembly")
	}
	if id, expected := load[uint64](g, l.gID), asm.GoroutineID(); id != expected {
		return fmt.Errorf("g.goid is %d, expected %d", id, expected)
	}
	if status := l.loadStatus(g); status != gRunning {
		return fmt.Errorf("g.atomicstatus is %d, expected %d", status, gRunning)
	}
	return nil
}

// Values of g.atomicstatus. Debuggers depend on them, so the runtime leaves a
// gap rather than renumber one.
const (
	gRunnable  = 1
	gRunning   = 2
	gSyscall   = 3
	gWaiting   = 4
	gDead      = 6
	gCopyStack = 8
	gPreempted = 9
	gLeaked    = 10     // waiting, and marked by the goroutine leak profile
	gScanBit   = 0x1000 // set while the garbage collector scans the stack
)

func (l *layout) loadStatus(g unsafe.Pointer) uint32 { return loadAcquire(g, l.gStatus) &^ gScanBit }
