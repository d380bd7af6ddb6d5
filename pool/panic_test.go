package pool_test

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// forEachForkMode runs test for each fork method, with and without a forced steal of the second half.
func forEachForkMode(t *testing.T, test func(t *testing.T, p *pool.Pool, split func(w *pool.Worker, first, second action))) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		forEachForkMethod(t, func(t *testing.T, s forkMethod) {
			test(t, p, s.call)
			if testing.Short() && p.Parallelism() == 1 {
				return // each steal would wait for a spare
			}
			t.Run("stolen", func(t *testing.T) {
				test(t, p, func(w *pool.Worker, first, second action) { s.callWithSteal(t, w, first, second) })
			})
		})
	})
}

func TestForkPanicPropagatesAtJoin(t *testing.T) {
	forEachForkMode(t, func(t *testing.T, p *pool.Pool, split func(*pool.Worker, action, action)) {
		runTask(t, p, func(w *pool.Worker) {
			for _, v := range []any{"text", errInjected, new(int), &pool.PanicError{Value: 1}} {
				expectEqual(t, "the panic", recoverPanic(func() { split(w, noOp, func(*pool.Worker) { panic(v) }) }), v)
				expectEqual(t, "fib, afterwards", fib(w, 10), 55)
			}
		})
	})
}

func TestFailureWaitsForTheOtherHalf(t *testing.T) {
	type halfBehavior struct {
		name  string
		fail  func()
		check func(testing.TB, error)
	}
	returns := halfBehavior{"return", func() {}, nil}
	panics := halfBehavior{"panic", func() { panicWith(errInjected) }, func(tb testing.TB, err error) { expectPanicError(tb, err, errInjected) }}
	exits := halfBehavior{"Goexit", runtime.Goexit, makeErrorCheck(pool.ErrGoexit)}
	forEachForkMode(t, func(t *testing.T, p *pool.Pool, split func(*pool.Worker, action, action)) {
		for _, c := range [][2]halfBehavior{
			{panics, returns}, {returns, panics}, {panics, panics}, {exits, returns}, {returns, exits}, {exits, exits}, {panics, exits}, {exits, panics},
		} {
			var finished atomic.Int32
			half := func(s halfBehavior) action {
				return func(w *pool.Worker) {
					defer finished.Add(1)
					pool.Fork(w, func(*pool.Worker, int) int32 { simulateWork(100 * time.Microsecond); return finished.Add(1) }, 0)
					s.fail()
				}
			}
			_, err := waitForResult(t, pool.Submit(bg, p, toFutureTask(func(w *pool.Worker) error {
				split(w, half(c[0]), half(c[1]))
				return nil
			})))
			expectEqual(t, c[0].name+" and "+c[1].name+": halves and forks finished", finished.Load(), 4)
			switch {
			case c[0].check == nil:
				c[1].check(t, err)
			case c[1].check == nil || c[0].name == c[1].name:
				c[0].check(t, err)
			case !errors.Is(err, errInjected) && !errors.Is(err, pool.ErrGoexit):
				t.Errorf("%s and %s: error is %v, expected either's", c[0].name, c[1].name, err)
			}
		}
	})
}

func TestPanicKeepsItsStackThroughThieves(t *testing.T) {
	var stealAndRecurse func(*testing.T, *pool.Worker, int)
	stealAndRecurse = func(t *testing.T, w *pool.Worker, depth int) {
		if depth == 0 {
			panicWith("deep")
		}
		forkMethods[depth%len(forkMethods)].callWithSteal(t, w, noOp, func(w *pool.Worker) { stealAndRecurse(t, w, depth-1) })
	}
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		expectPanicError(t, p.Run(bg, func(w *pool.Worker) error { stealAndRecurse(t, w, 6); return nil }), "deep")
	})
}

func TestLaterPanicDoesNotReuseRecoveredStack(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		expectPanicError(t, p.Run(bg, func(w *pool.Worker) error {
			recoverPanic(func() { runOnThief(t, w, func(*pool.Worker) { panic("old") }) })
			panicWith("new")
			return nil
		}), "new")
	})
}

func TestUnjoinedForkPanicReachesTheWaiter(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		forEachEntryPoint(t, func(t *testing.T, entry entryPoint) {
			for _, returned := range []error{nil, errInjected} {
				expectPanicError(t, entry.call(bg, p, func(w *pool.Worker) error {
					pool.Fork(w, callActionWithResult, func(*pool.Worker) { panicWith(7) })
					return returned
				}), 7)
			}
		})
	})
}

func TestDoUnwindsAfterAllFunctionsFinish(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for panicIndex := range 5 {
			runs, fns := make(runCounts, 5), make([]action, 5)
			for i := range fns {
				fns[i] = func(*pool.Worker) {
					defer runs[i].Add(1)
					if i == panicIndex {
						panic(i)
					}
					simulateWork(200 * time.Microsecond)
				}
			}
			runTask(t, p, func(w *pool.Worker) {
				expectEqual(t, "the panic", recoverPanic(func() { w.Do(fns...) }), any(panicIndex))
				runs.expectEachRanOnce(t)
			})
		}
	})
}

