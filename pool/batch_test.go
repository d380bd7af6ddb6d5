package pool_test

import (
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"sync/atomic"
	"testing"
	"weak"

	"github.com/forkjoin/forkjoin/pool"
)

// backlogSize is several blocks of a submission queue.
const backlogSize = 300

// runBacklog calls submit backlogSize times while a pool's only worker is busy, and then lets the tasks run.
func runBacklog(t *testing.T, c pool.Config, submit func(p *pool.Pool, i int)) *pool.Pool {
	c.Parallelism, c.MaxSpares = 1, -1
	p := openPool(t, c)
	release := blockAllWorkers(t, p)
	for i := range backlogSize {
		submit(p, i)
	}
	release()
	waitForQuiescence(t, p)
	return p
}

func TestBatchedTasksFinishInOrder(t *testing.T) {
	var started, panics, forks, forked int
	p := runBacklog(t, pool.Config{OnPanic: func(*pool.PanicError) { panics++ }}, func(p *pool.Pool, i int) {
		expectNoError(t, p.Go(func(w *pool.Worker) {
			expectEqual(t, "the task's start index", started, i)
			expectEqual(t, "unjoined forks run before the next task", forks, forked)
			switch started++; i % 10 {
			case 3:
				panic(errInjected)
			case 5:
				forked++
				pool.Fork(w, func(*pool.Worker, int) int { forks++; return 0 }, 0)
			case 8:
				runtime.Goexit()
			}
		}))
	})
	expectEqual(t, "tasks started", started, backlogSize)
	expectEqual(t, "panics", panics, backlogSize/10)
	expectEqual(t, "Stats.Tasks", p.Stats().Tasks, backlogSize+1)
}

func TestBatchedTasksKeepTheirOwnLabels(t *testing.T) {
	runBacklog(t, pool.Config{}, func(p *pool.Pool, i int) {
		if i%3 != 0 { // adjacent tasks alternately share and differ in their labels
			return
		}
		pprof.Do(bg, pprof.Labels("request", fmt.Sprint(i)), func(context.Context) {
			for j := range 3 {
				expectNoError(t, p.Go(func(*pool.Worker) {
					expectEqual(t, "labels", getProfileLabels(t), fmt.Sprintf(`{"pool":"forkjoin", "request":"%d"}`, i))
					if j == 0 {
						pprof.SetGoroutineLabels(pprof.WithLabels(bg, pprof.Labels("left", "behind")))
					}
				}))
			}
		})
	})
}

func TestBatchRetainsNoFinishedTask(t *testing.T) {
	var buffers [backlogSize]weak.Pointer[[64]byte]
	runBacklog(t, pool.Config{}, func(p *pool.Pool, i int) {
		buffer := new([64]byte)
		buffers[i] = weak.Make(buffer)
		expectNoError(t, p.Go(func(*pool.Worker) {
			if buffer[0]++; i != 10 {
				return
			}
			runtime.GC()
			for j, earlier := range buffers[:i] {
				expectEqual(t, fmt.Sprintf("the buffer of task %d", j), earlier.Value(), nil)
			}
		}))
	})
}

func TestUrgentTaskPreemptsABatch(t *testing.T) {
	started := 0
	runBacklog(t, pool.Config{}, func(p *pool.Pool, i int) {
		expectNoError(t, p.Go(func(*pool.Worker) {
			started++
			expectNoError(t, p.Urgent().Go(func(*pool.Worker) { expectEqual(t, "tasks started", started, i+1) }))
		}))
	})
}

func TestBatchedTasksBehindALongTaskAreStolen(t *testing.T) {
	forEachSaturatedPool(t, pool.Config{}, func(t *testing.T, p *pool.Pool, release func()) {
		if p.Parallelism() == 1 {
			t.Skip("no other worker")
		}
		var ran atomic.Int32
		for i := range backlogSize {
			expectNoError(t, p.Go(func(*pool.Worker) {
				if ran.Add(1); i == 5 {
					spinUntil(t, "the other tasks", func() bool { return ran.Load() == backlogSize })
				}
			}))
		}
		release()
		waitForQuiescence(t, p)
	})
}
