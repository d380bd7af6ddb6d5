package par_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"weak"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

var endlessInput = par.ToSeq2(generateIndices(math.MaxInt))

func getElement(_ context.Context, x int) (int, error) { return x, nil }

// isBodyPanic reports whether value is the PanicError of panicWithErrBody, wrapped once.
func isBodyPanic(value any) bool {
	err, ok := value.(*pool.PanicError)
	return ok && err.Value == errBody && strings.Contains(string(err.Stack), "panicWithErrBody") //nolint:errorlint // the value itself
}

func TestSeqPanicArrivesEvenIfTheSequenceRecovers(t *testing.T) {
	runOnSeqLoops(t, func(t *testing.T, loop seqLoop) {
		for _, panicIndex := range []int{0, 7, 200, 20_000} {
			var runningCount atomic.Int64
			value := recoverPanic(func() {
				loop(func(yield func(int) bool) {
					defer func() { _ = recover() }()
					generateIndices(math.MaxInt)(yield)
				}, func(index int) {
					if index < 300 { // later calls stay cheap enough to run inline
						runningCount.Add(1)
						defer runningCount.Add(-1)
					}
					if index == panicIndex {
						panicWithErrBody()
					}
				})
			})
			if !isBodyPanic(value) || runningCount.Load() != 0 {
				t.Errorf("panic at %d: got %v with %d calls running, expected the body's with none", panicIndex, value, runningCount.Load())
			}
		}
	})
}

func TestSeqPanicsOfOtherCallbacksArrive(t *testing.T) {
	runOnSeqLoops(t, func(t *testing.T, loop seqLoop) {
		for name, call := range map[string]func(){
			"sequence": func() { loop(func(yield func(int) bool) { yield(1); panicWithErrBody() }, func(int) {}) },
			"progress": func() { loop(generateIndices(9), func(int) {}, par.Progress(func(_, _ int) { panicWithErrBody() })) },
			"unjoined fork": func() {
				loop(generateIndices(1), func(int) {
					pool.Fork(pool.Current(), func(*pool.Worker, int) int { panicWithErrBody(); return 0 }, 0)
				})
			},
		} {
			if value := recoverPanic(call); !isBodyPanic(value) {
				t.Errorf("%s: panic is %v, expected the callback's", name, value)
			}
		}
	})
	add := func(total, x int) (int, error) { return total + x, nil }
	for _, length := range []int{0, 5} {
		_, err := par.FoldSeq(t.Context(), par.ToSeq2(generateIndices(length)), func() int { panicWithErrBody(); return 0 }, add, addInts)
		if !isBodyPanic(err) {
			t.Errorf("FoldSeq of %d elements = %v, expected the panic of init", length, err)
		}
	}
}

// Goexit ends the caller's goroutine if it happens there, and is a panic if not.
func TestSeqGoexitIsNeverSuccess(t *testing.T) {
	runOnSeqLoops(t, func(t *testing.T, loop seqLoop) {
		for _, exitIndex := range []int{0, 50, 9999} {
			exitAtIndex := func(index int) {
				if index == exitIndex {
					runtime.Goexit()
				}
			}
			for name, call := range map[string]func(){
				"body": func() { loop(generateIndices(10_000), exitAtIndex) },
				"sequence": func() {
					loop(func(yield func(int) bool) {
						for index := 0; yield(index); index++ {
							exitAtIndex(index)
						}
					}, func(int) {})
				},
			} {
				result := make(chan any)
				go func() {
					var value any = pool.ErrGoexit
					defer func() { result <- value }()
					value = recoverPanic(call)
				}()
				if err, _ := (<-result).(error); !errors.Is(err, pool.ErrGoexit) {
					t.Errorf("Goexit in the %s at %d: got %v, expected ErrGoexit", name, exitIndex, err)
				}
			}
		}
	})
}