func TestJoinsSurviveRecoveredPanics(t *testing.T) {
	forEachForkMode(t, func(t *testing.T, p *pool.Pool, split func(*pool.Worker, action, action)) {
		var secondHalfRuns atomic.Int32
		recoverAndReturn := func(w *pool.Worker, n int) int {
			recoverPanic(func() { split(w, func(*pool.Worker) { panic(n) }, func(*pool.Worker) { secondHalfRuns.Add(1) }) })
			return n
		}
		runTask(t, p, func(w *pool.Worker) {
			older := pool.Fork(w, recoverAndReturn, 1)
			a, b := pool.Join(w, recoverAndReturn, 2, 3)
			expectEqual(t, "the results", [3]int{older.Join(w), a, b}, [3]int{1, 2, 3})
		})
		expectEqual(t, "second halves run", secondHalfRuns.Load(), 3)
	})
}

func TestUnusualPanicValues(t *testing.T) {
	forEachForkMode(t, func(t *testing.T, p *pool.Pool, split func(*pool.Worker, action, action)) {
		run := func(fn action) error {
			return p.Run(bg, func(w *pool.Worker) error { split(w, noOp, fn); return nil })
		}
		var nilPanic *runtime.PanicNilError
		if err := run(func(*pool.Worker) { panic(nil) }); !errors.As(err, &nilPanic) {
			t.Errorf("panic(nil) gave %v", err)
		}
		expectContains(t, run(func(*pool.Worker) { panic([]string{"not comparable"}) }), "not comparable")
		expectPanicError(t, run(func(*pool.Worker) { par.For(100, func(int) { panicWith("in a loop") }) }), "in a loop")
	})
}

func TestOnPanicReceivesPanicsOfGoTasks(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		reported := make(chan *pool.PanicError, 10)
		c.OnPanic = func(e *pool.PanicError) { reported <- e }
		p := openPool(t, c)
		panickingTask := func(*pool.Worker) { panicWith(errInjected) }
		tasks := []action{
			panickingTask,
			func(w *pool.Worker) { pool.Fork(w, callActionWithResult, panickingTask) },
			func(w *pool.Worker) { runOnThief(t, w, panickingTask) },
			func(*pool.Worker) { expectNoError(t, p.Go(panickingTask)) },
		}
		for _, task := range tasks {
			expectNoError(t, p.Go(task))
			expectPanicError(t, receiveValue(t, "OnPanic", reported), errInjected)
		}
		expectNoError(t, p.Go(func(*pool.Worker) { panic([]int{1}) }))
		expectContains(t, receiveValue(t, "OnPanic", reported), "[1]")
		expectPanicError(t, p.Run(bg, func(w *pool.Worker) error { panickingTask(w); return nil }), errInjected)
		waitForQuiescence(t, p)
		expectEqual(t, "reports of panics that had a waiter", len(reported), 0)
		expectEqual(t, "Stats.Panics", p.Stats().Panics, uint64(len(tasks)+1))
	})
}

func TestGoexitLosesNoWorker(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.MaxSpares = -1
		p := openPool(t, c)
		runs := make(runCounts, 40)
		for i := range runs {
			expectNoError(t, p.Go(func(*pool.Worker) { runs[i].Add(1); runtime.Goexit() }))
		}
		waitForQuiescence(t, p)
		runs.expectEachRanOnce(t)
		blockAllWorkers(t, p)
		expectEqual(t, "Workers", p.Stats().Workers, c.Parallelism)
	})
}

// runInCrashingSubprocess runs the calling test again in a process that is expected to
// fail. It returns true there, and in the parent what the child printed.
func runInCrashingSubprocess(t *testing.T) (child bool, output string) {
	const variable = "POOL_TEST_CRASHING"
	if os.Getenv(variable) == t.Name() {
		return true, ""
	}
	if !t.Run("probe", func(t *testing.T) { numatest.Subprocess(t); output = "ok" }) || output == "" {
		t.Skip("cannot start a child process")
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=30s")
	cmd.Env = append(os.Environ(), variable+"="+t.Name(), "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	if err == nil {
		t.Errorf("the child process succeeded:\n%s", out)
	}
	return false, string(out)
}

func TestUnhandledPanicCrashes(t *testing.T) {
	if child, output := runInCrashingSubprocess(t); !child {
		expectContains(t, output, "panic: ", "unhandled", "pool_test.panicWith")
		return
	}
	p := openPool(t, pool.Config{})
	expectNoError(t, p.Go(func(*pool.Worker) { panicWith("unhandled") }))
	expectNoError(t, p.Close())
}
