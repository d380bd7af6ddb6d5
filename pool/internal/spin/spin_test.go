package spin

import (
	"runtime"
	"sync"
	"testing"
)

func TestPeekAndLoad(t *testing.T) {
	var w Word
	w.Unlock(w.Lock() + 7)
	if n, locked := w.Peek(); n != 7 || locked {
		t.Errorf("Peek of an unlocked word is %d, %v", n, locked)
	}
	w.Lock()
	if n, locked := w.Peek(); n != 7 || !locked {
		t.Errorf("Peek of a locked word is %d, %v", n, locked)
	}
	loaded := make(chan int)
	go func() { loaded <- w.Load() }()
	runtime.Gosched()
	w.Unlock(8)
	if n := <-loaded; n != 8 {
		t.Errorf("Load is %d: it did not wait for the holder", n)
	}
}

// With one P, a waiter must yield to a holder that has lost it.
func TestLocksExclude(t *testing.T) {
	const goroutines, rounds = 4, 2000
	for _, procs := range []int{1, 4} {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
		var w Word
		var m Mutex
		var wg sync.WaitGroup
		plain := 0
		for range goroutines {
			wg.Go(func() {
				for i := range rounds {
					w.Unlock(w.Lock() + 1)
					m.Lock()
					n := plain
					if i%200 == 0 {
						runtime.Gosched()
					}
					plain = n + 1
					m.Unlock()
				}
			})
		}
		if wg.Wait(); plain != goroutines*rounds || w.Load() != plain {
			t.Errorf("counted %d and %d, expected %d", plain, w.Load(), goroutines*rounds)
		}
	}
}
