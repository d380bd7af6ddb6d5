package workload

import (
	"context"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// This file has the workloads whose tasks block, without declaring it.

// A groupRunner calls task for 0 to count-1, at most limit at once unless that is 0, and waits.
type groupRunner func(count, limit int, task func(index int))

func runGoroutines(count, limit int, task func(int)) {
	var group sync.WaitGroup
	semaphore := make(chan struct{}, limit)
	for index := range count {
		if limit == 0 {
			group.Go(func() { task(index) })
			continue
		}
		semaphore <- struct{}{}
		group.Go(func() { task(index); <-semaphore })
	}
	group.Wait()
}

// runWithGroups returns program's result when its groups are those of p.
func runWithGroups(p *pool.Pool, program func(groupRunner) int) (result int, err error) {
	result = program(func(count, limit int, task func(int)) {
		group, _ := pool.NewGroup(context.Background(), p)
		if limit > 0 {
			group.SetLimit(limit)
		}
		for index := range count {
			group.Go(func(*pool.Worker) error { task(index); return nil })
		}
		if groupErr := group.Wait(); groupErr != nil {
			err = groupErr
		}
	})
	return result, err
}

func newGroupProblem(expected int, program func(groupRunner) int) *problem[int] {
	return &problem[int]{
		goroutines: func() int { return program(runGoroutines) },
		external:   func(p *pool.Pool) (int, error) { return runWithGroups(p, program) },
		expected:   expected,
	}
}

// newWaits returns groupCount successive groups of waitCount waits of a millisecond.
func newWaits(groupCount, waitCount, limit int) Instance {
	return newGroupProblem(groupCount*waitCount, func(runGroup groupRunner) int {
		var doneCount atomic.Int64
		for range groupCount {
			runGroup(waitCount, limit, func(int) { time.Sleep(time.Millisecond); doneCount.Add(1) })
		}
		return int(doneCount.Load())
	})
}

// A Footprint is what a run has added to the process while all its tasks are blocked.
type Footprint struct{ Bytes, Threads int64 }

func readFootprint() Footprint {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}, {Name: "/sched/threads/total:threads"},
	}
	metrics.Read(samples)
	return Footprint{int64(samples[0].Value.Uint64() + samples[1].Value.Uint64()), int64(samples[2].Value.Uint64())}
}

// newBlockedTasks blocks every task of a group until the last has started.
func newBlockedTasks(taskCount int) Instance {
	var p *problem[int]
	p = newGroupProblem(taskCount, func(runGroup groupRunner) int {
		var startedCount atomic.Int64
		before, release := readFootprint(), make(chan struct{})
		runGroup(taskCount, 0, func(int) {
			if startedCount.Add(1) == int64(taskCount) {
				peak := readFootprint()
				p.footprint = Footprint{peak.Bytes - before.Bytes, peak.Threads - before.Threads}
				close(release)
			}
			<-release
		})
		return int(startedCount.Load())
	})
	return p
}

// newChannelPair runs a producer and a consumer. The pool's form has a pool of one worker.
func newChannelPair(messageCount int) Instance {
	program := func(runGroup groupRunner) (receivedCount int) {
		messages := make(chan int, 4)
		runGroup(2, 0, func(index int) {
			for range messageCount {
				if index == 0 {
					messages <- 1
				} else {
					receivedCount += <-messages
				}
			}
		})
		return receivedCount
	}
	p := newGroupProblem(messageCount, program)
	p.external = func(*pool.Pool) (int, error) {
		single, err := pool.New(pool.Config{Parallelism: 1})
		if err != nil {
			return 0, err
		}
		defer single.Close()
		return runWithGroups(single, program)
	}
	return p
}

// A memoised graph has layers of layerWidth nodes, each of which depends on the whole
// previous layer and takes some 200 µs. A root depends on the last layer.
const (
	layerWidth = 8
	nodeRounds = 50_000
)

// evaluateGraph returns the root's value. forEach evaluates the dependencies of a node.
func evaluateGraph(layerCount int, forEach func(count int, body func(int))) uint64 {
	nodes := make([]func() uint64, layerCount*layerWidth+1)
	for node := range nodes {
		nodes[node] = sync.OnceValue(func() uint64 {
			dependencies := getPreviousLayer(nodes, node)
			var sum atomic.Uint64
			forEach(len(dependencies), func(index int) { sum.Add(dependencies[index]()) })
			return simulateWork(sum.Load()+uint64(node), nodeRounds)
		})
	}
	return nodes[len(nodes)-1]()
}

func getPreviousLayer[T any](nodes []T, node int) []T {
	return nodes[max(0, node/layerWidth-1)*layerWidth : node/layerWidth*layerWidth]
}

// newGraphProblem has every form of a memoised graph but the pool's.
func newGraphProblem(layerCount int) *problem[uint64] {
	return &problem[uint64]{
		serial: func() uint64 {
			return evaluateGraph(layerCount, func(count int, body func(int)) {
				for index := range count {
					body(index)
				}
			})
		},
		goroutines: func() uint64 {
			return evaluateGraph(layerCount, func(count int, body func(int)) { runGoroutines(count, 0, body) })
		},
	}
}

func newOnceGraph(layerCount int) Instance {
	p := newGraphProblem(layerCount)
	p.task = func(*pool.Worker) uint64 {
		return evaluateGraph(layerCount, func(count int, body func(int)) { par.For(count, body) })
	}
	return p.computeExpected()
}

func newFutureGraph(layerCount int) Instance {
	p, ctx := newGraphProblem(layerCount), context.Background()
	p.external = func(on *pool.Pool) (uint64, error) {
		nodes := make([]func() *pool.Future[uint64], layerCount*layerWidth+1)
		for node := range nodes {
			nodes[node] = sync.OnceValue(func() *pool.Future[uint64] {
				return pool.Submit(ctx, on, func(w *pool.Worker) (sum uint64, err error) {
					dependencies := getPreviousLayer(nodes, node)
					for _, submitOnce := range dependencies {
						submitOnce()
					}
					for _, submitOnce := range dependencies {
						value, err := submitOnce().Wait(w.Context())
						if err != nil {
							return 0, err
						}
						sum += value
					}
					return simulateWork(sum+uint64(node), nodeRounds), nil
				})
			})
		}
		return nodes[len(nodes)-1]().Wait(ctx)
	}
	return p.computeExpected()
}
