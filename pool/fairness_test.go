package pool_test

import (
	"flag"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// A loadGenerator keeps one worker busy with short steps until stop is set.
type loadGenerator func(w *pool.Worker, stop *atomic.Bool)

func resubmitUntilStopped(w *pool.Worker, stop *atomic.Bool) {
	if !stop.Load() {
		_ = w.Pool().Go(func(w *pool.Worker) { resubmitUntilStopped(w, stop) }) // fails only after a forced Shutdown
	}
}

func repeatUntilStopped(step action) loadGenerator {
	return func(w *pool.Worker, stop *atomic.Bool) {
		for !stop.Load() {
			step(w)
		}
	}
}

func startResubmittingGroup(p *pool.Pool, stop *atomic.Bool) *pool.Group {
	g, _ := pool.NewGroup(bg, p)
	var resubmit errTask
	resubmit = func(*pool.Worker) error {
		if !stop.Load() {
			g.Go(resubmit)
		}
		return nil
	}
	g.Go(resubmit)
	return g
}

func makeResubmittingStep(stop *atomic.Bool) (resubmit pool.Step) {
	return func(_ *pool.Worker, c *pool.Completer) error {
		if !stop.Load() {
			c.Root().Go(resubmit)
		}
		return nil
	}
}

func submitResubmittingTree(p *pool.Pool, stop *atomic.Bool) *pool.Future[int] {
	return submitSteps(bg, p, makeResubmittingStep(stop))
}

var loadGenerators = map[string]loadGenerator{
	"resubmitting tasks": resubmitUntilStopped,
	"resubmitting group": func(w *pool.Worker, stop *atomic.Bool) { startResubmittingGroup(w.Pool(), stop) },
	"resubmitting tree":  func(w *pool.Worker, stop *atomic.Bool) { submitResubmittingTree(w.Pool(), stop) },
	"tree Wait":          func(w *pool.Worker, stop *atomic.Bool) { _ = waitForError(bg, submitResubmittingTree(w.Pool(), stop)) },
	"Group.Wait":         func(w *pool.Worker, stop *atomic.Bool) { _ = startResubmittingGroup(w.Pool(), stop).Wait() },
	"Future.Wait":        repeatUntilStopped(func(w *pool.Worker) { _ = waitForError(bg, pool.Submit(bg, w.Pool(), makeConstantTask(0))) }),
	"Task.Join":          repeatUntilStopped(func(w *pool.Worker) { pool.Fork(w, identity, 0).Join(w) }),
	"Run":                repeatUntilStopped(func(w *pool.Worker) { _ = w.Pool().Run(bg, returnNil) }),
	"forks":              repeatUntilStopped(func(w *pool.Worker) { fib(w, 15) }),
	"loops":              repeatUntilStopped(func(*pool.Worker) { par.For(1000, func(int) {}) }),
}

func TestExternalTaskStartsUnderContinuousLoad(t *testing.T) {
	for name, loadGenerator := range loadGenerators {
		t.Run(name, func(t *testing.T) {
			forEachConfig(t, func(t *testing.T, c pool.Config) {
				for _, c.FIFO = range []bool{false, true} {
					p := openPool(t, c)
					var stop atomic.Bool
					var started sync.WaitGroup
					started.Add(c.Parallelism)
					for range c.Parallelism {
						go runTask(t, p, func(w *pool.Worker) { started.Done(); loadGenerator(w, &stop) })
					}
					waitForAll(t, "the load generators", &started)
					for _, e := range getExecutors(p) {
						runTask(t, e, noOp)
					}
					stop.Store(true)
					expectNoError(t, p.Close())
				}
			}, 1, 2)
		})
	}
}

func TestOlderTaskIsNotStarved(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.MaxSpares = -1
		p := openPool(t, c)
		var stop atomic.Bool
		runOnWorker(t, p, func(w *pool.Worker) {
			expectNoError(t, p.Go(func(*pool.Worker) { stop.Store(true) }))
			resubmitUntilStopped(w, &stop)
		})
		waitForQuiescence(t, p)
	}, 1)
}

func TestReadyTaskStartsUnderContinuousLoad(t *testing.T) {
	for loadName, generateLoad := range loadGenerators {
		for name, submit := range map[string]func(*pool.Pool, action){
			"older task":  func(p *pool.Pool, fn action) { expectNoError(t, p.Go(fn)) },
			"urgent task": func(p *pool.Pool, fn action) { expectNoError(t, p.Urgent().Go(fn)) },
			"timer": func(p *pool.Pool, fn action) {
				pool.Schedule(bg, p, time.Millisecond, toFutureTask(func(w *pool.Worker) error { fn(w); return nil }))
			},
		} {
			t.Run(loadName+","+name, func(t *testing.T) {
				p := openPool(t, pool.Config{Parallelism: 1})
				var stop atomic.Bool
				runOnWorker(t, p, func(w *pool.Worker) {
					submit(p, func(*pool.Worker) { stop.Store(true) })
					generateLoad(w, &stop)
				})
				waitUntil(t, "the task", stop.Load)
			})
		}
	}
}

