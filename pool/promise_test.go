package pool_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
)

// newCompletedFuture returns a Future that has the given result.
func newCompletedFuture[R any](value R, err error) *pool.Future[R] {
	f, complete := pool.NewPromise[R]()
	complete(value, err)
	return f
}

func newPromises(count int) (futures []*pool.Future[int], completeFuncs []func(int, error) bool) {
	for range count {
		f, complete := pool.NewPromise[int]()
		futures, completeFuncs = append(futures, f), append(completeFuncs, complete)
	}
	return futures, completeFuncs
}

func TestPromiseCompletesOnce(t *testing.T) {
	for expectedErr, expectedStatus := range map[error]pool.Status{nil: pool.Succeeded, errInjected: pool.Failed} {
		f, complete := pool.NewPromise[string]()
		done := f.Done()
		expectEqual(t, "whether the new promise is complete", isClosed(done) || f.Status() > pool.Running, false)
		expectError(t, "Wait with a canceled context", waitForError(newCanceledContext(), f), context.Canceled)
		expectEqual(t, "the first call of complete", complete("first", expectedErr), true)
		expectEqual(t, "the second call of complete", complete("second", io.EOF), false)
		expectEqual(t, "Cancel", f.Cancel(), false)
		expectEqual(t, "Done", isClosed(done), true)
		expectEqual(t, "Status", f.Status(), expectedStatus)
		value, err := f.Wait(bg)
		expectEqual(t, "the value", value, "first")
		expectEqual(t, "the error", err, expectedErr)
	}
}

func TestCancelCompletesAPromise(t *testing.T) {
	f, complete := pool.NewPromise[int]()
	expectEqual(t, "Cancel", f.Cancel(), true)
	expectEqual(t, "complete after Cancel", complete(1, nil), false)
	value, err := waitForResult(t, f)
	expectEqual(t, "the value", value, 0)
	expectError(t, "Wait", err, context.Canceled)
	expectEqual(t, "Status", f.Status(), pool.Cancelled)
}

func TestOneOfConcurrentCompletionsWins(t *testing.T) {
	for range scaleCount(1000) {
		f, complete := pool.NewPromise[int]()
		var winnerCount, winner atomic.Int64
		var callers sync.WaitGroup
		for i := range 3 {
			callers.Go(func() {
				if i == 0 && f.Cancel() || i > 0 && complete(i, nil) {
					winnerCount.Add(1)
					winner.Store(int64(i))
				}
			})
		}
		value, err := f.Wait(bg)
		callers.Wait()
		expectEqual(t, "the number of calls that returned true", winnerCount.Load(), 1)
		expectEqual(t, "the value", int64(value), winner.Load())
		expectEqual(t, "whether the promise was canceled", errors.Is(err, context.Canceled), winner.Load() == 0)
	}
}

func TestTaskThatWaitsForAPromiseReleasesItsPermit(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 1})
	for name, from := range getCallers(t, p) {
		from(func() {
			f, complete := pool.NewPromise[int]()
			expectNoError(t, p.Go(func(*pool.Worker) { complete(7, nil) }))
			value, err := f.Wait(bg)
			expectNoError(t, err)
			expectEqual(t, name+": the value", value, 7)
		})
	}
}

func TestWhenAllReturnsValuesInArgumentOrder(t *testing.T) {
	for _, count := range []int{0, 1, 2, 1000} {
		futures, completeFuncs := newPromises(count)
		order, expected := rand.Perm(count), make([]int, count)
		for _, i := range order[:count/2] {
			completeFuncs[i](i*i, nil)
		}
		all := pool.WhenAll(futures...)
		clear(futures) // WhenAll must not depend on the caller's slice
		for _, i := range order[count/2:] {
			expectEqual(t, "Done before the last input", isClosed(all.Done()), false)
			completeFuncs[i](i*i, nil)
		}
		for i := range expected {
			expected[i] = i * i
		}
		values, err := waitForResult(t, all)
		expectNoError(t, err)
		expectEqual(t, fmt.Sprintf("whether the %d values are in order", count), slices.Equal(values, expected), true)
	}
}

func TestWhenAllAcceptsAFutureTwice(t *testing.T) {
	f, complete := pool.NewPromise[int]()
	all := pool.WhenAll(f, f)
	complete(3, nil)
	values, err := waitForResult(t, all)
	expectNoError(t, err)
	expectEqual(t, "the values", fmt.Sprint(values), "[3 3]")
}

func TestWhenAllFailsAtTheFirstFailureAndCancelsNothing(t *testing.T) {
	for _, expectedErr := range []error{errInjected, context.Canceled} {
		futures, completeFuncs := newPromises(3)
		all := pool.WhenAll(futures...)
		if errors.Is(expectedErr, context.Canceled) {
			futures[2].Cancel()
		} else {
			completeFuncs[2](0, expectedErr)
		}
		values, err := waitForResult(t, all)
		expectError(t, "Wait", err, expectedErr)
		expectEqual(t, "the number of values", len(values), 0)
		expectEqual(t, "complete of another input", completeFuncs[0](1, nil) && completeFuncs[1](0, io.EOF), true)
		expectError(t, "Wait after a second failure", waitForError(bg, all), expectedErr)
	}
}

func TestCancelingWhenAllCancelsNoInput(t *testing.T) {
	f, complete := pool.NewPromise[int]()
	all := pool.WhenAll(f)
	expectEqual(t, "Cancel", all.Cancel(), true)
	expectEqual(t, "complete of the input", complete(1, nil), true)
	_, err := waitForResult(t, all)
	expectError(t, "Wait", err, context.Canceled)
}

func TestWhenAllFailsWhenAQueuedInputIsSkipped(t *testing.T) {
	p := openSerialPool(t)
	blockAllWorkers(t, p)
	ctx, cancel := context.WithCancel(bg)
	all := pool.WhenAll(pool.Submit(bg, p, makeConstantTask(1)), pool.Submit(ctx, p, makeForbiddenTask(t)))
	cancel()
	_, err := waitForResult(t, all)
	expectError(t, "Wait", err, context.Canceled)
}

func TestWhenAllReportsANilFuture(t *testing.T) {
	_, err := waitForResult(t, pool.WhenAll(newCompletedFuture(1, nil), nil))
	expectNilArgumentError(t, err)
}

func TestWhenAllOfTasksCompletesForEveryCaller(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for name, from := range getCallers(t, p) {
			from(func() {
				values, err := pool.WhenAll(pool.Submit(bg, p, makeConstantTask(1)), submitFibTree(p, 10), pool.Schedule(bg, p, 1, makeConstantTask(3))).Wait(bg)
				expectNoError(t, err)
				expectEqual(t, name+": the values", fmt.Sprint(values), "[1 55 3]")
			})
		}
	})
}

// An input that never completes, such as a shutdown signal, may be shared by any number of calls.
func TestPendingInputRetainsNoFinishedContinuation(t *testing.T) {
	p := openSerialPool(t)
	pending, _ := pool.NewPromise[int]()
	expectConstantHeap(t, 20_000, func(int) {
		other, complete := pool.NewPromise[int]()
		pool.WhenAll(pending, other)
		complete(0, errInjected)
		pending.Then(bg, p, increment).Cancel()
	})
	runtime.KeepAlive(pending)
}
