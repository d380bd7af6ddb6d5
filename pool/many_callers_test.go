package pool_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

func TestTenThousandCallers(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.MaxSpares = 8
		var threads, unfinished gauge
		if c.Pin == pool.PinCPU { // hooks would keep callers out of the other pool
			c.OnStart, c.OnStop = func(*pool.Worker) { threads.enter() }, func(*pool.Worker) { threads.leave() }
		}
		p := openPool(t, c)
		start := make(chan struct{})
		var wg sync.WaitGroup
		var successCount atomic.Int64
		callerCount := max(scaleCount(10_000), 500)
		for i := range callerCount {
			wg.Go(func() {
				<-start
				if makeRandomCall(t, p, rand.New(rand.NewPCG(uint64(i), 1)), &unfinished) {
					successCount.Add(1)
				}
			})
		}
		close(start)
		peakWorkers := 0
		done := runInBackground(func() bool { wg.Wait(); return true })
		waitUntil(t, "the callers", func() bool { peakWorkers = max(peakWorkers, p.Stats().Workers); return len(done) > 0 })
		bound := int64(c.Parallelism + c.MaxSpares)
		if max(int64(peakWorkers), threads.peak.Load(), unfinished.peak.Load()) > bound {
			t.Errorf("%d workers, %d threads and %d unfinished tasks at once, expected at most %d", peakWorkers, threads.peak.Load(), unfinished.peak.Load(), bound)
		}
		expectEqual(t, "whether most calls succeeded", successCount.Load() > int64(callerCount/2), true)
	}, 3)
}

// makeRandomCall makes a random call, and reports whether it had a result rather than a cancellation.
func makeRandomCall(t *testing.T, p *pool.Pool, random *rand.Rand, unfinished *gauge) bool {
	ctx, cancel := context.WithCancel(bg)
	defer cancel()
	canceled := random.IntN(5) == 0
	if canceled {
		time.AfterFunc(time.Duration(random.IntN(20_000))*time.Microsecond, cancel)
	}
	n, kind, actual := random.IntN(200), random.IntN(200), -1
	sum := func() int {
		return par.Reduce(n, func(lo, hi int) int { return (lo + hi - 1) * (hi - lo) / 2 }, func(a, b int) int { return a + b }, par.Grain(16))
	}
	task := func(w *pool.Worker) error {
		unfinished.enter()
		defer unfinished.leave()
		switch {
		case kind == 0:
			time.Sleep(5 * time.Millisecond)
		case kind < 10:
			w.Block(func() { time.Sleep(100 * time.Microsecond) })
		}
		actual = sum() + fib(w, 6) - 8
		return nil
	}
	var err error
	if entryIndex := random.IntN(len(entryPoints) + 1); entryIndex < len(entryPoints) {
		err = entryPoints[entryIndex].call(ctx, p, task)
	} else {
		actual = sum() // on the common pool
	}
	if err == nil {
		expectEqual(t, "the sum", actual, n*(n-1)/2)
	} else if !canceled || !errors.Is(err, context.Canceled) || actual != -1 {
		t.Errorf("error %v and result %d, with canceled = %v", err, actual, canceled)
	}
	return err == nil
}
