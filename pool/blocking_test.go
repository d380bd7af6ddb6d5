package pool_test

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool"
)

// A blockingCall returns a function that blocks, and one that unblocks it.
type blockingCall func(testing.TB) (wait, unblock func())

var blockingCalls = map[string]blockingCall{
	"channel": func(testing.TB) (wait, unblock func()) {
		ch := make(chan struct{})
		return func() { <-ch }, func() { close(ch) }
	},
	"select": func(tb testing.TB) (wait, unblock func()) {
		ch := make(chan struct{})
		return func() { receiveValue(tb, "a spare", ch) }, func() { close(ch) }
	},
	"mutex": func(testing.TB) (wait, unblock func()) {
		var mu sync.Mutex
		mu.Lock()
		return mu.Lock, mu.Unlock
	},
	"WaitGroup": func(testing.TB) (wait, unblock func()) {
		var wg sync.WaitGroup
		wg.Add(1)
		return wg.Wait, wg.Done
	},
	"sleep": func(testing.TB) (wait, unblock func()) {
		var unblocked atomic.Bool
		return func() {
			for !unblocked.Load() {
				time.Sleep(10 * time.Millisecond)
			}
		}, func() { unblocked.Store(true) }
	},
	"pipe":        newPipeBlockingCall(false),
	"system call": newPipeBlockingCall(true),
}

func newPipeBlockingCall(holdsThread bool) blockingCall {
	return func(tb testing.TB) (wait, unblock func()) {
		r, w, err := os.Pipe()
		if err != nil {
			tb.Fatal(err)
		}
		if holdsThread {
			r.Fd() // puts the pipe in blocking mode
		}
		return func() { _, _ = r.Read(make([]byte, 1)); _ = r.Close() }, func() { _ = w.Close() }
	}
}

func TestUnmanagedBlockingStartsASpare(t *testing.T) {
	for name, newBlockingCall := range blockingCalls {
		t.Run(name, func(t *testing.T) {
			forEachPool(t, func(t *testing.T, p *pool.Pool) {
				var blocked, finished sync.WaitGroup
				var unblockFuncs []func()
				for i := range p.Parallelism() + 2 {
					wait, unblock := newBlockingCall(t)
					unblockFuncs = append(unblockFuncs, unblock)
					blocked.Add(1)
					finished.Go(func() {
						expectNoError(t, entryPoints[i].call(bg, p, func(*pool.Worker) error { blocked.Done(); wait(); return nil }))
					})
				}
				waitForAll(t, "the spares", &blocked)
				runTask(t, p, func(*pool.Worker) {
					for _, unblock := range unblockFuncs {
						unblock()
					}
				})
				waitForAll(t, "the blocked tasks", &finished)
				expectEqual(t, "Stalls > 0", p.Stats().Stalls > 0, true)
				waitForQuiescence(t, p)
				expectConcurrency(t, p, p.Parallelism())
			}, 1, 2)
		})
	}
}

func TestBusyWorkersStartNoSpare(t *testing.T) {
	var garbage atomic.Pointer[[]*int]
	loads := map[string]func(){
		"computing":  func() {},
		"allocating": func() { s := make([]*int, 4096); garbage.Store(&s) },
		"yielding":   runtime.Gosched,
	}
	test := func(t *testing.T, c pool.Config) {
		for name, step := range loads {
			p := openPool(t, c)
			var running gauge
			for range c.Parallelism + 1 {
				expectNoError(t, p.Go(func(*pool.Worker) {
					running.enter()
					defer running.leave()
					for start := time.Now(); time.Since(start) < 15*time.Millisecond; {
						step()
					}
				}))
			}
			waitForQuiescence(t, p)
			if s := p.Stats(); s.Stalls > 0 || running.peak.Load() > int64(c.Parallelism) {
				t.Errorf("%s: %d stalls, and %d tasks at once", name, s.Stalls, running.peak.Load())
			}
		}
	}
	forEachConfig(t, test, 2)
	t.Run("8 on one CPU", func(t *testing.T) { test(t, pool.Config{Parallelism: 8, CPUs: getLastCPU(t)}) })
	t.Run("GOMAXPROCS=1", func(t *testing.T) { setGOMAXPROCS(t, 1); test(t, pool.Config{Parallelism: 3}) })
}

