package asm_test

import (
	"bytes"
	"fmt"
	"math"
	"runtime"
	"sync"
	"testing"
	"unsafe"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/asm"
)

func TestAllBitsCount(t *testing.T) {
	for _, x := range []uint64{0, 1, 1 << 31, 1 << 32, 1 << 63, math.MaxUint64} {
		var u asm.Word
		u.StoreRelease(x)
		for bit := range 64 {
			if u.CompareAndSwap(x^1<<bit, 5) || u.Load() != x {
				t.Fatalf("a swap that expected %#x changed %#x to %#x", x^1<<bit, x, u.Load())
			}
		}
		if !u.CompareAndSwap(x, ^x) || u.Load() != ^x {
			t.Errorf("swapping %#x for its complement left %#x", x, u.Load())
		}
		var o asm.Owned
		if o.Set(int64(x)); o.Get() != int64(x) || o.Peek() != int64(x) {
			t.Errorf("Set(%d) gives %d and %d", int64(x), o.Get(), o.Peek())
		}
	}
}

// A lock made of the two operations must order plain memory, for the race detector too.
func TestSwapAndReleaseMakeALock(t *testing.T) {
	const goroutines, rounds = 4, 20_000
	var lock asm.Word
	var wg sync.WaitGroup
	plain := 0
	for range goroutines {
		wg.Go(func() {
			for range rounds {
				for !lock.CompareAndSwap(0, 1) {
					asm.Pause()
					runtime.Gosched()
				}
				plain++
				lock.StoreRelease(0)
			}
		})
	}
	if wg.Wait(); plain != goroutines*rounds {
		t.Errorf("counted %d, expected %d", plain, goroutines*rounds)
	}
}

func TestWordHasItsLinesToItself(t *testing.T) {
	var w asm.Word
	before := unsafe.Offsetof(w.Uint64)
	if after := unsafe.Sizeof(w) - before - 8; min(before, after) < asm.Line-8 {
		t.Errorf("the word has %d bytes before it and %d after", before, after)
	}
}

func readIDOnGrownStack(depth int) uint64 {
	if depth == 0 {
		return asm.Goroutine()
	}
	var padding [256]uint64
	padding[depth%256] = readIDOnGrownStack(depth - 1)
	return padding[depth%256]
}

func TestGoroutinesHaveDistinctStableIDs(t *testing.T) {
	const n = 100
	var ids sync.Map
	var alive, done sync.WaitGroup
	alive.Add(n)
	for range n {
		done.Go(func() {
			id := asm.Goroutine()
			if _, taken := ids.LoadOrStore(id, true); taken || id == 0 {
				t.Errorf("id %#x is zero or taken", id)
			}
			alive.Done()
			if alive.Wait(); readIDOnGrownStack(100) != id {
				t.Error("a goroutine's id changed")
			}
		})
	}
	done.Wait()
}

func TestGoroutineIDIsTheOneInStackTraces(t *testing.T) {
	trace := make([]byte, 64)
	runtime.Stack(trace, false)
	if expected := fmt.Appendf(nil, "goroutine %d ", asm.GoroutineID()); !bytes.HasPrefix(trace, expected) {
		t.Errorf("the trace begins %q, expected %q", trace, expected)
	}
}

func TestCPUIsTheKernelsNumber(t *testing.T) {
	if runtime.GOOS != "linux" {
		if cpu := asm.CPU(); cpu != -1 {
			t.Errorf("CPU is %d, expected -1", cpu)
		}
		return
	}
	allowed, err := affinity.Allowed()
	if err != nil {
		t.Fatal(err)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer affinity.Pin(allowed) //nolint:errcheck // it had these a moment ago
	for cpu := range allowed.All() {
		if err := affinity.Pin(affinity.Of(cpu)); err != nil {
			t.Skip(err)
		}
		if actual := asm.CPU(); actual != cpu {
			t.Errorf("CPU is %d on a thread pinned to %d", actual, cpu)
		}
	}
}
