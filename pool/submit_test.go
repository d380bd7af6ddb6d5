package pool_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool"
)

func TestEachSubmissionRunsOnce(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		taskCount := scaleCount(10_000)
		runs := make(runCounts, 6*taskCount)
		var wg sync.WaitGroup
		next := 0
		for _, e := range getExecutors(p) {
			executorRuns := runs[next : next+2*taskCount]
			next += 2 * taskCount
			wg.Go(func() {
				for i := range taskCount {
					expectNoError(t, e.Go(func(*pool.Worker) {
						executorRuns[i].Add(1)
						expectNoError(t, e.Go(func(*pool.Worker) { executorRuns[taskCount+i].Add(1) }))
					}))
				}
			})
		}
		waitForAll(t, "the submitters", &wg)
		expectNoError(t, p.Close())
		runs.expectEachRanOnce(t)
	})
}

func TestFullQueueRejectsAndLosesNothing(t *testing.T) {
	for _, limit := range []int{1, 7, scaleCount(40_000)} {
		forEachSaturatedPool(t, pool.Config{MaxQueued: limit}, func(t *testing.T, p *pool.Pool, release func()) {
			for range 2 { // all capacity must be released
				runs := make(runCounts, limit)
				executorList := []pool.Executor{p, p.Urgent(), p.Partitions()[0]}
				for i := range runs {
					if err := executorList[i%3].Go(func(*pool.Worker) { runs[i].Add(1) }); err != nil {
						t.Fatalf("task %d of %d: %v", i+1, limit, err)
					}
				}
				for _, e := range executorList {
					expectError(t, "Go", e.Go(noOp), pool.ErrQueueFull)
					expectError(t, "Run", e.Run(bg, returnNil), pool.ErrQueueFull)
					expectError(t, "Submit", waitForError(bg, pool.Submit(bg, e, makeForbiddenTask(t))), pool.ErrQueueFull)
				}
				expectEqual(t, "Queued", p.Stats().Queued, limit)
				release()
				waitForQuiescence(t, p)
				runs.expectEachRanOnce(t)
				release = blockAllWorkers(t, p)
			}
		})
	}
}

func TestTasksMaySubmitPastMaxQueued(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 1, MaxQueued: 1, MaxSpares: -1})
	for _, e := range getExecutors(p) {
		runOnWorker(t, p, func(*pool.Worker) {
			for range 100 {
				expectNoError(t, e.Go(noOp))
			}
		})
		waitForQuiescence(t, p)
	}
	expectEqual(t, "Tasks", p.Stats().Tasks, 303)
}

func TestSubmitWaitWaitsForCapacity(t *testing.T) {
	forEachSaturatedPool(t, pool.Config{MaxQueued: 2}, func(t *testing.T, p *pool.Pool, release func()) {
		expectNoError(t, errors.Join(p.Go(noOp), p.Go(noOp)))
		var accepted atomic.Int32
		var wg sync.WaitGroup
		for i := range 30 {
			wg.Go(func() {
				f := pool.SubmitWait(bg, p, makeConstantTask(i))
				accepted.Add(1)
				v, err := f.Wait(bg)
				expectNoError(t, err)
				expectEqual(t, "the result", v, i)
			})
		}
		ctx, cancel := context.WithTimeout(bg, 2*time.Millisecond)
		defer cancel()
		expectError(t, "a timed SubmitWait", waitForError(bg, pool.SubmitWait(ctx, p, makeForbiddenTask(t))), context.DeadlineExceeded)
		expectEqual(t, "tasks accepted by a full queue", accepted.Load(), 0)
		release()
		waitForAll(t, "the submitters", &wg)
	})
}

func TestCloseReleasesSubmitWait(t *testing.T) {
	forEachSaturatedPool(t, pool.Config{MaxQueued: 1}, func(t *testing.T, p *pool.Pool, _ func()) {
		expectNoError(t, p.Go(noOp))
		waiting := runInBackground(func() error { return waitForError(bg, pool.SubmitWait(bg, p, makeForbiddenTask(t))) })
		time.Sleep(time.Millisecond)
		runInBackground(p.Close)
		expectError(t, "SubmitWait", receiveValue(t, "SubmitWait", waiting), pool.ErrClosed)
	})
}

// An orderLog records the order in which tasks run on a pool of one.
type orderLog struct {
	mu      sync.Mutex
	entries []int
}

func (j *orderLog) task(i int) action {
	return func(*pool.Worker) {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.entries = append(j.entries, i)
	}
}