func TestOlderStepOfATreeIsNotStarved(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		var stop atomic.Bool
		resubmit := makeResubmittingStep(&stop)
		_, err := waitForResult(t, submitSteps(bg, p, func(_ *pool.Worker, root *pool.Completer) error {
			for i := range 2*p.Parallelism() + 1 {
				if i == p.Parallelism() {
					root.Go(func(*pool.Worker, *pool.Completer) error { stop.Store(true); return nil })
				} else {
					root.Go(resubmit)
				}
			}
			return nil
		}))
		expectNoError(t, err)
	}, 1, 2)
}

// A backlog that drains one task per time slice has many resubmissions before each task.
func TestBacklogDrainsBehindAResubmittingTask(t *testing.T) {
	const taskCount, maxResubmissions = 200, 100
	for name, start := range map[string]func(p *pool.Pool, root func(submit func(func()))){
		"Go": func(p *pool.Pool, root func(func(func()))) {
			submit := func(fn func()) { expectNoError(t, p.Go(func(*pool.Worker) { fn() })) }
			submit(func() { root(submit) })
		},
		"tree": func(p *pool.Pool, root func(func(func()))) {
			submitSteps(bg, p, func(_ *pool.Worker, c *pool.Completer) error {
				root(func(fn func()) { c.Go(func(*pool.Worker, *pool.Completer) error { fn(); return nil }) })
				return nil
			})
		},
	} {
		p := openSerialPool(t)
		finishedCount, resubmissionCount, delayedCount := 0, 0, 0
		start(p, func(submit func(func())) {
			for range taskCount {
				submit(func() {
					if resubmissionCount > maxResubmissions {
						delayedCount++
					}
					finishedCount, resubmissionCount = finishedCount+1, 0
				})
			}
			var poll func()
			poll = func() {
				if resubmissionCount++; finishedCount < taskCount {
					submit(poll)
				}
			}
			submit(poll)
		})
		waitForQuiescence(t, p)
		if delayedCount > taskCount/4 {
			t.Errorf("%s: %d of %d tasks each waited for over %d resubmissions, expected at most %d", name, delayedCount, taskCount, maxResubmissions, taskCount/4)
		}
	}
}

func TestBlockedTaskResumesUnderContinuousLoad(t *testing.T) {
	for name, loadGenerator := range loadGenerators {
		t.Run(name, func(t *testing.T) {
			forEachPool(t, func(t *testing.T, p *pool.Pool) {
				var stop atomic.Bool
				runTask(t, p, func(w *pool.Worker) {
					started := make(chan struct{})
					expectNoError(t, p.Go(func(w *pool.Worker) { close(started); loadGenerator(w, &stop) }))
					w.Block(func() { <-started })
					stop.Store(true)
				})
			}, 1)
		})
	}
}

func TestCallersInALoopDoNotStarveSubmissions(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 1})
	var stop atomic.Bool
	var wg sync.WaitGroup
	wg.Go(func() {
		for !stop.Load() {
			expectNoError(t, p.Run(bg, returnNil))
		}
	})
	for range 20 {
		runOnWorker(t, p, noOp)
	}
	stop.Store(true)
	wg.Wait()
}

var allRounds = flag.Bool("all-rounds", false, "run every round of the wake-up tests, however long that takes")

// forEachRound calls fn up to rounds times, within a time budget: on a machine
// whose CPUs are saturated, each handoff takes a time slice.
func forEachRound(rounds int, fn func(round int)) {
	budget := time.Second
	if testing.Short() {
		budget /= 10
	}
	for round, start := 0, time.Now(); round < rounds && (*allRounds || time.Since(start) < budget); round++ {
		fn(round)
	}
}

func TestUnjoinedSubmissionRuns(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		forEachRound(30_000, func(round int) {
			var ran atomic.Bool
			expectNoError(t, p.Go(func(*pool.Worker) { ran.Store(true) }))
			spinUntil(t, "the task", ran.Load)
			simulateWork(time.Duration(round%80) * time.Microsecond) // around the moment that the worker parks
		})
	}, 2)
}

func TestTaskDoesNotWaitBesideAFreeWorker(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.MaxSpares = -1
		p := openPool(t, c)
		done := make(chan struct{})
		forEachRound(100_000, func(round int) {
			var ran atomic.Bool
			later := func(*pool.Worker) { ran.Store(true) }
			expectNoError(t, p.Go(func(*pool.Worker) {
				if round%2 == 0 {
					expectNoError(t, p.Go(later))
				}
				spinUntil(t, "the later task", ran.Load)
				done <- struct{}{}
			}))
			if round%2 == 1 {
				expectNoError(t, p.Go(later))
			}
			<-done
		})
	}, 2)
}
