package par_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// allLoops are the loops, each made to call visit on every index but perhaps 0.
// They panic with any error.
var allLoops = map[string]func(n int, visit func(int), opts ...par.Option){
	"For": par.For,
	"Range": func(n int, visit func(int), opts ...par.Option) {
		par.Range(n, func(lo, hi int) { visitAll(lo, hi, visit) }, opts...)
	},
	"Chunks": func(n int, visit func(int), opts ...par.Option) {
		par.Chunks(make([]byte, n), func(lo int, c []byte) { visitAll(lo, lo+len(c), visit) }, opts...)
	},
	"Reduce": func(n int, visit func(int), opts ...par.Option) {
		par.Reduce(n, func(lo, hi int) int { visitAll(lo, hi, visit); return 0 }, func(a, _ int) int { return a }, opts...)
	},
	"Fold": func(n int, visit func(int), opts ...par.Option) {
		par.Fold(n, getZero, func(_, lo, hi int) int { visitAll(lo, hi, visit); return 0 }, addInts, opts...)
	},
	"FoldErr": func(n int, visit func(int), opts ...par.Option) {
		body := func(_, lo, hi int) (int, error) { visitAll(lo, hi, visit); return 0, nil }
		if _, err := par.FoldErr(context.Background(), n, getZero, body, addInts, opts...); err != nil {
			panic(err)
		}
	},
	"AppendRange": func(n int, visit func(int), opts ...par.Option) {
		par.AppendRange(nil, n, func(out []int, lo, hi int) []int { visitAll(lo, hi, visit); return append(out, lo) }, opts...)
	},
	"ForErr": func(n int, visit func(int), opts ...par.Option) {
		if err := par.ForErr(context.Background(), n, func(_ context.Context, i int) error { visit(i); return nil }, opts...); err != nil {
			panic(err)
		}
	},
	"MapErr": func(n int, visit func(int), opts ...par.Option) {
		f := func(_ context.Context, i int) (int, error) { visit(i); return i, nil }
		if _, err := par.MapErr(context.Background(), slices.Collect(generateIndices(n)), f, opts...); err != nil {
			panic(err)
		}
	},
	"Scan": func(n int, visit func(int), opts ...par.Option) {
		par.Scan(slices.Collect(generateIndices(n)), func(_, i int) int { visit(i); return i }, opts...)
	},
	"Map":       adaptSliceLoop(par.Map[int, bool]),
	"Filter":    adaptSliceLoop(par.Filter[[]int]),
	"IndexFunc": adaptSliceLoop(par.IndexFunc[[]int]),
	"GroupBy":   adaptSliceLoop(par.GroupBy[[]int, int, bool]),
	"CountBy":   adaptSliceLoop(par.CountBy[int, bool]),
	"ForSeq":    func(n int, visit func(int), _ ...par.Option) { par.ForSeq(generateIndices(n), visit) },
}

func visitAll(lo, hi int, visit func(int)) {
	for i := lo; i < hi; i++ {
		visit(i)
	}
}

func adaptSliceLoop[R any](loop func([]int, func(int) bool, ...par.Option) R) func(int, func(int), ...par.Option) {
	return func(n int, visit func(int), opts ...par.Option) {
		loop(slices.Collect(generateIndices(n)), func(i int) bool { visit(i); return false }, opts...)
	}
}

func recoverPanic(fn func()) (v any) {
	defer func() { v = recover() }()
	fn()
	return nil
}

var errBody = errors.New("body failed")

func panicWithErrBody() { panic(errBody) }

func TestPanicsArriveAfterTheOtherBodiesEnd(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		for name, loop := range allLoops {
			for _, c := range []struct{ n, at int }{{2, 1}, {3000, 1}, {3000, 1700}, {3000, 2999}} {
				var running atomic.Int32
				var hasReturned atomic.Bool
				fail, _ := recoverPanic(func() {
					loop(c.n, func(i int) {
						running.Add(1)
						defer running.Add(-1)
						if consumeTime(i); hasReturned.Load() {
							t.Errorf("%s: a body ran after the panic had arrived", name)
						}
						if i == c.at {
							panicWithErrBody()
						}
					})
				}).(*pool.PanicError)
				hasReturned.Store(true)
				if fail == nil || fail.Value != errBody || !strings.Contains(string(fail.Stack), "panicWithErrBody") || running.Load() != 0 { //nolint:errorlint // not wrapped twice
					t.Errorf("%s, index %d of %d: %d bodies still run, and the panic is %v", name, c.at, c.n, running.Load(), fail)
				}
			}
		}
	})
}

