package pool_test

import (
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool"
)

// The delay is counted in the pool's own steps, so a busy machine only shortens it.
func TestSaturatedPoolYieldsToTheNetpoller(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const step = 100 * time.Microsecond
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		r, sender, err := os.Pipe()
		expectNoError(t, err)
		defer r.Close()
		defer sender.Close()
		var unread atomic.Bool
		go func() {
			for _, err := r.Read(make([]byte, 1)); err == nil; _, err = r.Read(make([]byte, 1)) {
				unread.Store(false)
			}
		}()
		delays := make([]int, 21)
		runOnWorker(t, p, func(w *pool.Worker) {
			for i := range delays {
				unread.Store(true)
				_, err := sender.Write([]byte{0})
				for ; err == nil && unread.Load(); delays[i]++ {
					pool.Both(w, func(_ *pool.Worker, d time.Duration) { simulateWork(d) }, step, 0)
				}
			}
		})
		slices.Sort(delays)
		if median := time.Duration(delays[len(delays)/2]) * step; median > 8*time.Millisecond {
			t.Errorf("the reader waited for %v of work, as if for preemption: %v", median, delays)
		}
	}, 1)
}

func TestPinAutoUnpinsWhileTwoPoolsContend(t *testing.T) {
	if !numatest.Subprocess(t) {
		return
	}
	n := getAllowedCPUs(t).Len()
	runtime.GOMAXPROCS(n)
	first, second := openPool(t, pool.Config{}), openPool(t, pool.Config{})
	runOnWorker(t, first, noOp)
	expectEqual(t, "the first pool's Pin", first.Stats().Pin, pool.PinCPU)
	var stop atomic.Bool
	var resubmit func(*pool.Worker) // allocates nothing, or the garbage collector would drop the pins
	resubmit = func(w *pool.Worker) {
		if !stop.Load() {
			expectNoError(t, w.Pool().Go(resubmit))
		}
	}
	for range n {
		for _, p := range []*pool.Pool{first, second} {
			expectNoError(t, p.Go(resubmit))
		}
	}
	waitUntil(t, "the first pool to unpin its workers", func() bool {
		s := first.Stats()
		return s.Pin == pool.PinNode && (n == 1 || !slices.ContainsFunc(s.PerWorker, func(w pool.WorkerStats) bool {
			return w.State == pool.Active && w.CPU >= 0
		}))
	})
	stop.Store(true)
	expectNoError(t, second.Close())
	waitUntil(t, "the first pool to pin again", func() bool { return first.Stats().Pin == pool.PinCPU })
	runOnWorker(t, first, noOp)
}

func TestPinAutoUnpinsWhileGCIsFrequent(t *testing.T) {
	if !numatest.Subprocess(t) {
		return
	}
	runtime.GOMAXPROCS(getAllowedCPUs(t).Len())
	auto, fixed := openPool(t, pool.Config{}), openPool(t, pool.Config{Pin: pool.PinCPU})
	expectEqual(t, "Pin, at first", auto.Stats().Pin, pool.PinCPU)
	spinUntil(t, "the pool to unpin its workers", func() bool {
		runtime.GC()
		return auto.Stats().Pin == pool.PinNode
	})
	expectEqual(t, "an explicit Pin", fixed.Stats().Pin, pool.PinCPU)
	runOnWorker(t, auto, noOp)
	waitUntil(t, "the pool to pin again", func() bool { return auto.Stats().Pin == pool.PinCPU })
}

func TestQueuedRunHasNoDefaultPin(t *testing.T) {
	if !numatest.Subprocess(t) {
		return
	}
	runtime.GOMAXPROCS(getAllowedCPUs(t).Len())
	p := openPool(t, pool.Config{})
	runOnWorker(t, p, noOp)
	expectEqual(t, "Pin", p.Stats().Pin, pool.PinCPU)
	runTask(t, openPool(t, pool.Config{Pin: pool.PinNone}), func(*pool.Worker) { // a task of another pool always queues
		expectNoError(t, p.Run(bg, func(w *pool.Worker) error {
			workers := p.Stats().PerWorker
			i := slices.IndexFunc(workers, func(s pool.WorkerStats) bool { return s.Index == w.Index() })
			expectEqual(t, "the CPU of its worker", workers[i].CPU, -1)
			return nil
		}))
	})
}
