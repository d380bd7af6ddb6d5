package stress

import (
	"context"
	"runtime"
	"time"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// This file has the step that repeats a few workloads inside one task. Each has a
// bounded amount of unfinished work, so the live heap must not grow.

const (
	steadyBatchSize = 256 // iterations between two measurements

	// The heap must have grown by less than maxGrowthPerIteration after one of
	// maxSteadyBatches batches. Later batches amortize caches that fill once.
	maxGrowthPerIteration = 64 // bytes
	maxSteadyBatches      = 32
)

// A payload is an argument or result. Retaining one in ten exceeds maxGrowthPerIteration.
type payload = *[1024]byte

func echoPayload(_ *pool.Worker, p payload) payload { return p }

// makePayloadTask returns a task that captures a payload, derives a context as a client library does, and returns the payload.
func makePayloadTask() func(*pool.Worker) (payload, error) {
	p := new([1024]byte)
	return func(w *pool.Worker) (payload, error) {
		_, cancel := context.WithCancel(w.Context())
		cancel()
		return p, nil
	}
}

func waitForError[R any](f *pool.Future[R]) error {
	_, err := f.Wait(context.Background())
	return err
}

// A workload returns the function that runs one iteration on w. ctx outlives every iteration.
type workload struct {
	name  string
	start func(ctx context.Context, w *pool.Worker, e pool.Executor) (iterate func() error)
}

var workloads = []workload{
	{"fork window", func(_ context.Context, w *pool.Worker, _ pool.Executor) func() error {
		fork := func() pool.Task[payload] { return pool.Fork(w, echoPayload, new([1024]byte)) }
		window, next := [...]pool.Task[payload]{fork(), fork(), fork(), fork(), fork()}, 0
		return func() error {
			window[next].Join(w)
			window[next], next = fork(), (next+1)%len(window)
			first, second := fork(), fork()
			first.Join(w)
			second.Join(w)
			return nil
		}
	}},
	{"prefetched futures", func(ctx context.Context, _ *pool.Worker, e pool.Executor) func() error {
		pool.Submit(ctx, e, makePayloadTask()) // may stay queued behind all the others
		current := pool.Submit(ctx, e, makePayloadTask())
		return func() error {
			previous := current
			current = pool.Submit(ctx, e, makePayloadTask())
			return waitForError(previous)
		}
	}},
	{"canceled futures", func(ctx context.Context, _ *pool.Worker, e pool.Executor) func() error {
		return func() error {
			first, second := pool.Submit(ctx, e, makePayloadTask()), pool.Schedule(ctx, e, time.Hour, makePayloadTask())
			first.Cancel()
			second.Cancel()
			return nil
		}
	}},
	{"context chain", func(ctx context.Context, _ *pool.Worker, e pool.Executor) func() error {
		return func() error {
			task := makePayloadTask()
			return waitForError(pool.Submit(ctx, e, func(w *pool.Worker) (payload, error) {
				ctx = w.Context() //nolint:fatcontext // the chain is the workload
				return task(w)
			}))
		}
	}},
	{"groups", func(ctx context.Context, _ *pool.Worker, e pool.Executor) func() error {
		return func() error {
			g, _ := pool.NewGroup(ctx, e)
			g.SetLimit(2)
			for range 3 {
				task := makePayloadTask()
				g.Go(func(w *pool.Worker) error { _, err := task(w); return err })
			}
			return g.Wait()
		}
	}},
	{"trees", func(ctx context.Context, _ *pool.Worker, e pool.Executor) func() error {
		return func() error {
			return waitForError(pool.SubmitTree(ctx, e, func(_ *pool.Worker, root *pool.Completer, result *payload) error {
				root.Go(func(w *pool.Worker, _ *pool.Completer) (err error) { *result, err = makePayloadTask()(w); return err })
				return nil
			}))
		}
	}},
	{"continuations of a pending promise", func(ctx context.Context, _ *pool.Worker, e pool.Executor) func() error {
		pending, _ := pool.NewPromise[payload]()
		return func() error {
			task := makePayloadTask()
			stage := pending.Then(ctx, e, func(w *pool.Worker, _ payload) (payload, error) { return task(w) })
			pool.WhenAll(pending, stage)
			stage.Cancel()
			return nil
		}
	}},
	{"loops and sequences", func(context.Context, *pool.Worker, pool.Executor) func() error {
		return func() error {
			p := new([1024]byte)
			par.For(20, func(i int) { p[i]++ })
			par.ForSeq(yieldIndices(20), func(i int) { p[i]++ })
			return nil
		}
	}},
}

func measureLiveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func (c *call) runSteadyState(s *step) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var names []string
	var iterateFuncs []func() error
	for i := range 1 + s.variant%3 {
		selected := workloads[s.variant>>(4+8*i)%len(workloads)]
		names = append(names, selected.name)
		iterateFuncs = append(iterateFuncs, selected.start(ctx, c.w, c.getExecutor(s)))
	}
	runBatch := func() (liveHeap int64) {
		for range steadyBatchSize {
			c.addProgress(1)
			for i, iterate := range iterateFuncs {
				if err := iterate(); err != nil {
					c.failf("workload %q failed with %v", names[i], err)
				}
			}
		}
		return measureLiveHeap()
	}

	baseline := runBatch()
	var growth int64
	for batchCount := int64(1); batchCount <= maxSteadyBatches; batchCount++ {
		growth = runBatch() - baseline
		if batchCount > 1 && growth < batchCount*steadyBatchSize*maxGrowthPerIteration {
			return
		}
	}
	c.failf("the live heap grew by %d bytes per iteration of %q, expected under %d", growth/(maxSteadyBatches*steadyBatchSize), names, maxGrowthPerIteration)
}
