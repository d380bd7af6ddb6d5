package pool_test

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
)

// forEachCaller runs test on an external goroutine, in one of its tasks, and in a task of
// another pool. No pool has spares, so a waiter that fails to help hangs.
func forEachCaller(t *testing.T, test func(*testing.T, *pool.Pool)) {
	t.Helper()
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.MaxSpares = -1
		p, other := openPool(t, c), openPool(t, pool.Config{Parallelism: 1, MaxSpares: -1})
		t.Run("external", func(t *testing.T) { receiveValue(t, "the test", runInBackground(func() int { test(t, p); return 0 })) })
		t.Run("Run", func(t *testing.T) { runTask(t, p, func(*pool.Worker) { test(t, p) }) })
		t.Run("worker", func(t *testing.T) { runOnWorker(t, p, func(*pool.Worker) { test(t, p) }) })
		t.Run("Block", func(t *testing.T) { runOnWorker(t, p, func(w *pool.Worker) { w.Block(func() { test(t, p) }) }) })
		t.Run("another pool", func(t *testing.T) { runOnWorker(t, other, func(*pool.Worker) { test(t, p) }) })
	})
}

func submitSteps(ctx context.Context, e pool.Executor, start pool.Step) *pool.Future[int] {
	return pool.SubmitTree(ctx, e, func(w *pool.Worker, c *pool.Completer, _ *int) error { return start(w, c) })
}

func noOpStep(*pool.Worker, *pool.Completer) error { return nil }

func makeFibStep(n int, sum *int) pool.Step {
	return func(_ *pool.Worker, c *pool.Completer) error {
		if n < 2 {
			*sum = n
			return nil
		}
		var parts [2]int
		c.Go(makeFibStep(n-1, &parts[0]))
		c.Go(makeFibStep(n-2, &parts[1]))
		c.Then(func(*pool.Worker, *pool.Completer) error { *sum = parts[0] + parts[1]; return nil })
		return nil
	}
}

func submitFibTree(e pool.Executor, n int) *pool.Future[int] {
	return pool.SubmitTree(bg, e, func(w *pool.Worker, c *pool.Completer, sum *int) error { return makeFibStep(n, sum)(w, c) })
}

func TestTreeReturnsItsResult(t *testing.T) {
	forEachCaller(t, func(t *testing.T, p *pool.Pool) {
		timed, cancel := context.WithTimeout(bg, testTimeout)
		defer cancel()
		for n := range 6 + scaleCount(8) {
			f := submitFibTree([]pool.Executor{p, p.Urgent(), p.Partitions()[0]}[n%3], n)
			actual, err := f.Wait([]context.Context{bg, timed}[n%2])
			expectNoError(t, err)
			expectEqual(t, "fib", actual, serialFib(n))
			expectEqual(t, "status", f.Status(), pool.Succeeded)
		}
	})
}

func TestTreeChainUsesConstantStack(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		depth := scaleCount(1_000_000)
		if testing.Short() {
			depth /= 10
		}
		if p.Parallelism() > 1 {
			depth /= 10
		}
		down, up, frames := 0, 0, 0
		var descend pool.Step
		ascend := func(*pool.Worker, *pool.Completer) error {
			if up++; up == 1 || up == depth {
				frames = max(frames, runtime.Callers(0, make([]uintptr, 100)))
			}
			return nil
		}
		descend = func(_ *pool.Worker, c *pool.Completer) error {
			if c.Then(ascend); down+1 < depth {
				down++
				c.Go(descend)
			}
			return nil
		}
		_, err := waitForResult(t, submitSteps(bg, p, descend))
		expectNoError(t, err)
		expectEqual(t, "continuations", up, depth)
		expectEqual(t, "the stack is shallow", frames < 30, true)
	})
}

// Each cell of a grid waits for its two neighbours, and counts the paths to it.
func TestTreeRunsAGraphInOrder(t *testing.T) {
	const n = 12
	forEachCaller(t, func(t *testing.T, p *pool.Pool) {
		actual, err := pool.SubmitTree(bg, p, func(_ *pool.Worker, root *pool.Completer, result *int) error {
			var paths [n + 1][n + 1]int
			var cells [n + 2][n + 2]*pool.Completer
			paths[0][1] = 1
			for i := n; i > 0; i-- {
				for j := n; j > 0; j-- {
					cells[i][j] = root.After(min(i-1, 1)+min(j-1, 1), func(*pool.Worker, *pool.Completer) error {
						paths[i][j] = paths[i-1][j] + paths[i][j-1]
						for _, next := range []*pool.Completer{cells[i+1][j], cells[i][j+1]} {
							if next != nil {
								next.Done()
							}
						}
						return nil
					})
				}
			}
			root.Then(func(*pool.Worker, *pool.Completer) error { *result = paths[n][n]; return nil })
			return nil
		}).Wait(bg)
		expectNoError(t, err)
		expectEqual(t, "paths", actual, 705432) // 22 choose 11
	})
}

