package fence

import (
	"errors"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/numa/numatest"
)

func TestReadyOrSaysWhyNot(t *testing.T) {
	if WaitForRegistration(); Ready() != (Err() == nil) {
		t.Errorf("Ready is %v, and Err %v", Ready(), Err())
	}
}

// Each side stores its own word and loads the other's. With Sync on one side,
// at least one must see the other's store.
func TestSyncOrdersTheOwnersStoreAndLoad(t *testing.T) {
	WaitForRegistration()
	var owned asm.Owned
	var round, answer atomic.Int64
	defer round.Store(-1)
	go func() {
		// The owner stores a count as fast as it can, and says how far it had come when it saw the round.
		for n, answered := int64(1), int64(0); answered >= 0; n++ {
			owned.Set(n)
			if r := round.Load(); r != answered {
				answered = r
				answer.Store(n)
				runtime.Gosched()
			}
		}
	}()
	for r, start := int64(1), time.Now(); r <= 5000 && time.Since(start) < 200*time.Millisecond; r++ {
		round.Store(r)
		Sync()
		seen := owned.Peek()
		for answer.Load() == 0 {
			runtime.Gosched()
		}
		if unaware := answer.Swap(0) - 1; seen < unaware {
			t.Fatalf("the owner stored %d before it could see the round, but Sync showed only %d", unaware, seen)
		}
	}
}

func TestRefusal(t *testing.T) {
	if !asm.BufferedStores {
		t.Skip("this build needs no barrier")
	}
	for _, when := range []string{"at once", "after registering"} {
		t.Run(when, func(t *testing.T) {
			if when != "at once" {
				WaitForRegistration()
			}
			if !numatest.Refuse(t, syscall.EPERM, "membarrier") {
				return
			}
			WaitForRegistration()
			if Sync(); Ready() || !errors.Is(Err(), syscall.EPERM) {
				t.Errorf("Ready is %v, and Err %v", Ready(), Err())
			}
		})
	}
}
