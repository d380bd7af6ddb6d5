package par_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// A histogram's fields are unsynchronized, so the race detector sees two calls share one.
type histogram struct{ bins [16]uint64 }

func (h *histogram) addValues(xs []uint64) *histogram {
	for _, x := range xs {
		h.bins[x%16] += simulateWork(x)
	}
	return h
}

func mergeHistograms(a, b *histogram) *histogram {
	for i, count := range b.bins {
		a.bins[i] += count
	}
	return a
}

func getZero() int         { return 0 }
func addInts(a, b int) int { return a + b }

func TestFoldEqualsSerial(t *testing.T) {
	checkProperty(t, func(c loopCase) bool {
		var initCount, mergeCount atomic.Int64
		var hasBadChunk atomic.Bool
		init := func() *histogram { initCount.Add(1); return new(histogram) }
		merge := func(a, b *histogram) *histogram { mergeCount.Add(1); return mergeHistograms(a, b) }
		body := func(h *histogram, lo, hi int) *histogram {
			if lo >= hi || lo%c.grain != 0 || pool.Current() == nil {
				hasBadChunk.Store(true)
			}
			return h.addValues(c.xs[lo:hi])
		}
		expected := new(histogram).addValues(c.xs)
		result := par.Fold(len(c.xs), init, body, merge, c.opts...)
		fallibleResult, err := par.FoldErr(t.Context(), len(c.xs), init,
			func(h *histogram, lo, hi int) (*histogram, error) { return body(h, lo, hi), nil }, merge, c.opts...)
		return err == nil && *result == *expected && *fallibleResult == *expected &&
			!hasBadChunk.Load() && mergeCount.Load() == initCount.Load()-2
	})
}

func TestFoldMakesAboutOneAccumulatorPerWorker(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		xs := makeRandomValues(20_000)
		var initCount atomic.Int64
		par.Fold(len(xs), func() *histogram { initCount.Add(1); return new(histogram) },
			func(h *histogram, lo, hi int) *histogram { return h.addValues(xs[lo:hi]) }, mergeHistograms)
		if maxCount := 2 * getCurrentParallelism(); initCount.Load() > maxCount {
			t.Errorf("init was called %d times, expected at most %d", initCount.Load(), maxCount)
		}
	})
}

func TestFoldErrReturnsTheFirstFailure(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		result, err := par.FoldErr(t.Context(), math.MaxInt, getZero, func(count, lo, hi int) (int, error) {
			if lo <= 1000 && 1000 < hi {
				return 1, errBody
			}
			return count + 1, nil
		}, addInts)
		if result != 0 || !errors.Is(err, errBody) {
			t.Errorf("FoldErr = %d, %v; expected 0 and the body's error", result, err)
		}

		ctx, cancel := context.WithCancel(t.Context())
		result, err = par.FoldErr(ctx, math.MaxInt, getZero, func(int, int, int) (int, error) { cancel(); return 1, nil }, addInts)
		if result != 0 || !errors.Is(err, context.Canceled) {
			t.Errorf("FoldErr = %d, %v; expected 0 and Canceled", result, err)
		}
	})
}

func TestFoldReportsPanicsOfInitAndMerge(t *testing.T) {
	runInPool(t, pool.Config{Parallelism: 2}, func() {
		panicInInit := func() int { panic(errBody) }
		for name, c := range map[string]struct {
			n    int
			init func() int
		}{"init of no indices": {0, panicInInit}, "init": {2, panicInInit}, "merge": {2, getZero}} {
			merge := func(int, int) int { panic(errBody) }
			awaitBarrier := newSpinBarrier(t, 2)
			panicErr, _ := recoverPanic(func() { par.Fold(c.n, c.init, func(int, int, int) int { awaitBarrier(); return 1 }, merge) }).(error)
			awaitBarrier = newSpinBarrier(t, 2)
			_, err := par.FoldErr(t.Context(), c.n, c.init, func(int, int, int) (int, error) { awaitBarrier(); return 1, nil }, merge)
			for _, err := range []error{panicErr, err} {
				if failure, ok := errors.AsType[*pool.PanicError](err); !ok || failure.Value != errBody { //nolint:errorlint // not wrapped twice
					t.Errorf("%s: failure is %v, expected a PanicError of the callback's value", name, err)
				}
			}
		}
	})
}

func TestAppendRangeEqualsSerial(t *testing.T) {
	checkProperty(t, func(c loopCase) bool {
		maxRepeats := []uint64{0, 1, 3, 40}[c.rand.IntN(4)]
		var hasBadChunk atomic.Bool
		body := func(out []uint64, lo, hi int) []uint64 {
			if len(out) != 0 || lo%c.grain != 0 {
				hasBadChunk.Store(true)
			}
			for _, x := range c.xs[lo:hi] {
				for repeat := range simulateWork(x) % (maxRepeats + 1) {
					out = append(out, x+repeat)
				}
			}
			return out
		}
		prefix := []uint64{7, 8, 9}[:c.rand.IntN(4)]
		expected := slices.Concat(prefix, body(nil, 0, len(c.xs)))
		capacity := []int{len(prefix), len(prefix) + c.rand.IntN(len(expected)+1), len(expected)}[c.rand.IntN(3)]
		dst := append(make([]uint64, 0, capacity), prefix...)
		result := par.AppendRange(dst, len(c.xs), body, c.opts...)
		isInPlace := len(expected) == 0 || capacity < len(expected) || &result[0] == &dst[:1][0]
		return slices.Equal(result, expected) && isInPlace && !hasBadChunk.Load()
	})
}

func TestAppendRangeDoesNotOverwriteWhatBodyReturns(t *testing.T) {
	names := make([]string, 5000)
	for i := range names {
		names[i] = fmt.Sprint(i)
	}
	expected := slices.Clone(names)
	for range 3 {
		result := par.AppendRange(nil, len(names), func(_ []string, lo, hi int) []string { return names[lo:hi] })
		if !slices.Equal(result, expected) || !slices.Equal(names, expected) {
			t.Fatal("the result or the slice that body returned differs from the input")
		}
	}
}

func TestAppendRangeOfEmptyElements(t *testing.T) {
	result := par.AppendRange(nil, 100_000, func(out []struct{}, lo, hi int) []struct{} {
		return append(out, make([]struct{}, hi-lo)...)
	})
	if len(result) != 100_000 {
		t.Errorf("length is %d, expected 100000", len(result))
	}
}
