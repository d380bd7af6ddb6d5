package pool_test

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool"
)

// The first half of a Join runs in the caller's task, so it may join that task's forks.
func TestFirstHalfJoinsOlderForksAndForksAgain(t *testing.T) {
	const maxOlderCount, depth = 3, 3
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for _, method := range forkMethods[:3] { // the functions of Do are tasks of their own
			for round := range 100 {
				olderCount, newerCount := 1+round%maxOlderCount, 1+round/maxOlderCount%4
				runs := make(runCounts, olderCount+newerCount+depth)
				countRun := func(_ *pool.Worker, i int) int { runs[i].Add(1); return i }
				runTask(t, p, func(w *pool.Worker) {
					fib(w, round%2*12) // frames are private only while forks are frequent
					older := make([]pool.Task[int], olderCount)
					for i := range older {
						older[i] = pool.Fork(w, countRun, i)
					}
					var recurse func(w *pool.Worker, level int)
					recurse = func(w *pool.Worker, level int) {
						if level < depth {
							method.call(w,
								func(w *pool.Worker) { recurse(w, level+1) },
								func(w *pool.Worker) { countRun(w, olderCount+newerCount+level) })
							return
						}
						for i, task := range older {
							expectEqual(t, method.name+": the result of an older fork", task.Join(w), i)
						}
						for i := range newerCount {
							pool.Fork(w, countRun, olderCount+i)
						}
					}
					recurse(w, 0)
				})
				if runs.expectEachRanOnce(t); t.Failed() {
					t.Fatalf("%s failed with %d older and %d newer forks", method.name, olderCount, newerCount)
				}
			}
		}
	})
}

func TestJoinReturnsItsOwnResultsAfterItsFrameMoves(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for range 200 {
			runs := make(runCounts, 3)
			runTask(t, p, func(w *pool.Worker) {
				older := pool.Fork(w, identity, 100)
				var half func(*pool.Worker, int) int
				half = func(w *pool.Worker, n int) int {
					runs[n-1].Add(1)
					if n == 1 {
						n += older.Join(w)
						pool.Fork(w, half, 3) // its frame has the same type as that of the Join
					}
					return n
				}
				first, second := pool.Join(w, half, 1, 2)
				expectEqual(t, "the results", [2]int{first, second}, [2]int{101, 2})
			})
			runs.expectEachRanOnce(t)
		}
	})
}

// forEachJoinMode runs test for Join, Both and Do, with and without a forced steal of the second half.
func forEachJoinMode(t *testing.T, test func(t *testing.T, p *pool.Pool, join func(w *pool.Worker, first, second action))) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		forEachForkMethod(t, func(t *testing.T, method forkMethod) {
			if method.name == "Fork" { // the caller of Fork runs the first half itself
				return
			}
			test(t, p, method.call)
			test(t, p, func(w *pool.Worker, first, second action) { method.callWithSteal(t, w, first, second) })
		})
	}, 1, 2)
}

func TestOtherHalfFinishesBeforeDeferredCalls(t *testing.T) {
	exits := map[string]func(){"return": func() {}, "panic": func() { panicWith(errInjected) }, "Goexit": runtime.Goexit}
	forEachJoinMode(t, func(t *testing.T, p *pool.Pool, join func(*pool.Worker, action, action)) {
		for firstName, exitFirst := range exits {
			for secondName, exitSecond := range exits {
				name := firstName + " and " + secondName
				var finishedCount atomic.Int32
				_, err := waitForResult(t, pool.Submit(bg, p, toFutureTask(func(w *pool.Worker) error {
					defer func() { expectEqual(t, name+": halves finished at the deferred call", finishedCount.Load(), 2) }()
					join(w,
						func(*pool.Worker) { defer finishedCount.Add(1); exitFirst() },
						func(*pool.Worker) { defer finishedCount.Add(1); simulateWork(100 * time.Microsecond); exitSecond() })
					return nil
				})))
				expectEqual(t, name+": whether the task succeeded", err == nil, name == "return and return")
			}
		}
	})
}

func TestOneRecoverHandlesPanicsOfBothHalves(t *testing.T) {
	forEachJoinMode(t, func(t *testing.T, p *pool.Pool, join func(*pool.Worker, action, action)) {
		runTask(t, p, func(w *pool.Worker) { // runTask fails if the second panic reaches Run
			value := recoverPanic(func() {
				join(w, func(*pool.Worker) { panic("first") }, func(*pool.Worker) { panic("second") })
			})
			if value != "first" && value != "second" {
				t.Errorf("the recovered value is %v, expected that of either half", value)
			}
			expectEqual(t, "fib after the recover", fib(w, 10), 55)
		})
	})
}

// Joining out of order exchanges slots, so the nested Join reuses the outer one's frame above the unjoined fork.
func TestJoinWaitsForForksLeftBelowItsReusedFrame(t *testing.T) {
	for _, panics := range []bool{false, true} {
		runTask(t, openPool(t, pool.Config{Parallelism: 1, MaxSpares: -1}), func(w *pool.Worker) {
			hasRun := false
			defer func() {
				expectEqual(t, "whether it panicked", recover() != nil, panics)
				expectEqual(t, "whether the unjoined fork has run", hasRun, true)
			}()
			fib(w, 20) // a worker keeps forks private only while they are frequent
			pool.Fork(w, identity, 0)
			pool.Join(w, func(w *pool.Worker, half int) int {
				if half == 0 {
					return 0
				}
				older := pool.Fork(w, identity, 0)
				pool.Fork(w, func(*pool.Worker, int) int { hasRun = true; return 0 }, 0)
				older.Join(w)
				pool.Join(w, identity, 0, 0)
				if panics {
					panic("second half")
				}
				return 0
			}, 0, 1)
		})
	}
}

func TestPanicOfAForkThatTheSecondHalfLeavesGoesLast(t *testing.T) {
	for _, expected := range []string{"second half", "unjoined fork"} {
		runTask(t, openSerialPool(t), func(w *pool.Worker) {
			for range 3 { // the first calls take the slow path
				actual := recoverPanic(func() {
					pool.Both(w, func(w *pool.Worker, isSecond bool) {
						if isSecond {
							pool.Fork(w, func(*pool.Worker, int) int { panic("unjoined fork") }, 0)
						}
						if isSecond && expected == "second half" {
							panic(expected)
						}
					}, false, true)
				})
				expectEqual(t, "the panic's value", actual, any(expected))
				pool.Fork(w, identity, 0)
			}
		})
	}
}