func TestTreeRunsPhasesWithExternalEvents(t *testing.T) {
	forEachCaller(t, func(t *testing.T, p *pool.Pool) {
		var events atomic.Int64
		phases := 0
		var phase pool.Step
		phase = func(w *pool.Worker, c *pool.Completer) error {
			expectEqual(t, "events before the phase", events.Load(), int64(3*phases))
			if phases++; phases < 20 {
				c.Add(1)
				go func() {
					c.Go(func(*pool.Worker, *pool.Completer) error { events.Add(1); return nil })
					events.Add(1)
					c.Done()
				}()
				pool.Fork(w, func(*pool.Worker, int) int64 { return events.Add(1) }, 0) // never joined
				c.Then(phase)
			}
			return nil
		}
		_, err := submitSteps(bg, p, phase).Wait(bg)
		expectNoError(t, err)
		expectEqual(t, "phases", phases, 20)
	})
}

func TestCompleterCountsAndLinks(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		var root, child *pool.Completer
		var ran atomic.Int64
		f := submitSteps(bg, p, func(_ *pool.Worker, c *pool.Completer) error {
			root = c
			child = c.After(2, func(_ *pool.Worker, c *pool.Completer) error {
				ran.Add(1)
				grandchild := c.After(0, noOpStep)
				expectEqual(t, "Parent", grandchild.Parent(), c)
				expectEqual(t, "Root", grandchild.Root(), root)
				return nil
			})
			expectEqual(t, "TryDone with only a child to wait for", c.TryDone(), false)
			expectContains(t, recoverPanic(c.Done), "below zero")
			c.Then(noOpStep)
			expectContains(t, recoverPanic(func() { c.Then(noOpStep) }), "already")
			return nil
		})
		waitForQuiescence(t, p)
		expectEqual(t, "the root's Parent", root.Parent(), nil)
		child.Add(3)
		child.Add(-2)
		expectContains(t, recoverPanic(func() { child.Add(-4) }), "below zero", "-4", "3")
		expectContains(t, recoverPanic(func() { child.Add(1<<31 - 1) }), "above")
		expectContains(t, recoverPanic(func() { child.After(-1, noOpStep) }), "-1")
		expectContains(t, recoverPanic(func() { child.Go(nil) }), "nil task")
		child.Done()
		waitForQuiescence(t, p)
		expectEqual(t, "Count", child.Count(), 2)
		expectEqual(t, "runs before the last Done", ran.Load(), 0)
		expectEqual(t, "status", f.Status(), pool.Running)
		for child.TryDone() {
		}
		_, err := waitForResult(t, f)
		expectNoError(t, err)
		expectEqual(t, "runs", ran.Load(), 1)
		expectContains(t, recoverPanic(child.Done), "below zero")
		for _, late := range []func(){func() { child.Add(1) }, func() { root.Go(noOpStep) }, func() { root.Then(noOpStep) }} {
			expectContains(t, recoverPanic(late), "has completed")
		}
	})
}

func TestTreeFailureSkipsTheRest(t *testing.T) {
	forEachCaller(t, func(t *testing.T, p *pool.Pool) {
		failures := map[string]pool.Step{
			"error": func(*pool.Worker, *pool.Completer) error { return errInjected },
			"panic": func(*pool.Worker, *pool.Completer) error { panic(errInjected) },
			"fork": func(w *pool.Worker, _ *pool.Completer) error {
				pool.Fork(w, func(*pool.Worker, int) int { panic(errInjected) }, 0)
				return nil
			},
			"continuation": func(_ *pool.Worker, c *pool.Completer) error {
				c.Then(func(*pool.Worker, *pool.Completer) error { return errInjected })
				return nil
			},
		}
		for name, fail := range failures {
			f := submitSteps(bg, p, func(_ *pool.Worker, c *pool.Completer) error {
				c.After(1, noOpStep) // never due
				c.Go(fail)
				c.Then(func(*pool.Worker, *pool.Completer) error { t.Error("the continuation ran"); return nil })
				return nil
			})
			_, err := f.Wait(bg)
			expectError(t, name, err, errInjected)
			expectEqual(t, name+" is a panic", errors.As(err, new(*pool.PanicError)), name == "panic" || name == "fork")
			expectEqual(t, "status", f.Status(), pool.Failed)
		}
	})
}

func TestTreeReportsGoexit(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		_, err := waitForResult(t, submitSteps(bg, p, func(_ *pool.Worker, c *pool.Completer) error {
			c.Go(func(*pool.Worker, *pool.Completer) error { runtime.Goexit(); return nil })
			return nil
		}))
		expectError(t, "Wait", err, pool.ErrGoexit)
		actual, _ := waitForResult(t, submitFibTree(p, 10))
		expectEqual(t, "the next tree's result", actual, 55)
	})
}

