package stress

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/deque"
	"github.com/forkjoin/forkjoin/pool/internal/fence"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// litmusTimeDivisor is how many times shorter the litmus test is than the programs.
const litmusTimeDivisor = 10

// An owner's store of top leaves its store buffer within nanoseconds, so whole
// programs seldom need Force's barrier. Here the store queues behind cache
// misses, while a thief forces the very slot that is being popped.
func TestForceAgainstBufferedPop(t *testing.T) {
	if fence.WaitForRegistration(); !asm.BufferedStores || !fence.Ready() {
		t.Skip("every store of top is fenced here")
	}
	var (
		d       deque.Indices
		stopped atomic.Bool
		thief   sync.WaitGroup
	)
	defer thief.Wait()
	defer stopped.Store(true)
	thief.Go(func() {
		for !stopped.Load() {
			if d.Len() < 2 {
				continue
			}
			spin.Pause(rand.N(16))
			s := d.Lock()
			d.Force(&s)
			s.Base = s.Split
			d.Unlock(s)
		}
	})

	cold := make([]byte, 64<<20)
	for start := time.Now(); time.Since(start) < getRunTime()/litmusTimeDivisor; {
		for slot := range 2 { // the first becomes public, and the second stays private
			if !d.Push(slot) {
				d.UnlockAndPublish(d.Lock(), slot+1, false)
			}
		}
		spin.Pause(rand.N(16))
		at := rand.N(len(cold))
		for i := range 16 {
			cold[(at+i*1_000_003)%len(cold)] = 1
		}
		popped := d.Pop(1)
		spin.Pause(8) // Lock would drain the buffer
		s := d.Lock()
		d.UnlockAndPublish(s, 0, false)
		if popped && s.Base > 1 {
			t.Fatal("the owner and the thief both took one slot")
		}
	}
}
