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
	"weak"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// streamTerminals evaluate all of s, and call visit on each element in their own
// function if they have one. They panic with any error.
var streamTerminals = map[string]func(s par.Stream[int], visit func(int)){
	"Collect":   func(s par.Stream[int], visit func(int)) { s.Map(adaptVisit(visit, 0)).Collect() },
	"Count":     func(s par.Stream[int], visit func(int)) { s.Filter(adaptVisit(visit, true)).Count() },
	"FindFirst": func(s par.Stream[int], visit func(int)) { s.Filter(adaptVisit(visit, false)).FindFirst() },
	"ForEach":   func(s par.Stream[int], visit func(int)) { s.ForEach(visit) },
	"Reduce":    func(s par.Stream[int], visit func(int)) { s.Map(adaptVisit(visit, 1)).Reduce(0, addInts) },
	"SumBy":     func(s par.Stream[int], visit func(int)) { s.SumBy(adaptVisit(visit, 0.1)) },
	"SmallestK": func(s par.Stream[int], visit func(int)) { s.Map(adaptVisit(visit, 0)).SmallestK(2, addInts) },
	"Distinct":  func(s par.Stream[int], visit func(int)) { s.DistinctBy(adaptVisit(visit, 0)) },
	"FlatMap": func(s par.Stream[int], visit func(int)) {
		s.FlatMap(func(out []int, i int) []int { visit(i); return append(out, i) }).Collect()
	},
	"ReduceBy": func(s par.Stream[int], visit func(int)) {
		s.ReduceBy(func(i int) (int, int) { visit(i); return i % 7, i }, addInts)
	},
	"FoldErr": func(s par.Stream[int], visit func(int)) {
		add := func(_, i int) (int, error) { visit(i); return 0, nil }
		if _, err := s.FoldErr(context.Background(), getZero, add, addInts); err != nil {
			panic(err)
		}
	},
}

func adaptVisit[R any](visit func(int), result R) func(int) R {
	return func(i int) R { visit(i); return result }
}

func keepAll(int) bool { return true }

// Neighbors that wait for each other finish only if each gets a worker of its own.
func TestStreamNeighborsMoveToFreeWorkers(t *testing.T) {
	const workerCount, n, first = 3, 5000, 3000
	isNeighbor := func(i int) bool { return first <= i && i < first+workerCount }
	streams := []par.Stream[int]{
		par.FromRange(n),
		par.FromRange(n).Map(getIdentity).Filter(keepAll),
		par.FromRange(n).Filter(isNeighbor).Map(getIdentity),
		par.FromRange(n).FlatMap(func(out []int, i int) []int { return append(out, i) }),
	}
	runInPool(t, pool.Config{Parallelism: workerCount, MaxSpares: -1}, func() {
		for _, evaluate := range streamTerminals {
			for _, s := range streams {
				awaitBarrier := func() {}
				visit := func(i int) {
					if isNeighbor(i) {
						awaitBarrier()
					}
				}
				evaluate(s, visit) // gives the pipeline a history of being cheap
				awaitBarrier = newSpinBarrier(t, workerCount)
				evaluate(s, visit)
			}
		}
	})
}

func TestStreamTakesConcurrencyAndProgress(t *testing.T) {
	const n, concurrency = 2000, 5
	runInPool(t, pool.Config{Parallelism: 2}, func() {
		for name, evaluate := range streamTerminals {
			var lastReport [2]int
			progress := par.Progress(func(done, total int) { lastReport = [2]int{done, total} })
			s := par.FromRange(n, par.Concurrency(concurrency), progress).Filter(func(i int) bool { return i%2 == 0 })
			awaitBarrier := newBlockingBarrier(concurrency)
			evaluate(s, func(i int) {
				if i >= n-2*concurrency {
					awaitBarrier()
				}
			})
			if lastReport != [2]int{n, n} {
				t.Errorf("%s: the last report is %v, expected %d of %d", name, lastReport, n, n)
			}
		}
	})
}

func TestStreamsNestAndRunInTasks(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		for name, evaluate := range streamTerminals {
			var total atomic.Int64
			evaluate(par.FromRange(100), func(i int) {
				if pool.Current() != nil {
					total.Add(int64(par.FromRange(i).SumBy(func(int) int { return 1 })))
				}
			})
			if total.Load() != 4950 {
				t.Errorf("%s: the total is %d, expected 4950", name, total.Load())
			}
		}
	})
}

func TestStreamReportsPanics(t *testing.T) {
	s := par.FromRange(3000)
	fail := func(_, _ int) int { panic(errBody) }
	calls := map[string]func(){
		"Reduce's merge":           func() { s.Reduce(0, fail) },
		"Reduce's merge of one":    func() { par.FromRange(1).Reduce(0, fail) },
		"SmallestK's cmp":          func() { s.SmallestK(1, fail) },
		"SmallestK's cmp, in sort": func() { par.FromRange(2).SmallestK(2, fail) },
		"ReduceBy's merge":         func() { s.ReduceBy(func(i int) (int, int) { return i % 2999, i }, fail) },
	}
	for name, evaluate := range streamTerminals {
		calls[name] = func() {
			evaluate(s.Filter(keepAll), func(i int) {
				if consumeTime(i); i == 1700 {
					panicWithErrBody()
				}
			})
		}
	}
	runOnPools(t, func(t *testing.T) {
		for name, call := range calls {
			if err, _ := recoverPanic(call).(*pool.PanicError); err == nil || err.Value != errBody { //nolint:errorlint // not wrapped twice
				t.Errorf("%s: panic is %v, expected a PanicError of errBody", name, err)
			}
		}
	})
}

