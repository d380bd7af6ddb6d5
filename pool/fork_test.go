package pool_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

type action = func(*pool.Worker)

func callAction(w *pool.Worker, fn action) { fn(w) }

func callActionWithResult(w *pool.Worker, fn action) int { fn(w); return 0 }

// A forkMethod is one way to run first on this worker and offer second to others.
type forkMethod struct {
	name string
	call func(w *pool.Worker, first, second action)
}

var forkMethods = []forkMethod{
	{"Join", func(w *pool.Worker, first, second action) { pool.Join(w, callActionWithResult, first, second) }},
	{"Both", func(w *pool.Worker, first, second action) { pool.Both(w, callAction, first, second) }},
	{"Fork", func(w *pool.Worker, first, second action) {
		task := pool.Fork(w, callActionWithResult, second)
		first(w)
		task.Join(w)
	}},
	{"Do", func(w *pool.Worker, first, second action) { w.Do(first, second) }},
}

func forEachForkMethod(t *testing.T, test func(*testing.T, forkMethod)) {
	for _, method := range forkMethods {
		t.Run(method.name, func(t *testing.T) { test(t, method) })
	}
}

// callWithSteal is call, with first delayed until another worker has started second.
func (s forkMethod) callWithSteal(tb testing.TB, w *pool.Worker, first, second action) {
	started := make(chan struct{})
	s.call(w,
		func(w *pool.Worker) { receiveValue(tb, "a thief", started); first(w) },
		func(w *pool.Worker) { close(started); second(w) })
}

// runOnThief has another worker steal and run fn.
func runOnThief(tb testing.TB, w *pool.Worker, fn action) {
	forkMethods[0].callWithSteal(tb, w, noOp, fn)
}

func noOp(*pool.Worker) {}

// A runCounts counts how often each of some numbered tasks has run.
type runCounts []atomic.Int32

func (c runCounts) expectEachRanOnce(tb testing.TB) {
	tb.Helper()
	for i := range c {
		if n := c[i].Load(); n != 1 {
			tb.Errorf("task %d of %d ran %d times", i, len(c), n)
			return
		}
	}
}

// runRange counts each task from lo to hi, by halving.
func (c runCounts) runRange(w *pool.Worker, method forkMethod, lo, hi int) {
	if hi-lo == 1 {
		c[lo].Add(1)
		return
	}
	mid := (lo + hi) / 2
	method.call(w, func(w *pool.Worker) { c.runRange(w, method, lo, mid) }, func(w *pool.Worker) { c.runRange(w, method, mid, hi) })
}

func TestEachForkRunsOnce(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		forEachForkMethod(t, func(t *testing.T, method forkMethod) {
			runs := make(runCounts, scaleCount(100_000))
			runTask(t, p, func(w *pool.Worker) { runs.runRange(w, method, 0, len(runs)) })
			runs.expectEachRanOnce(t)
		})
	})
}

func TestJoinKeepsResultsInOrder(t *testing.T) {
	var concatenate func(*pool.Worker, string) string
	concatenate = func(w *pool.Worker, s string) string {
		if len(s) == 1 {
			return s
		}
		a, b := pool.Join(w, concatenate, s[:len(s)/2], s[len(s)/2:])
		return a + b
	}
	text := fmt.Sprint(rand.Perm(scaleCount(10_000)))
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		runTask(t, p, func(w *pool.Worker) {
			expectEqual(t, "whether the result equals the input", concatenate(w, text) == text, true)
		})
	})
}

func TestForksJoinInAnyOrder(t *testing.T) {
	orders := map[string]func([]int) []int{
		"oldest first": func(indices []int) []int { return indices },
		"newest first": func(indices []int) []int { slices.Reverse(indices); return indices },
		"shuffled":     func(indices []int) []int { return rand.New(rand.NewPCG(1, 2)).Perm(len(indices)) },
		"a third":      func(indices []int) []int { return rand.New(rand.NewPCG(3, 4)).Perm(len(indices))[:len(indices)/3] },
		"never":        func([]int) []int { return nil },
	}
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for name, order := range orders {
			for _, n := range []int{1, 2, 3, 129, max(scaleCount(3000), 300)} {
				runs := make(runCounts, n)
				square := func(w *pool.Worker, i int) int { runs[i].Add(1); return i*i + fib(w, 3) - 2 }
				runTask(t, p, func(w *pool.Worker) {
					tasks, indices := make([]pool.Task[int], n), make([]int, n)
					for i := range tasks {
						tasks[i], indices[i] = pool.Fork(w, square, i), i
					}
					for _, i := range order(indices) {
						expectEqual(t, name+": the result", tasks[i].Join(w), i*i)
					}
				})
				runs.expectEachRanOnce(t)
			}
		}
	})
}

func TestUnjoinedForkFinishesWithItsTask(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		forEachForkMethod(t, func(t *testing.T, method forkMethod) {
			var finished atomic.Int32
			forkWithoutJoin := func(w *pool.Worker) {
				pool.Fork(w, func(*pool.Worker, int) int32 { simulateWork(50 * time.Microsecond); return finished.Add(1) }, 0)
			}
			runTask(t, p, func(w *pool.Worker) {
				for round := range int32(50) {
					method.call(w, forkWithoutJoin, forkWithoutJoin)
					if method.name != "Fork" { // whose first half is the running task itself
						expectEqual(t, "forks finished", finished.Load(), 2*round+2)
					}
				}
			})
			expectEqual(t, "forks finished", finished.Load(), 100)
		})
	})
}