func TestSeqFailureCancelsOtherCalls(t *testing.T) {
	for name, run := range fallibleSeqFuncs {
		for _, isPanicLate := range []bool{false, true} {
			hasSecondStarted := make(chan struct{})
			err := run(t.Context(), par.ToSeq2(generateIndices(2)), func(ctx context.Context, index int) error {
				if index == 0 {
					<-hasSecondStarted
					return errInput
				}
				close(hasSecondStarted)
				<-ctx.Done()
				if isPanicLate {
					panicWithErrBody()
				}
				return ctx.Err()
			}, par.Concurrency(2))
			if isPanicLate && !isBodyPanic(err) || !isPanicLate && !errors.Is(err, errInput) {
				t.Errorf("%s with isPanicLate=%v returned %v, expected a panic, or else the first error", name, isPanicLate, err)
			}
		}
	}
}

func TestSeqIsCanceled(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		for name, run := range fallibleSeqFuncs {
			for _, cancelIndex := range []int{0, 5000} {
				ctx, cancel := context.WithCancel(t.Context())
				err := run(ctx, endlessInput, func(_ context.Context, index int) error {
					if index == cancelIndex {
						cancel()
					}
					return nil
				})
				if !errors.Is(err, context.Canceled) {
					t.Errorf("%s canceled at %d returned %v", name, cancelIndex, err)
				}
				err = run(ctx, endlessInput, func(context.Context, int) error { return errBody })
				if !errors.Is(err, context.Canceled) {
					t.Errorf("%s with a canceled context returned %v", name, err)
				}
			}

			ctx, cancel := context.WithCancel(t.Context())
			err := run(ctx, func(func(int, error) bool) { cancel() }, func(context.Context, int) error { return nil })
			if !errors.Is(err, context.Canceled) {
				t.Errorf("%s of a sequence that cancellation has cut short returned %v", name, err)
			}
		}
	})
}

func TestSeqFailsWhenThePoolStops(t *testing.T) {
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, run := range fallibleSeqFuncs {
		runInPool(t, pool.Config{Parallelism: 2}, func() {
			p := pool.Current().Pool()
			err := run(t.Context(), endlessInput, func(_ context.Context, index int) error {
				if index == 0 {
					go p.Shutdown(canceled) //nolint:errcheck // it reports that it stopped the pool
				}
				return nil
			})
			if !errors.Is(err, pool.ErrClosed) {
				t.Errorf("%s returned %v, expected ErrClosed", name, err)
			}
		})
	}
}

func TestMapSeqErrorDoesNotCancelEarlierCalls(t *testing.T) {
	hasFailed := make(chan struct{})
	values, err := collectResults(par.MapSeq(t.Context(), endlessInput, func(ctx context.Context, index int) (int, error) {
		if index == 1 {
			defer close(hasFailed)
			return 0, errBody
		}
		<-hasFailed
		for range 100 {
			runtime.Gosched()
		}
		return index, ctx.Err()
	}, par.Concurrency(2)))
	if !slices.Equal(values, []int{0}) || !errors.Is(err, errBody) {
		t.Errorf("got %v and %v, expected [0] and the error of element 1", values, err)
	}
}

func TestMapSeqExitWaitsForCallsAndInput(t *testing.T) {
	for name, c := range map[string]struct {
		isLoopPanic, isCallPanic bool
	}{"break": {}, "panic of the loop body": {isLoopPanic: true}, "panic after the break": {isCallPanic: true}} {
		var hasInputReturned, hasCallReturned bool // unguarded, for the race detector to check
		hasSecondStarted := make(chan struct{})
		results := par.MapSeq(t.Context(), func(yield func(int, error) bool) {
			endlessInput(yield)
			hasInputReturned = true
		}, func(ctx context.Context, index int) (int, error) {
			if index == 1 {
				close(hasSecondStarted)
				<-ctx.Done()
				hasCallReturned = true
				if c.isCallPanic {
					panicWithErrBody()
				}
			}
			return index, nil
		}, par.Concurrency(3))
		value := recoverPanic(func() {
			for _, err := range results {
				expectNoError(t, err)
				<-hasSecondStarted
				if c.isLoopPanic {
					panic(name)
				}
				break
			}
		})
		isExpected := value == nil
		if c.isLoopPanic || c.isCallPanic {
			isExpected = c.isLoopPanic && value == name || c.isCallPanic && isBodyPanic(value)
		}
		if !isExpected || !hasInputReturned || !hasCallReturned {
			t.Errorf("%s: panic %v, hasInputReturned=%v, hasCallReturned=%v", name, value, hasInputReturned, hasCallReturned)
		}
	}
}