func TestStreamGoexitNeverPassesForSuccess(t *testing.T) {
	for name, evaluate := range streamTerminals {
		failures := make(chan any)
		go func() {
			var failure any = pool.ErrGoexit
			defer func() { failures <- failure }()
			failure = recoverPanic(func() {
				evaluate(par.FromRange(3000), func(i int) {
					if consumeTime(i); i == 2999 {
						runtime.Goexit()
					}
				})
			})
		}()
		if err, _ := (<-failures).(error); !errors.Is(err, pool.ErrGoexit) {
			t.Errorf("%s: failure is %v, expected ErrGoexit", name, err)
		}
	}
}

func TestUnboundedStreamStopsEarly(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		s := par.FromRange(math.MaxInt)
		if first, ok := s.Filter(func(i int) bool { return i >= 9999 }).FindFirst(); first != 9999 || !ok {
			t.Errorf("FindFirst = %d, %v; expected 9999, true", first, ok)
		}
		// No element reaches add, so the cancellation must be noticed before it.
		ctx, cancel := context.WithCancel(t.Context())
		add := func(_, i int) (int, error) { return i, nil }
		_, err := s.Filter(func(int) bool { cancel(); return false }).FoldErr(ctx, getZero, add, addInts)
		if !errors.Is(err, context.Canceled) {
			t.Errorf("FoldErr = %v, expected Canceled", err)
		}
		_, err = s.FoldErr(t.Context(), getZero, func(_, _ int) (int, error) { return 0, errBody }, addInts)
		if !errors.Is(err, errBody) {
			t.Errorf("FoldErr = %v, expected add's error", err)
		}
	})
}

func TestZeroStreamIsEmpty(t *testing.T) {
	var s par.Stream[int]
	for name, evaluate := range streamTerminals {
		evaluate(s, func(int) { t.Errorf("%s visited an element", name) })
	}
	sum, err := s.FoldErr(t.Context(), func() int { return 7 }, func(_, i int) (int, error) { return i, nil }, addInts)
	if sum != 7 || err != nil || s.Reduce(8, addInts) != 8 || s.Count() != 0 || len(s.Collect()) != 0 {
		t.Error("expected the results for no elements")
	}
}

func TestStreamNamesInvalidArguments(t *testing.T) {
	s := par.FromRange(10).Map(func(i int) int { t.Error("a stage ran"); return i })
	add := func(_, i int) (int, error) { return i, nil }
	for _, c := range []struct {
		expected string
		call     func()
	}{
		{"FromRange: n is -1, expected at least 0", func() { par.FromRange(-1) }},
		{"FromSlice: Near has a slice of length 1", func() { par.FromSlice([]int{1, 2}, par.Near([]int{1})) }},
		{"Stream.SmallestK: k is -1, expected at least 0", func() { s.SmallestK(-1, addInts) }},
		{"Stream.SmallestK: cmp is nil", func() { s.SmallestK(1, nil) }},
		{"Stream.Map: f is nil", func() { s.Map[int](nil) }},
		{"Stream.Filter: keep is nil", func() { s.Filter(nil) }},
		{"Stream.FlatMap: appendTo is nil", func() { s.FlatMap[int](nil) }},
		{"Stream.ForEach: f is nil", func() { s.ForEach(nil) }},
		{"Stream.Reduce: merge is nil", func() { s.Reduce(0, nil) }},
		{"Stream.SumBy: value is nil", func() { s.SumBy[int](nil) }},
		{"Stream.DistinctBy: key is nil", func() { s.DistinctBy[int](nil) }},
		{"Stream.ReduceBy: pair is nil", func() { s.ReduceBy[int](nil, addInts) }},
		{"Stream.ReduceBy: merge is nil", func() { s.ReduceBy(func(i int) (int, int) { return i, i }, nil) }},
		{"Stream.FoldErr: init is nil", func() { _, _ = s.FoldErr(t.Context(), nil, add, addInts) }},
		{"Stream.FoldErr: add is nil", func() { _, _ = s.FoldErr(t.Context(), getZero, nil, addInts) }},
		{"Stream.FoldErr: merge is nil", func() { _, _ = s.FoldErr(t.Context(), getZero, add, nil) }},
	} {
		if actual := fmt.Sprint(recoverPanic(c.call)); !strings.Contains(actual, "par."+c.expected) {
			t.Errorf("panic is %q, expected one with %q", actual, c.expected)
		}
	}
}

func TestFlatMapDoesNotOverwriteWhatItIsReturned(t *testing.T) {
	owned := []int{1, 2, 3}
	actual := par.FromRange(2).FlatMap(func(out []int, i int) []int {
		if i == 0 {
			return owned
		}
		return append(out, 4)
	}).Collect()
	if !slices.Equal(actual, []int{1, 2, 3, 4}) || owned[0] != 1 {
		t.Errorf("Collect = %v and owned = %v, expected [1 2 3 4] and [1 2 3]", actual, owned)
	}
}

func TestStreamRetainsNoElement(t *testing.T) {
	element := new([64]int)
	reference := weak.Make(element)
	s := par.FromSlice(slices.Repeat([]*[64]int{element}, 40_000)).Filter(func(*[64]int) bool { return true })
	s.Collect()
	var counter atomic.Int64
	s.DistinctBy(func(*[64]int) int64 { return counter.Add(1) })
	runtime.GC()
	if reference.Value() != nil {
		t.Error("an element is still reachable")
	}
}
