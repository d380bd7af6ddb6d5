package pool_test

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool"
)

func increment(_ *pool.Worker, n int) (int, error) { return n + 1, nil }

func makeForbiddenStage(tb testing.TB) func(*pool.Worker, int) (int, error) {
	return func(w *pool.Worker, _ int) (int, error) { return makeForbiddenTask(tb)(w) }
}

func TestThenRunsOnItsExecutorWithItsContext(t *testing.T) {
	type key struct{}
	ctx := context.WithValue(bg, key{}, "stage")
	other := openPool(t, pool.Config{Parallelism: 1})
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for name, e := range getExecutors(p) {
			promise, complete := pool.NewPromise[int]()
			var results []*pool.Future[string]
			for _, source := range []*pool.Future[int]{
				promise, promise, newCompletedFuture(55, nil), pool.Submit(bg, other, makeConstantTask(55)),
				submitFibTree(p, 10), pool.Schedule(bg, other, time.Microsecond, makeConstantTask(55)),
			} {
				results = append(results, source.Then(ctx, e, func(w *pool.Worker, n int) (string, error) {
					expectEqual(t, name+": the pool", w.Pool(), p)
					expectEqual(t, name+": Current", pool.Current(), w)
					return fmt.Sprint(w.Context().Value(key{}), n), nil
				}))
			}
			expectEqual(t, "Status before the source succeeds", results[0].Status(), pool.Pending)
			complete(55, nil)
			for _, result := range results {
				value, err := waitForResult(t, result)
				expectNoError(t, err)
				expectEqual(t, name+": the value", value, "stage55")
			}
		}
	})
}

func TestThenReportsEveryTaskOutcome(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 2})
	for _, outcome := range taskOutcomes {
		ctx, cancel := context.WithCancel(bg)
		stage := newCompletedFuture(0, nil).Then(ctx, p, func(w *pool.Worker, _ int) (int, error) { return 0, outcome.body(w, cancel) })
		var nextRan atomic.Bool
		next := stage.Then(bg, p, func(*pool.Worker, int) (int, error) { nextRan.Store(true); return 0, nil })
		_, err := waitForResult(t, stage)
		outcome.check(t, err)
		_, nextErr := waitForResult(t, next)
		outcome.check(t, nextErr)
		expectEqual(t, outcome.name+": whether the next stage ran", nextRan.Load(), err == nil)
		cancel()
	}
}

func TestCancelingAContinuationDoesNotCancelItsSource(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 2})
	ctx, cancel := context.WithCancel(bg)
	gate := make(chan struct{})
	source := pool.Submit(bg, p, func(w *pool.Worker) (int, error) { <-gate; return 1, w.Context().Err() })
	byCancel, byContext := source.Then(bg, p, makeForbiddenStage(t)), source.Then(ctx, p, makeForbiddenStage(t))
	sibling := source.Then(bg, p, increment)
	successors := []*pool.Future[int]{byCancel.Then(bg, p, makeForbiddenStage(t)), byContext.Then(bg, p, makeForbiddenStage(t))}
	expectEqual(t, "Cancel", byCancel.Cancel(), true)
	cancel()
	for _, f := range append(successors, byCancel, byContext) { // all complete while the source is unfinished
		_, err := waitForResult(t, f)
		expectError(t, "Wait", err, context.Canceled)
	}
	expectEqual(t, "the statuses", [2]pool.Status{byCancel.Status(), byContext.Status()}, [2]pool.Status{pool.Cancelled, pool.Cancelled})
	close(gate)
	value, err := waitForResult(t, sibling)
	expectNoError(t, err)
	expectEqual(t, "the value of another continuation", value, 2)
}

func TestWaitDoesNotRunAContinuationBeforeItsSource(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 1})
	for name, from := range getCallers(t, p) {
		from(func() {
			value, err := pool.Submit(bg, p, makeConstantTask(1)).Then(bg, p, increment).Then(bg, p, increment).Wait(bg)
			expectNoError(t, err)
			expectEqual(t, name+": the value", value, 3)
		})
	}
}

func TestContinuationThatIsReadyAfterTerminationFailsWithErrClosed(t *testing.T) {
	p := openPool(t, pool.Config{})
	source, complete := pool.NewPromise[int]()
	early := source.Then(bg, p, makeForbiddenStage(t))
	expectNoError(t, receiveValue(t, "Close", runInBackground(p.Close)))
	complete(1, nil)
	for _, f := range []*pool.Future[int]{early, source.Then(bg, p, makeForbiddenStage(t))} {
		_, err := waitForResult(t, f)
		expectError(t, "Wait", err, pool.ErrClosed)
	}
}

func TestCloseRunsTheContinuationsOfAcceptedTasks(t *testing.T) {
	p := openSerialPool(t)
	release := blockAllWorkers(t, p)
	last := pool.Submit(bg, p, makeConstantTask(0))
	for range 10 {
		last = last.Then(bg, p, increment)
	}
	closed := runInBackground(p.Close)
	waitForState(t, p, pool.StateShutdown)
	release()
	expectNoError(t, receiveValue(t, "Close", closed))
	value, err := last.Wait(newCanceledContext())
	expectNoError(t, err)
	expectEqual(t, "the value", value, 10)
}