func TestMapSeqLoopPanicKeepsItsStack(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		var stack []byte
		value := recoverPanic(func() {
			defer func() { stack = debug.Stack() }()
			for _, err := range par.MapSeq(t.Context(), endlessInput, getElement) {
				expectNoError(t, err)
				panicWithErrBody()
			}
		})
		if value != any(errBody) || !strings.Contains(string(stack), "panicWithErrBody") {
			t.Errorf("the panic is %v, expected errBody from panicWithErrBody, at\n%s", value, stack)
		}
	})
}

func TestSeqInvalidArgumentsAreNamed(t *testing.T) {
	ctx, add := t.Context(), func(total, _ int) (int, error) { return total, nil }
	for name, calls := range map[string][]func(){
		"ToSeq2": {func() { par.ToSeq2[int](nil) }},
		"ForSeq": {func() { par.ForSeq(nil, func(int) {}) }, func() { par.ForSeq(generateIndices(0), nil) }},
		"MapSeq": {func() { par.MapSeq(ctx, nil, getElement) }, func() { par.MapSeq[int, int](ctx, endlessInput, nil) }},
		"ForSeqErr": {
			func() { _ = par.ForSeqErr(ctx, nil, func(context.Context, int) error { return nil }) },
			func() { _ = par.ForSeqErr(ctx, endlessInput, nil) },
		},
		"FoldSeq": {
			func() { _, _ = par.FoldSeq(ctx, nil, getZero, add, addInts) },
			func() { _, _ = par.FoldSeq(ctx, endlessInput, nil, add, addInts) },
			func() { _, _ = par.FoldSeq(ctx, endlessInput, getZero, nil, addInts) },
			func() { _, _ = par.FoldSeq(ctx, endlessInput, getZero, add, nil) },
		},
	} {
		for index, call := range calls {
			if message := fmt.Sprint(recoverPanic(call)); !strings.HasPrefix(message, "par."+name+": ") || !strings.Contains(message, "nil") {
				t.Errorf("call %d of %s panicked with %q, expected a message about a nil function", index, name, message)
			}
		}
	}
	var nilContext context.Context
	for name, run := range fallibleSeqFuncs {
		if err := run(nilContext, endlessInput, func(context.Context, int) error { return errBody }); !strings.Contains(fmt.Sprint(err), "nil") {
			t.Errorf("%s with a nil context returned %v", name, err)
		}
	}
}

func TestSeqReleasesFinishedElements(t *testing.T) {
	type payload [64]int
	const length = 20_000
	references := make([]weak.Pointer[payload], length)
	in := func(yield func(*payload, error) bool) {
		for index := range references {
			element := new(payload)
			references[index] = weak.Make(element)
			if !yield(element, nil) {
				return
			}
		}
	}
	yieldedCount := 0
	for _, err := range par.MapSeq(t.Context(), in, func(_ context.Context, element *payload) (*payload, error) { return element, nil }) {
		expectNoError(t, err)
		if yieldedCount++; yieldedCount < length {
			continue
		}
		runtime.GC()
		const maxBatchLength = 128
		if index := slices.IndexFunc(references[:length-maxBatchLength], func(r weak.Pointer[payload]) bool { return r.Value() != nil }); index >= 0 {
			t.Errorf("element %d of %d is still reachable at the last result", index, length)
		}
	}
}

// No worker is free to dequeue the helpers that the calls submit and cancel.
func TestFinishedSeqsRetainNoMemory(t *testing.T) {
	runInPool(t, pool.Config{Parallelism: 1, MaxSpares: -1}, func() {
		const callCount, maxBytesPerCall = 2000, 50
		measureHeap := func() int64 {
			for range callCount {
				par.ForSeq(generateIndices(2), func(int) {})
			}
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int64(stats.HeapAlloc)
		}
		before := measureHeap()
		if growth := measureHeap() - before; growth > callCount*maxBytesPerCall {
			t.Errorf("the live heap grew by %d bytes in %d calls, expected at most %d for each", growth, callCount, maxBytesPerCall)
		}
	})
}
