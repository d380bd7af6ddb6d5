package par_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// checkShortAndLongLoops repeats each loop, so that it would be predicted short.
func checkShortAndLongLoops(t *testing.T) {
	for _, name := range engineLoops {
		for _, n := range []int{3000, 20, 20, 20, 20} {
			var visitCount atomic.Int64
			allLoops[name](n, func(i int) { consumeTime(i); visitCount.Add(1) })
			if visitCount.Load() != int64(n) {
				t.Errorf("%s visited %d indices, expected %d", name, visitCount.Load(), n)
			}
		}
	}
}

func TestLoopsWorkInsideAndOutsideBubbles(t *testing.T) {
	for i := range 3 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			for range 3 {
				checkShortAndLongLoops(t)
				synctest.Test(t, func(t *testing.T) {
					start := time.Now()
					checkShortAndLongLoops(t)
					if elapsed := time.Since(start); elapsed != 0 {
						t.Errorf("loops that never block took %v of fake time, expected none", elapsed)
					}
				})
			}
		})
	}
}

func TestSleepingLoopTakesExactFakeTime(t *testing.T) {
	sleep := func(int) { time.Sleep(time.Hour) }
	for _, c := range []struct {
		name     string
		loop     func()
		expected time.Duration
	}{
		{"parallelism", func() { par.For(12, sleep) }, 4 * time.Hour},
		{"Concurrency(2)", func() { par.For(12, sleep, par.Concurrency(2)) }, 6 * time.Hour},
		{"Concurrency(6)", func() { par.For(12, sleep, par.Concurrency(6)) }, 2 * time.Hour},
		{"Block", func() { par.For(12, func(i int) { pool.Current().Block(func() { sleep(i) }) }) }, time.Hour},
		{"nested", func() { par.For(6, func(int) { par.For(4, sleep) }) }, 4 * time.Hour},
	} {
		synctest.Test(t, func(t *testing.T) {
			runInPool(t, pool.Config{Parallelism: 3}, func() {
				start := time.Now()
				c.loop()
				if elapsed := time.Since(start); elapsed != c.expected {
					t.Errorf("%s: the loop took %v, expected %v", c.name, elapsed, c.expected)
				}
			})
		})
	}
}

func TestCallsThatWaitForEachOtherCompleteInABubble(t *testing.T) {
	synctest.Test(t, func(*testing.T) {
		n := limitBlockedCount(300)
		awaitBarrier := newBlockingBarrier(n)
		par.For(n, func(int) { time.Sleep(time.Minute); awaitBarrier() })
	})
}

func TestDeadlockedLoopIsReportedByItsBubble(t *testing.T) {
	for _, opts := range [][]par.Option{nil, {par.Concurrency(2)}} {
		failure := recoverPanic(func() {
			synctest.Test(t, func(*testing.T) {
				never := make(chan struct{})
				par.For(5, func(int) { <-never }, opts...)
			})
		})
		if !strings.Contains(fmt.Sprint(failure), "deadlock") {
			t.Errorf("the bubble ended with %v, expected a deadlock", failure)
		}
	}
}