func TestSparesAreBoundedAndExit(t *testing.T) {
	for name, block := range map[string]func(*pool.Worker, func()){
		"managed": (*pool.Worker).Block, "unmanaged": func(_ *pool.Worker, fn func()) { fn() },
	} {
		t.Run(name, func(t *testing.T) {
			forEachConfig(t, func(t *testing.T, c pool.Config) {
				c.MaxSpares, c.IdleTimeout = 3, 5*time.Millisecond
				p := openPool(t, c)
				maxWorkers := c.Parallelism + c.MaxSpares
				var blocked gauge
				gate := make(chan struct{})
				for range maxWorkers + 5 {
					expectNoError(t, p.Go(func(w *pool.Worker) { block(w, func() { blocked.enter(); <-gate; blocked.leave() }) }))
				}
				waitUntil(t, "the spares to be exhausted", func() bool { return blocked.current.Load() >= int64(maxWorkers) && p.Stats().SparesDenied > 0 })
				s := p.Stats()
				expectEqual(t, "Workers, Spares and Queued", [3]int{s.Workers, s.Spares, s.Queued}, [3]int{maxWorkers, c.MaxSpares, 5})
				expectEqual(t, "Stalls > 0", s.Stalls > 0, name == "unmanaged")
				close(gate)
				waitForQuiescence(t, p)
				expectEqual(t, "the peak of blocked tasks", blocked.peak.Load(), int64(maxWorkers))
				waitUntil(t, "the workers to exit", func() bool { return p.Stats().Workers == 0 })
				expectConcurrency(t, p, c.Parallelism)
			})
		})
	}
}

func TestSparesExitUnderSteadyLoad(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.IdleTimeout = 10 * time.Millisecond
		p := openPool(t, c)
		var all sync.WaitGroup
		all.Add(12)
		for range 12 {
			expectNoError(t, p.Go(func(w *pool.Worker) { all.Done(); w.Block(all.Wait) }))
		}
		waitForQuiescence(t, p)
		waitUntil(t, "the spares to exit", func() bool {
			runOnWorker(t, p, noOp)
			s := p.Stats()
			return s.Spares == 0 && s.Workers <= c.Parallelism
		})
	})
}

func TestIdleWorkerExitsAfterIdleTimeout(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.IdleTimeout = 20 * time.Millisecond
		p := openPool(t, c)
		var lastUsed time.Time
		runOnWorker(t, p, func(*pool.Worker) { lastUsed = time.Now() })
		waitUntil(t, "the worker to exit", func() bool { return p.Stats().Workers == 0 })
		expectEqual(t, "whether the worker exited early", time.Since(lastUsed) < c.IdleTimeout, false)
		runOnWorker(t, p, noOp)
	}, 1)
}

func TestRecursionTakesALockInBlock(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		var mu sync.Mutex
		var locking func(*pool.Worker, int) int
		locking = func(w *pool.Worker, n int) int {
			w.Block(mu.Lock)
			mu.Unlock()
			if n < 2 {
				return n
			}
			a, b := pool.Join(w, locking, n-1, n-2)
			return a + b
		}
		runTask(t, p, func(w *pool.Worker) { expectEqual(t, "fib", locking(w, 13), serialFib(13)) })
	})
}

func TestBlockHandlesEveryTaskOutcome(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for _, outcome := range taskOutcomes[:5] { // those that need no context
			outcome.check(t, waitForError(bg, pool.Submit(bg, p, toFutureTask(func(w *pool.Worker) (err error) {
				w.Block(func() { w.Block(func() { err = outcome.body(w, nil) }) })
				return err
			}))))
		}
		waitForQuiescence(t, p)
		expectConcurrency(t, p, p.Parallelism())
	})
}