func TestUrgentTasksRunFirst(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.MaxSpares = -1
		p := openPool(t, c)
		release := blockAllWorkers(t, p)
		var j orderLog
		for i := range 100 {
			expectNoError(t, errors.Join(p.Go(j.task(100+i)), p.Urgent().Go(j.task(i))))
		}
		release()
		waitForQuiescence(t, p)
		if len(j.entries) != 200 || !slices.IsSorted(j.entries) {
			t.Errorf("the tasks ran in the order %v", j.entries)
		}
	}, 1)
}

func TestUrgentTaskOvertakesABacklog(t *testing.T) {
	backlogs := map[string]func(*pool.Pool, action){
		"external": func(p *pool.Pool, task action) {
			for range 100 {
				expectNoError(t, p.Go(task))
			}
		},
		"internal": func(p *pool.Pool, task action) {
			expectNoError(t, p.Go(func(*pool.Worker) {
				for range 100 {
					expectNoError(t, p.Go(task))
				}
			}))
		},
		"group": func(p *pool.Pool, task action) {
			g, _ := pool.NewGroup(bg, p)
			for range 100 {
				g.Go(func(w *pool.Worker) error { task(w); return nil })
			}
		},
	}
	for name, fill := range backlogs {
		p := openPool(t, pool.Config{Parallelism: 1, MaxSpares: -1})
		release := blockAllWorkers(t, p)
		ran := 0
		fill(p, func(*pool.Worker) {
			if ran++; ran == 10 {
				overtake := func(*pool.Worker) { expectEqual(t, name+": tasks run before the urgent one", ran, 10) }
				expectNoError(t, <-runInBackground(func() error { return p.Urgent().Go(overtake) }))
			}
		})
		release()
		waitForQuiescence(t, p)
	}
}

func TestOrderOfAWorkersOwnTasks(t *testing.T) {
	for fifo, expected := range map[bool][]int{true: {1, 2, 3, 4}, false: {4, 3, 2, 1}} {
		p := openPool(t, pool.Config{Parallelism: 1, MaxSpares: -1, FIFO: fifo})
		// For fairness, a worker that was descheduled may run its oldest task first.
		inOrder := 0
		for range 20 {
			var j orderLog
			runOnWorker(t, p, func(*pool.Worker) {
				for i := range 4 {
					expectNoError(t, p.Go(j.task(i+1)))
				}
			})
			if waitForQuiescence(t, p); slices.Equal(j.entries, expected) {
				inOrder++
			}
		}
		if inOrder < 10 || fifo && inOrder < 20 {
			t.Errorf("with FIFO %v, only %d of 20 rounds ran in the order %v", fifo, inOrder, expected)
		}
	}
}

func TestOnlyRunExecutesOnTheCaller(t *testing.T) {
	onCaller := func(call func(context.Context, pool.Executor, errTask) error, e pool.Executor) bool {
		caller, runner := asm.GoroutineID(), uint64(0)
		expectNoError(t, call(bg, e, func(*pool.Worker) error { runner = asm.GoroutineID(); return nil }))
		return caller == runner
	}
	run := entryPoints[0].call
	p := openPool(t, pool.Config{})
	expectEqual(t, "Run on the caller", onCaller(run, p), true)
	expectEqual(t, "Workers after Run", p.Stats().Workers, 0)
	expectEqual(t, "a partition's Run on the caller", onCaller(run, p.Partitions()[0]), false)
	for _, entry := range entryPoints[1:] {
		expectEqual(t, entry.name+" on the caller", onCaller(entry.call, p), false)
	}
	for name, c := range map[string]pool.Config{"CPUs": {CPUs: getAllowedCPUs(t)}, "PinCPU": {Pin: pool.PinCPU}, "OnStart": {OnStart: noOp}} {
		t.Run(name, func(t *testing.T) { expectEqual(t, "Run on the caller", onCaller(run, openPool(t, c)), false) })
	}
}

func TestCurrent(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		check := func(w *pool.Worker) {
			expectEqual(t, "Current", pool.Current(), w)
			expectEqual(t, "Pool", w.Pool(), p)
			expectEqual(t, "Current in a task's goroutine", <-runInBackground(pool.Current), nil)
			w.Block(func() { expectEqual(t, "Current in Block", pool.Current(), w) })
		}
		for _, entry := range entryPoints {
			expectNoError(t, entry.call(bg, p, func(w *pool.Worker) error {
				check(w)
				runOnThief(t, w, func(thief *pool.Worker) {
					check(thief)
					expectEqual(t, "whether both workers have the same Index", thief.Index() == w.Index(), false)
				})
				return nil
			}))
			expectEqual(t, "Current, afterwards", pool.Current(), nil)
		}
	})
}
