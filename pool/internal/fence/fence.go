// Package fence is the heavy half of an asymmetric memory barrier. The owner of
// an [asm.Owned] stores it and loads another word with no fence between; the
// rare goroutine that needs the two in order calls Sync, and pays for both.
package fence

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

var (
	start   sync.Once
	ready   atomic.Bool
	failure atomic.Pointer[error]

	// epoch is odd during a barrier. Callers that arrive together share one.
	epoch atomic.Uint64
)

// Ready reports whether Sync is cheap, so that owners may do without fences.
// The first call asks the kernel in the background, since that takes milliseconds.
func Ready() bool {
	if !asm.BufferedStores || ready.Load() {
		return !chaos.NoFence()
	}
	start.Do(func() {
		go func() {
			if err := register(); err != nil {
				recordFailure(err)
				return
			}
			ready.Store(true)
		}()
	})
	return false
}

// WaitForRegistration waits for the goroutine that Ready may have started. It
// polls, because a channel or WaitGroup would belong to the first synctest bubble.
func WaitForRegistration() {
	for !Ready() && Err() == nil {
		if goruntime.InBubble() {
			runtime.Gosched() // sleeping would advance the bubble's clock
		} else {
			time.Sleep(time.Millisecond)
		}
	}
}

// Err returns the reason why Ready stays false, if one is known.
func Err() error {
	if chaos.NoFence() {
		return errors.ErrUnsupported
	}
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

func recordFailure(err error) {
	failure.Store(&err)
	ready.Store(false)
}

// Sync returns once every other goroutine has passed a full memory barrier.
// It reports whether this call interrupted them, rather than share another's.
func Sync() (interrupted bool) {
	if !asm.BufferedStores {
		return false
	}
	// A barrier already in progress may have passed a thread too early for us.
	target := (epoch.Load() + 3) &^ 1
	var b spin.Backoff
	for {
		e := epoch.Load()
		if e >= target {
			return false
		}
		if e&1 == 0 && epoch.CompareAndSwap(e, e+1) {
			barrier()
			epoch.Add(1)
			return true
		}
		b.Wait()
	}
}

func barrier() {
	if err := membarrier(); err != nil {
		// A seccomp filter arrived after we registered. Stopping the world is
		// a barrier too, and serves until the owners have seen Ready go false.
		recordFailure(err)
		runtime.ReadMemStats(new(runtime.MemStats))
	}
}
