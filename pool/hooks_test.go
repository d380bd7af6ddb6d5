package pool_test

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool"
)

func TestHooksSurroundEachWorkersTasks(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		var live sync.Map
		var starts, stops atomic.Int32
		c.OnStart = func(w *pool.Worker) {
			expectEqual(t, "Current", pool.Current(), w)
			live.Store(w, true)
			starts.Add(1)
		}
		c.OnStop = func(w *pool.Worker) {
			_, started := live.LoadAndDelete(w)
			expectEqual(t, "OnStart before OnStop", started, true)
			stops.Add(1)
		}
		c.IdleTimeout = time.Millisecond
		p := openPool(t, c)
		check := func(w *pool.Worker) {
			_, started := live.Load(w)
			expectEqual(t, "a task running between the hooks", started, true)
		}
		for range 3 {
			runTask(t, p, func(w *pool.Worker) { check(w); runOnThief(t, w, check) })
			expectNoError(t, p.Go(func(*pool.Worker) { runtime.Goexit() }))
			waitUntil(t, "idle workers to exit", func() bool { return p.Stats().Workers == 0 })
		}
		expectNoError(t, p.Close())
		expectEqual(t, "calls of OnStop", stops.Load(), starts.Load())
	})
}

func TestFailureInOnStartIsReportedAndLosesNothing(t *testing.T) {
	for name, fail := range map[string]func(){"panic": func() { panicWith(errInjected) }, "Goexit": runtime.Goexit} {
		for how, failures := range map[string]int32{"once": 1, "always": 1 << 30} {
			t.Run(name+","+how, func(t *testing.T) {
				forEachConfig(t, func(t *testing.T, c pool.Config) {
					var starts, reports atomic.Int32
					c.OnStart = func(*pool.Worker) {
						if starts.Add(1) <= failures {
							fail()
						}
					}
					c.OnPanic = func(e *pool.PanicError) {
						if reports.Add(1); name == "panic" {
							expectPanicError(t, e, errInjected)
						}
					}
					p := openPool(t, c)
					expectConcurrency(t, p, c.Parallelism)
					expectNoError(t, p.Close())
					expectEqual(t, "reports", reports.Load(), min(starts.Load(), failures))
					expectEqual(t, "Workers", p.Stats().Workers, 0)
				})
			})
		}
	}
}

func TestFailureInOnStopIsReported(t *testing.T) {
	for _, fail := range []action{func(*pool.Worker) { panicWith(errInjected) }, func(*pool.Worker) { runtime.Goexit() }} {
		forEachConfig(t, func(t *testing.T, c pool.Config) {
			var reports atomic.Int32
			c.OnStop, c.OnPanic = fail, func(*pool.PanicError) { reports.Add(1) }
			p := openPool(t, c)
			expectBroadcast(t, p)
			expectNoError(t, receiveValue(t, "Close", runInBackground(p.Close)))
			expectEqual(t, "whether each worker was reported", int(reports.Load()) >= c.Parallelism, true)
		})
	}
}

func TestHooksMayUseThePool(t *testing.T) {
	for _, idle := range []time.Duration{0, 100 * time.Microsecond} {
		forEachConfig(t, func(t *testing.T, c pool.Config) {
			var accepted, ran atomic.Int32
			hook := func(w *pool.Worker) {
				expectEqual(t, "fib", fib(w, 10), 55)
				if accepted.Load() < 20 && w.Pool().Go(func(*pool.Worker) { ran.Add(1) }) == nil {
					accepted.Add(1)
				}
			}
			c.OnStart, c.OnStop, c.IdleTimeout = hook, hook, idle
			p := openPool(t, c)
			runOnWorker(t, p, noOp)
			time.Sleep(2 * time.Millisecond)
			expectNoError(t, receiveValue(t, "Close", runInBackground(p.Close)))
			expectEqual(t, "tasks run", ran.Load(), accepted.Load())
		})
	}
}

func TestSlowOnStartDoesNotDelayIdleWorkers(t *testing.T) {
	var starts atomic.Int32
	gate := make(chan struct{})
	p := openPool(t, pool.Config{Parallelism: 2, OnStart: func(*pool.Worker) {
		if starts.Add(1) == 2 {
			<-gate
		}
	}})
	defer close(gate)
	runOnWorker(t, p, func(*pool.Worker) {
		expectNoError(t, p.Go(noOp))
		spinUntil(t, "a second worker", func() bool { return starts.Load() == 2 })
	})
	for range 10 {
		runOnWorker(t, p, noOp)
	}
	expectEqual(t, "workers started", starts.Load(), 2)
}