func TestTreeStopsAtTheFirstResult(t *testing.T) {
	forEachCaller(t, func(t *testing.T, p *pool.Pool) {
		actual, err := pool.SubmitTree(bg, p, func(_ *pool.Worker, root *pool.Completer, found *int) error {
			root.Add(1) // never done
			for range 100 {
				root.Go(func(w *pool.Worker, c *pool.Completer) error {
					if c.Stop() {
						*found += 7
						expectError(t, "the context", w.Context().Err(), context.Canceled)
					}
					return w.Context().Err()
				})
			}
			root.Then(func(*pool.Worker, *pool.Completer) error { panic("the continuation ran") })
			return nil
		}).Wait(bg)
		expectNoError(t, err)
		expectEqual(t, "result", actual, 7)
	})
}

func TestTreeCompletesAfterItsRunningSteps(t *testing.T) {
	for _, how := range []string{"Cancel", "context", "Shutdown"} {
		t.Run(how, func(t *testing.T) {
			p := openPool(t, pool.Config{Parallelism: 1, MaxSpares: -1})
			ctx, cancel := context.WithCancel(bg)
			defer cancel()
			stage, gate := make(chan int), make(chan struct{})
			skipped := func(*pool.Worker, *pool.Completer) error { t.Error("a step ran too late"); return nil }
			f := submitSteps(ctx, p, func(w *pool.Worker, c *pool.Completer) error {
				for range 5 {
					c.Go(skipped)
				}
				stage <- 1
				<-w.Context().Done()
				stage <- 2
				<-gate
				return nil
			})
			receiveValue(t, "the first step", stage)
			queued := submitSteps(ctx, p, skipped)
			switch how {
			case "Cancel":
				expectEqual(t, "Cancel", f.Cancel() && queued.Cancel(), true)
			case "context":
				cancel()
			default:
				expectContains(t, p.Shutdown(newCanceledContext()), "6 tasks")
			}
			receiveValue(t, "the step to observe the cancellation", stage)
			_, err := waitForResult(t, queued)
			expectError(t, "the queued tree", err, context.Canceled)
			expectEqual(t, "status while a step runs", f.Status(), pool.Running)
			close(gate)
			_, err = waitForResult(t, f)
			expectError(t, "Wait", err, context.Canceled)
			expectEqual(t, "ErrClosed", errors.Is(err, pool.ErrClosed), how == "Shutdown")
			expectEqual(t, "status", f.Status(), pool.Cancelled)
		})
	}
}

func TestTreeWaiterRunsNothingElse(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 1, MaxSpares: -1})
	var waiter atomic.Pointer[pool.Worker]
	var nest func(depth int) int
	nest = func(depth int) int {
		n, err := pool.SubmitTree(bg, p, func(_ *pool.Worker, c *pool.Completer, n *int) error {
			expectNoError(t, p.Go(func(w *pool.Worker) { expectEqual(t, "whether the waiter ran the task", waiter.Load() == w, false) }))
			if depth > 0 {
				c.Go(func(*pool.Worker, *pool.Completer) error { *n = nest(depth-1) + 1; return nil })
			}
			return nil
		}).Wait(bg)
		expectNoError(t, err)
		return n
	}
	runOnWorker(t, p, func(w *pool.Worker) {
		waiter.Store(w)
		expectEqual(t, "depth", nest(scaleCount(1000)), scaleCount(1000))
		waiter.Store(nil)
	})
}

func TestTreeIsRejectedOrDelaysClose(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 1, MaxSpares: -1, MaxQueued: 1})
	release := blockAllWorkers(t, p)
	later := make(chan *pool.Completer, 1)
	f := submitSteps(bg, p, func(_ *pool.Worker, c *pool.Completer) error { later <- c.After(1, noOpStep); return nil })
	_, err := waitForResult(t, submitFibTree(p, 3))
	expectError(t, "with a full queue", err, pool.ErrQueueFull)
	_, err = waitForResult(t, pool.SubmitTree[int](bg, p, nil))
	expectContains(t, err, "nil task")

	closed := runInBackground(p.Close)
	waitUntil(t, "Close to begin", func() bool { return p.Stats().State == pool.StateShutdown })
	_, err = waitForResult(t, submitFibTree(p, 3))
	expectError(t, "after Close", err, pool.ErrClosed)
	release()
	waitForQuiescence(t, p)
	receiveValue(t, "the node", later).Done()
	expectNoError(t, receiveValue(t, "Close", closed))
	expectEqual(t, "status", f.Status(), pool.Succeeded)
}

func BenchmarkTree(b *testing.B) {
	const nodes = 1<<17 - 1
	var levels [17]pool.Step
	levels[0] = noOpStep
	for i := 1; i < len(levels); i++ {
		levels[i] = func(_ *pool.Worker, c *pool.Completer) error { c.Go(levels[i-1]); c.Go(levels[i-1]); return nil }
	}
	p := openPool(b, pool.Config{})
	for b.Loop() {
		_, err := submitSteps(bg, p, levels[16]).Wait(bg)
		expectNoError(b, err)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/nodes, "ns/node")
}
