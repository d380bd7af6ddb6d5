package pool_test

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

func TestExternalLoopRunsWhileEveryPermitIsHeld(t *testing.T) {
	p := pool.Common()
	var stop atomic.Bool
	var started sync.WaitGroup
	started.Add(p.Parallelism())
	taskStarters["Go"](t, p, p.Parallelism(), func(*pool.Worker) { started.Done(); spinUntil(t, "the loops", stop.Load) })
	waitForAll(t, "the tasks to start", &started)

	caller, runs := asm.GoroutineID(), make(runCounts, 100)
	par.For(len(runs), func(i int) {
		runs[i].Add(1)
		expectEqual(t, "the goroutine of a call", asm.GoroutineID(), caller)
	})
	values := rand.Perm(50_000)
	par.Sort(values)
	stop.Store(true)
	runs.expectEachRanOnce(t)
	expectEqual(t, "whether the values are sorted", slices.IsSorted(values), true)
}

func TestWorkersJoinAnExternalLoopWhenTheyBecomeFree(t *testing.T) {
	p := pool.Common()
	if p.Parallelism() < 2 {
		t.Skip("needs a parallelism of 2")
	}
	var callCount atomic.Int32
	var started sync.WaitGroup
	started.Add(p.Parallelism())
	taskStarters["Go"](t, p, p.Parallelism(), func(*pool.Worker) {
		started.Done()
		spinUntil(t, "the loop to start", func() bool { return callCount.Load() > 0 })
	})
	waitForAll(t, "the tasks to start", &started)
	par.For(2, func(int) {
		callCount.Add(1)
		spinUntil(t, "a worker to join", func() bool { return callCount.Load() == 2 })
	})
}

func TestConsumerOfALoopMayRunLoops(t *testing.T) {
	const itemCount = 2 * defaultMaxSpares
	items := make(chan int)
	var startedCount atomic.Int32
	go func() {
		defer close(items)
		par.For(itemCount, func(i int) { pool.Current().Block(func() { startedCount.Add(1); items <- i }) })
	}()
	runs := make(runCounts, itemCount)
	receiveValue(t, "the consumer", runInBackground(func() bool {
		waitUntil(t, "the producers to block", func() bool { return startedCount.Load() > defaultMaxSpares })
		for item := range items {
			par.For(1, func(int) { runs[item].Add(1) })
		}
		return true
	}))
	runs.expectEachRanOnce(t)
}

func TestIdleSequencesDoNotDelayOtherLoops(t *testing.T) {
	const sequenceCount = defaultMaxSpares + 50
	messages, handled := make(chan int), make(chan int)
	started := make(chan struct{})
	var finished sync.WaitGroup
	for range sequenceCount {
		finished.Go(func() {
			par.ForSeq(func(yield func(int) bool) {
				started <- struct{}{}
				for message := range messages {
					if !yield(message) {
						return
					}
				}
			}, func(message int) { handled <- message })
		})
		receiveValue(t, "a sequence to start", started)
		messages <- 0
		receiveValue(t, "the first message", handled)
		receiveValue(t, "an unrelated loop", runInBackground(func() bool { par.For(10, func(int) {}); return true }))
	}
	runOnWorker(t, pool.Common(), noOp)
	messages <- 7
	expectEqual(t, "the handled message", receiveValue(t, "the message", handled), 7)
	close(messages)
	waitForAll(t, "the sequences to finish", &finished)
}

func TestSleepsAndIODoNotRaiseALoopsConcurrency(t *testing.T) {
	for _, name := range []string{"sleep", "pipe", "system call"} {
		t.Run(name, func(t *testing.T) {
			p := openPool(t, pool.Config{Parallelism: 2})
			var running gauge
			runTask(t, p, func(*pool.Worker) {
				par.For(12, func(int) {
					running.enter()
					defer running.leave()
					wait, unblock := blockingCalls[name](t)
					time.AfterFunc(15*time.Millisecond, unblock)
					wait()
				})
			})
			if peak := running.peak.Load(); peak > 2 {
				t.Errorf("%d calls ran at once, expected at most 2", peak)
			}
		})
	}
}

func TestLoopCallsThatWaitForEachOtherComplete(t *testing.T) {
	const callCount = 12
	for name, newBarrier := range barriers {
		t.Run(name, func(t *testing.T) {
			for _, parallelism := range []int{1, 2} {
				wait := newBarrier(callCount)
				runTask(t, openPool(t, pool.Config{Parallelism: parallelism}), func(*pool.Worker) { par.For(callCount, func(int) { wait() }) })
			}
		})
	}
}
