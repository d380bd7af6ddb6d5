package pool_test

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
)

func makeResultTask(n int, err error) func(*pool.Worker) (int, error) {
	return func(*pool.Worker) (int, error) { return n, err }
}

func TestFirstOutcomes(t *testing.T) {
	forEachCaller(t, func(t *testing.T, p *pool.Pool) {
		actual, err := pool.First(bg, p, makeResultTask(1, errInjected), makeResultTask(2, nil), makeResultTask(3, io.EOF))
		expectNoError(t, err)
		expectEqual(t, "the only success", actual, 2)

		actual, err = pool.First(bg, p, makeResultTask(1, errInjected), makeResultTask(3, io.EOF))
		expectError(t, "no success", err, errInjected)
		expectError(t, "no success", err, io.EOF)
		expectContains(t, err, "injected failure\nEOF")
		expectEqual(t, "the result of failures", actual, 0)

		_, err = pool.First(bg, p, func(*pool.Worker) (int, error) { panic(errInjected) }, makeResultTask(0, io.EOF))
		expectEqual(t, "whether the error is a PanicError", errors.As(err, new(*pool.PanicError)), true)

		_, err = pool.First[int](bg, p)
		expectContains(t, err, "no tasks")
		_, err = pool.First(bg, p, makeResultTask(1, nil), nil)
		expectContains(t, err, "nil task")
		_, err = pool.First(newCanceledContext(), p, makeResultTask(1, nil))
		expectError(t, "with a canceled context", err, context.Canceled)
	})
}

func TestFirstCancelsAndAwaitsTheOtherTasks(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for _, panics := range []bool{false, true} {
			started := make(chan int, 1)
			var finished atomic.Bool
			actual, err := pool.First(bg, p, func(w *pool.Worker) (int, error) {
				started <- 0
				w.Block(func() { receiveValue(t, "the slower task's context", w.Context().Done()) })
				if finished.Store(true); panics {
					panic(errInjected)
				}
				return 1, nil
			}, func(w *pool.Worker) (int, error) {
				w.Block(func() { receiveValue(t, "the slower task to start", started) })
				return 2, nil
			})
			expectEqual(t, "whether the slower task finished", finished.Load(), true)
			if panics {
				expectError(t, "the slower task's panic", err, errInjected)
			} else {
				expectNoError(t, err)
				expectEqual(t, "result", actual, 2)
			}
		}
	})
}

func TestFirstNestsOnAPoolOfOne(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 1, MaxSpares: -1})
	var nestFirst func(depth int) (int, error)
	nestFirst = func(depth int) (int, error) {
		if depth == 0 {
			return 0, nil
		}
		n, err := pool.First(bg, p, makeResultTask(0, errInjected),
			func(*pool.Worker) (int, error) { return nestFirst(depth - 1) },
			makeResultTask(0, io.EOF))
		return n + 1, err
	}
	runOnWorker(t, p, func(*pool.Worker) {
		actual, err := nestFirst(scaleCount(1000))
		expectNoError(t, err)
		expectEqual(t, "depth", actual, scaleCount(1000))
	})
	_, err := pool.First(bg, p, func(*pool.Worker) (int, error) { runtime.Goexit(); return 0, nil })
	expectError(t, "Goexit", err, pool.ErrGoexit)
}

func TestFirstRunsAllFunctionsConcurrently(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for name, from := range getCallers(t, p) {
			functionCount := p.Parallelism() + 2
			var startedCount atomic.Int64
			search := func(w *pool.Worker) (int, error) {
				if startedCount.Add(1) == int64(functionCount) {
					return 42, nil
				}
				spinUntil(t, name+": another function to succeed", func() bool { runtime.Gosched(); return w.Context().Err() != nil })
				return 0, w.Context().Err()
			}
			from(func() {
				actual, err := pool.First(bg, p, slices.Repeat([]func(*pool.Worker) (int, error){search}, functionCount)...)
				expectNoError(t, err)
				expectEqual(t, name+": the result", actual, 42)
			})
		}
		waitForQuiescence(t, p)
		expectConcurrency(t, p, p.Parallelism())
	}, 1, 2)
}

func TestForcedShutdownReleasesFirst(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 1, MaxSpares: -1})
	blockAllWorkers(t, p)
	first := func() error { _, err := pool.First(bg, p, makeResultTask(1, nil), makeResultTask(2, nil)); return err }
	result := runInBackground(first)
	waitUntil(t, "the tasks to be queued", func() bool { return p.Stats().Queued == 2 })
	expectContains(t, p.Shutdown(newCanceledContext()), "2 tasks")
	expectError(t, "First", receiveValue(t, "First", result), pool.ErrClosed)
	expectError(t, "First after Shutdown", first(), pool.ErrClosed)
}