func TestPanicsOfOtherCallbacksArrive(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		for name, call := range map[string]func(){
			"merge":      func() { par.Reduce(100, func(_, _ int) int { return 0 }, func(_, _ int) int { panic(errBody) }) },
			"empty leaf": func() { par.Reduce(0, func(_, _ int) int { panic(errBody) }, func(a, _ int) int { return a }) },
			"progress":   func() { par.For(100, func(int) {}, par.Progress(func(_, _ int) { panicWithErrBody() })) },
			"sequence":   func() { par.ForSeq(func(yield func(int) bool) { yield(1); panicWithErrBody() }, func(int) {}) },
			"unbounded":  func() { par.ForSeq(generateIndices(math.MaxInt), func(int) { panicWithErrBody() }) },
			"nested":     func() { par.For(10, func(int) { par.For(10, func(int) { panicWithErrBody() }) }) },
		} {
			if fail, _ := recoverPanic(call).(*pool.PanicError); fail == nil || fail.Value != errBody { //nolint:errorlint // not wrapped twice
				t.Errorf("%s: panic is %v, expected the callback's", name, fail)
			}
		}
	})
}

func TestPanicOfALateHelperArrives(t *testing.T) {
	runInPool(t, pool.Config{Parallelism: 2}, func() {
		work := func(int) {}
		body := func(i int) { work(i) }
		for range 500 {
			par.For(2, body)
		}
		awaitBarrier, caller := newSpinBarrier(t, 2), pool.Current()
		work = func(int) {
			if awaitBarrier(); pool.Current() != caller {
				panicWithErrBody()
			}
		}
		if err, _ := recoverPanic(func() { par.For(2, body) }).(error); !errors.Is(err, errBody) {
			t.Errorf("panic is %v, expected the helper's", err)
		}
	})
}

// Goexit ends the caller's goroutine if it happens there, and is a panic if not.
func TestGoexitNeverPassesForSuccess(t *testing.T) {
	for name, loop := range allLoops {
		for _, at := range []int{1, 2999} {
			failures := make(chan any)
			go func() {
				var v any = pool.ErrGoexit
				defer func() { failures <- v }()
				v = recoverPanic(func() {
					loop(3000, func(i int) {
						if consumeTime(i); i == at {
							runtime.Goexit()
						}
					})
				})
			}()
			if err, _ := (<-failures).(error); !errors.Is(err, pool.ErrGoexit) {
				t.Errorf("%s with Goexit at %d: %v", name, at, err)
			}
		}
	}
}

func TestForErrStopsAtTheFirstError(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		var calls atomic.Int64
		err := par.ForErr(t.Context(), math.MaxInt, func(ctx context.Context, _ int) error {
			switch n := calls.Add(1); {
			case n == 5000:
				return errBody
			case n > 5000:
				<-ctx.Done()
				<-pool.Current().Context().Done()
				return ctx.Err()
			}
			return nil
		})
		if err != errBody { //nolint:errorlint // the error itself
			t.Errorf("ForErr = %v, expected the body's error", err)
		}
		out, err := par.MapErr(t.Context(), make([]int, 100), func(context.Context, int) (int, error) { return 1, errBody })
		if out != nil || !errors.Is(err, errBody) {
			t.Errorf("MapErr = %v, %v; expected no slice and the error", out, err)
		}
	})
}

func TestForErrPanicEndsTheContext(t *testing.T) {
	runInPool(t, pool.Config{Parallelism: 2}, func() {
		awaitBarrier := newSpinBarrier(t, 2)
		err := par.ForErr(t.Context(), 2, func(ctx context.Context, i int) error {
			if awaitBarrier(); i == 1 {
				panicWithErrBody()
			}
			<-ctx.Done()
			return ctx.Err()
		})
		if fail, ok := errors.AsType[*pool.PanicError](err); !ok || !errors.Is(fail, errBody) {
			t.Errorf("ForErr = %v, expected the panic", err)
		}
	})
}