func TestForcedShutdownFailsAChain(t *testing.T) {
	p := openSerialPool(t)
	blockAllWorkers(t, p)
	last := pool.Submit(bg, p, makeForbiddenTask(t)).Then(bg, p, makeForbiddenStage(t)).Then(bg, p, makeForbiddenStage(t))
	expectError(t, "Shutdown", p.Shutdown(newCanceledContext()), context.Canceled)
	_, err := waitForResult(t, last)
	expectError(t, "Wait", err, pool.ErrClosed)
}

func TestThenReportsNilArguments(t *testing.T) {
	var nilContext context.Context
	p := openPool(t, pool.Config{})
	source, _ := pool.NewPromise[int]() // the error must not wait for the source
	for _, f := range []*pool.Future[int]{source.Then[int](bg, p, nil), source.Then(nilContext, p, makeForbiddenStage(t))} {
		_, err := waitForResult(t, f)
		expectNilArgumentError(t, err)
	}
}

func TestThenRacesWithCompletion(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 2})
	runs := make(runCounts, scaleCount(5000))
	for i := range runs {
		source := pool.Submit(bg, p, makeConstantTask(i))
		simulateWork(time.Duration(i%20) * 200 * time.Nanosecond)
		source.Then(bg, p, func(_ *pool.Worker, i int) (int32, error) { return runs[i].Add(1), nil })
	}
	waitForQuiescence(t, p)
	runs.expectEachRanOnce(t)
}

func TestPendingContinuationsUseNoGoroutine(t *testing.T) {
	const count = 2000
	p := openPool(t, pool.Config{Parallelism: 2})
	ctx, cancel := context.WithCancel(bg)
	defer cancel()
	goroutineCount := runtime.NumGoroutine()
	futures, completeFuncs := newPromises(count)
	for i, f := range futures {
		futures[i] = f.Then(ctx, p, increment)
	}
	all := pool.WhenAll(futures...)
	if added := runtime.NumGoroutine() - goroutineCount; added > 10 {
		t.Errorf("%d pending continuations added %d goroutines, expected none", count, added)
	}
	expectEqual(t, "Workers", p.Stats().Workers, 0)
	for i, complete := range completeFuncs {
		complete(i, nil)
	}
	values, err := waitForResult(t, all)
	expectNoError(t, err)
	expectEqual(t, "the last value", values[count-1], count)
}

// A recursion over the chain would exceed the stack limit, which is fatal.
func TestLongChainsUseConstantStack(t *testing.T) {
	if !numatest.Subprocess(t) {
		return
	}
	debug.SetMaxStack(256 << 10)
	stageCount := max(scaleCount(1_000_000), 20_000)
	p := openPool(t, pool.Config{Parallelism: 2})
	buildChain := func(e pool.Executor, length int) (first *pool.Future[int], complete func(int, error) bool, last *pool.Future[int]) {
		first, complete = pool.NewPromise[int]()
		last = first
		for range length {
			last = last.Then(bg, e, increment)
		}
		return first, complete, last
	}

	_, complete, last := buildChain(p, stageCount)
	complete(0, nil)
	value, err := waitForResult(t, last)
	expectNoError(t, err)
	expectEqual(t, "the last value", value, stageCount)

	stageCount = max(stageCount/10, 20_000)
	_, complete, last = buildChain(p, stageCount)
	runTask(t, p, func(*pool.Worker) { complete(0, nil); expectNoError(t, waitForError(bg, last)) })

	_, complete, last = buildChain(p, stageCount)
	complete(0, errInjected)
	expectError(t, "a chain whose source failed", waitForError(bg, last), errInjected)

	first, _, last := buildChain(p, stageCount)
	first.Cancel()
	expectError(t, "a chain whose source was canceled", waitForError(bg, last), context.Canceled)

	first, complete = pool.NewPromise[int]()
	last = first
	for range stageCount {
		last = pool.WhenAll(last).Then(bg, p, func(_ *pool.Worker, values []int) (int, error) { return values[0], nil })
	}
	complete(0, errInjected)
	expectError(t, "a chain with WhenAll stages", waitForError(bg, last), errInjected)

	_, complete, last = buildChain(p, stageCount)
	expectNoError(t, p.Close())
	complete(0, nil)
	expectError(t, "a chain on a terminated pool", waitForError(bg, last), pool.ErrClosed)
}

func TestFinishedStagesRetainNoEarlierResult(t *testing.T) {
	p := openPool(t, pool.Config{})
	value := new(largeValue)
	reference := weak.Make(value)
	last := newCompletedFuture(value, nil).Then(bg, p, func(_ *pool.Worker, v *largeValue) (int, error) { return len(v), nil })
	expectNoError(t, waitForError(bg, last))
	waitForCollection(t, "the source's result", reference)
	runtime.KeepAlive(last)
}
