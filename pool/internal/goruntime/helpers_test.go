package goruntime

import (
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/asm"
)

const testTimeout = 30 * time.Second

func requireLayout(t *testing.T) {
	t.Helper()
	if asm.G() == nil {
		t.Skip("this build has no assembly")
	}
}

// failLayoutCheck selects the fallbacks until the test ends.
func failLayoutCheck(t *testing.T) {
	original := getLayout()
	cachedLayout.Store(&layout{err: errors.New("disabled by the test")})
	t.Cleanup(func() { cachedLayout.Store(original) })
}

// runWithAndWithoutLayout runs test as a subtest on the fast paths and on the fallbacks.
func runWithAndWithoutLayout(t *testing.T, test func(t *testing.T)) {
	t.Run("layout", func(t *testing.T) {
		requireLayout(t)
		test(t)
	})
	t.Run("fallback", func(t *testing.T) {
		failLayoutCheck(t)
		test(t)
	})
}

func setProcCount(t *testing.T, count int) {
	original := runtime.GOMAXPROCS(count)
	t.Cleanup(func() { runtime.GOMAXPROCS(original) })
}

func startGoroutine(fn func()) Goroutine {
	started := make(chan Goroutine, 1)
	go func() {
		started <- CurrentGoroutine(asm.Goroutine())
		fn()
	}()
	return <-started
}

// sampleStatus uses a new Sampler, to which no rate limit applies.
func sampleStatus(g Goroutine) Status { return new(Sampler).ReadStatus(g) }

// waitForStatus polls until read(g) returns expected.
func waitForStatus(t *testing.T, description string, read func(Goroutine) Status, g Goroutine, expected Status) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		actual := read(g)
		if actual == expected {
			return
		}
		if time.Since(start) > testTimeout {
			t.Fatalf("%s: the status is %v, expected %v", description, actual, expected)
		}
	}
}
