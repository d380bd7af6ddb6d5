package goruntime

import (
	"bytes"
	"context"
	"regexp"
	"runtime"
	"runtime/pprof"
	"testing"
	"testing/synctest"

	"github.com/forkjoin/forkjoin/asm"
)

func TestThreadLockCount(t *testing.T) {
	requireLayout(t)
	expectCount := func(expected int) {
		t.Helper()
		if count, ok := ThreadLockCount(); count != expected || !ok {
			t.Errorf("ThreadLockCount() = %d, %t, expected %d", count, ok, expected)
		}
	}
	for count := range 3 {
		expectCount(count)
		defer expectCount(count)
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
	}
}

func TestCurrentBubble(t *testing.T) {
	runWithAndWithoutLayout(t, func(t *testing.T) {
		seen := map[Bubble]bool{0: true}
		for range 3 {
			synctest.Test(t, func(t *testing.T) {
				inherited := make(chan Bubble)
				go func() {
					runtime.LockOSThread() // adds to the header of a stack trace
					defer runtime.UnlockOSThread()
					inherited <- CurrentBubble()
				}()
				bubble, child := CurrentBubble(), <-inherited
				if seen[bubble] || child != bubble {
					t.Errorf("the bubble is %d, and %d in a child; expected one value not in %v", bubble, child, seen)
				}
				seen[bubble] = true
			})
			if bubble := CurrentBubble(); bubble != 0 {
				t.Errorf("CurrentBubble() = %d outside a bubble, expected 0", bubble)
			}
		}
	})
}

func TestStackOmitsLabels(t *testing.T) {
	pprof.Do(t.Context(), pprof.Labels("account", "secret]:\n{"), func(context.Context) {
		stack := Stack()
		hasHeader := regexp.MustCompile(`^goroutine \d+ .*\[running.*\]:\nruntime/debug.Stack`).Match(stack)
		if !hasHeader || bytes.Contains(stack, []byte("secret")) || !bytes.Contains(stack, []byte(t.Name())) {
			t.Errorf("Stack() = %s, expected a header without labels, then the frames", stack)
		}
	})
}

func BenchmarkFastPaths(b *testing.B) {
	g, labeler := CurrentGoroutine(asm.Goroutine()), &Labeler{Key: "pool", Value: "p"}
	for name, call := range map[string]func(){
		"ReadStatus":      func() { ReadStatus(g) },
		"ThreadLockCount": func() { ThreadLockCount() },
		"CurrentBubble":   func() { CurrentBubble() },
		"LoadAttributes":  func() { LoadAttributes() },
		"StoreAttributes": func() { StoreAttributes(Attributes{}) },
		"AddLabel":        func() { labeler.AddLabel(Attributes{}) },
		"ReadLocalWork":   func() { ReadLocalWork() },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				call()
			}
		})
	}
}