func TestDoRunsAnyNumber(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for _, n := range []int{0, 1, 2, 3, 1000} {
			runs, fns := make(runCounts, n), make([]action, n)
			for i := range fns {
				fns[i] = func(*pool.Worker) { runs[i].Add(1) }
			}
			runTask(t, p, func(w *pool.Worker) { w.Do(fns...); runs.expectEachRanOnce(t) })
		}
	})
}

func TestEveryForkIsStealable(t *testing.T) {
	for name, wait := range map[string]func(*pool.Worker, <-chan struct{}){
		"loop": func(_ *pool.Worker, all <-chan struct{}) {
			spinUntil(t, "thieves", func() bool { return len(all) > 0 })
		},
		"system call": func(_ *pool.Worker, all <-chan struct{}) {
			wait, open := blockingCalls["system call"](t)
			go func() { receiveValue(t, "thieves", all); open() }()
			wait()
		},
		"channel": func(_ *pool.Worker, all <-chan struct{}) { receiveValue(t, "thieves", all) },
		"Block":   func(w *pool.Worker, all <-chan struct{}) { w.Block(func() { receiveValue(t, "thieves", all) }) },
	} {
		t.Run(name, func(t *testing.T) {
			forEachConfig(t, func(t *testing.T, c pool.Config) {
				c.MaxSpares = -1
				p := openPool(t, c)
				for _, n := range []int32{1, 2, 3, 7, 200} {
					var ran atomic.Int32
					all := make(chan struct{}, 1)
					runTask(t, p, func(w *pool.Worker) {
						for range n {
							pool.Fork(w, callActionWithResult, func(*pool.Worker) {
								if ran.Add(1) == n {
									all <- struct{}{}
								}
							})
						}
						wait(w, all)
					})
				}
			}, 2, 4)
		})
	}
}

// A joiner that ran another outer task would deadlock on its own lock.
func TestLockHeldAcrossJoin(t *testing.T) {
	inner := map[string]func(*pool.Worker){
		"loop": func(*pool.Worker) { par.For(64, func(int) { simulateWork(time.Microsecond) }) },
		"Join": func(w *pool.Worker) { fib(w, 12) },
	}
	for _, entry := range entryPoints {
		inner[entry.name] = func(w *pool.Worker) {
			expectNoError(t, entry.call(bg, w.Pool(), func(w *pool.Worker) error { fib(w, 8); return nil }))
		}
	}
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for name, work := range inner {
			n := scaleCount(100)
			if name == "loop" {
				n = scaleCount(1000)
			}
			var mu sync.Mutex
			done := 0
			outer := func(w *pool.Worker) { mu.Lock(); defer mu.Unlock(); work(w); done++ }
			for range n / 2 {
				expectNoError(t, p.Go(outer))
			}
			runTask(t, p, func(w *pool.Worker) { w.Do(slices.Repeat([]action{outer}, n-n/2)...) })
			waitForQuiescence(t, p)
			expectEqual(t, name+": tasks done", done, n)
		}
	}, 1, 2, 8)
}

func TestUnrelatedTasksDoNotNest(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		var inside sync.Map // of *pool.Worker
		outer := func(w *pool.Worker) {
			if _, nested := inside.LoadOrStore(w, true); nested {
				t.Error("a task started on the stack of another")
			}
			par.For(4, func(int) {})
			fib(w, 4)
			inside.Delete(w)
		}
		n := scaleCount(50_000)
		for range n {
			expectNoError(t, p.Go(outer))
		}
		runTask(t, p, func(w *pool.Worker) { w.Do(slices.Repeat([]action{outer}, n)...) })
		waitForQuiescence(t, p)
	}, 2, 4)
}

func TestJoinDoesNotWaitForUnrelatedTask(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		forEachForkMethod(t, func(t *testing.T, method forkMethod) {
			var joined, queued atomic.Bool
			runTask(t, p, func(w *pool.Worker) {
				method.callWithSteal(t, w, func(*pool.Worker) {
					expectNoError(t, p.Go(func(*pool.Worker) { spinUntil(t, "the join", joined.Load) }))
					queued.Store(true)
				}, func(*pool.Worker) {
					spinUntil(t, "the unrelated task", queued.Load)
					simulateWork(time.Millisecond)
				})
				joined.Store(true)
			})
			waitForQuiescence(t, p)
		})
	}, 2)
}

func TestJoinerHelpsItsThief(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.MaxSpares = -1
		runTask(t, openPool(t, c), func(owner *pool.Worker) {
			runOnThief(t, owner, func(thief *pool.Worker) {
				time.Sleep(2 * time.Millisecond) // long enough for the owner to park
				runOnThief(t, thief, func(w *pool.Worker) { expectEqual(t, "whether the helper is the owner", w == owner, true) })
			})
		})
	}, 2)
}