func TestForErrIsCanceled(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		var calls atomic.Int64
		body := func(context.Context, int) error {
			if calls.Add(1) == 1000 {
				cancel()
			}
			return nil
		}
		if err := par.ForErr(ctx, math.MaxInt, body); !errors.Is(err, context.Canceled) {
			t.Errorf("ForErr = %v, expected Canceled", err)
		}
		before := calls.Load()
		if err := par.ForErr(ctx, 10, body); !errors.Is(err, context.Canceled) || calls.Load() != before {
			t.Errorf("with an ended context: ForErr = %v after %d calls", err, calls.Load()-before)
		}
		late, stop := context.WithTimeout(t.Context(), time.Millisecond)
		defer stop()
		if err := par.ForErr(late, math.MaxInt, body); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("ForErr = %v, expected DeadlineExceeded", err)
		}
	})
}

func TestStoppedPoolEndsForErrAndFinishesTheRest(t *testing.T) {
	runInPool(t, pool.Config{Parallelism: 2}, func() {
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		p := pool.Current().Pool()
		err := par.ForErr(t.Context(), math.MaxInt, func(_ context.Context, i int) error {
			if i == 0 {
				go p.Shutdown(ended) //nolint:errcheck // it says that it stopped the pool
			}
			return nil
		})
		if !errors.Is(err, pool.ErrClosed) {
			t.Errorf("ForErr = %v, expected ErrClosed", err)
		}
		for _, name := range []string{"For", "Reduce", "ForSeq"} {
			var visits atomic.Int64
			if allLoops[name](5000, func(int) { visits.Add(1) }); visits.Load() != 5000 {
				t.Errorf("%s visited %d of 5000 indices", name, visits.Load())
			}
		}
	})
}

func TestBadArgumentsAreNamed(t *testing.T) {
	touched := func(int) { t.Error("a body ran") }
	expect := func(expected string, call func()) {
		t.Helper()
		if got := fmt.Sprint(recoverPanic(call)); !strings.Contains(got, expected) {
			t.Errorf("panic %q, expected one with %q", got, expected)
		}
	}
	for name, loop := range allLoops {
		if name != "ForSeq" {
			expect("par."+name+": Near has a slice of length 9, expected at least 10", func() { loop(10, touched, par.Near(make([]int, 9))) })
		}
	}
	for _, name := range []string{"For", "Range", "Reduce", "ForErr", "Fold", "FoldErr", "AppendRange"} {
		expect("par."+name+": n is -1, expected at least 0", func() { allLoops[name](-1, touched) })
	}
	expect("par.Grain: n is 0, expected at least 1", func() { par.Grain(0) })
	expect("par.Concurrency: n is 0, expected at least 1", func() { par.Concurrency(0) })
	expect("par.Fold: nil function", func() { par.Fold(1, nil, func(_, lo, _ int) int { touched(lo); return 0 }, addInts) })
	expect("par.Fold: nil function", func() { par.Fold(1, getZero, func(_, lo, _ int) int { touched(lo); return 0 }, nil) })
	expect("par.Progress: nil function", func() { par.Progress(nil) })
	expect("par.For: nil function", func() { par.For(0, nil) })
	expect("par.Map: nil function", func() { par.Map[int, int](nil, nil) })
	expect("par.Reduce: nil function", func() { par.Reduce(1, func(lo, _ int) int { touched(lo); return 0 }, nil) })
	expect("par.ForSeq: nil function", func() { par.ForSeq(nil, touched) })
	var none context.Context
	if err := par.ForErr(none, 1, func(context.Context, int) error { return nil }); err == nil {
		t.Error("ForErr accepted a nil Context")
	}
}

func TestLoopsKeepNothingAlive(t *testing.T) {
	runInPool(t, pool.Config{Parallelism: 2}, func() {
		for name, loop := range allLoops {
			held := new([64]int)
			ref := weak.Make(held)
			loop(1000, func(i int) { consumeTime(i + held[0]) })
			if runtime.GC(); ref.Value() != nil {
				t.Errorf("%s still refers to its body", name)
			}
		}
	})
}
