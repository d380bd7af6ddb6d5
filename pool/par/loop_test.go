package par_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// The serial forms take options so that they have the types of the parallel ones.

func serialFilter[E any](xs []E, keep func(E) bool, _ ...par.Option) (out []E) {
	for _, x := range xs {
		if keep(x) {
			out = append(out, x)
		}
	}
	return out
}

func serialScan[T any](xs []T, combine func(a, b T) T, _ ...par.Option) {
	for i := 1; i < len(xs); i++ {
		xs[i] = combine(xs[i-1], xs[i])
	}
}

func serialGroupBy(xs []uint64, key func(uint64) uint64, _ ...par.Option) map[uint64][]uint64 {
	groups := map[uint64][]uint64{}
	for _, x := range xs {
		k := key(x)
		groups[k] = append(groups[k], x)
	}
	return groups
}

func serialCountBy(xs []uint64, key func(uint64) uint64, _ ...par.Option) map[uint64]int {
	counts := map[uint64]int{}
	for _, x := range xs {
		counts[key(x)]++
	}
	return counts
}

// runInPool runs fn as a task of a new pool.
func runInPool(t *testing.T, c pool.Config, fn func()) {
	t.Helper()
	p, err := pool.New(c)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	if err := p.Run(context.Background(), func(*pool.Worker) error { fn(); return nil }); err != nil {
		t.Fatal(err)
	}
}

// runOnPools runs test outside any pool, and in tasks of pools of 1, 2 and 8 workers.
func runOnPools(t *testing.T, test func(t *testing.T)) {
	t.Run("common", test)
	for _, workers := range []int{1, 2, 8} {
		t.Run(fmt.Sprint(workers), func(t *testing.T) {
			runInPool(t, pool.Config{Parallelism: workers}, func() { test(t) })
		})
	}
}

// A loopCase is one input of a property test.
type loopCase struct {
	xs    []uint64
	grain int
	opts  []par.Option
	rand  *rand.Rand
}

// checkProperty checks a property at every length near a cutoff, with and without a
// grain. The lengths are shuffled, so that the loop's history is often wrong.
func checkProperty(t *testing.T, property func(c loopCase) bool) {
	var lengths []int
	for n := range 70 {
		lengths = append(lengths, n)
	}
	for _, edge := range []int{128, 512, 1024, 4096, 8192, 130 * 130, 32 << 10} {
		if edge <= 4096 || !testing.Short() {
			lengths = append(lengths, edge-1, edge, edge+1)
		}
	}
	inputs := makeRandomValues(slices.Max(lengths))
	seed := rand.Uint64()
	r := rand.New(rand.NewPCG(seed, 0))
	runOnPools(t, func(t *testing.T) {
		r.Shuffle(len(lengths), reflect.Swapper(lengths))
		for _, n := range lengths {
			c := loopCase{xs: slices.Clone(inputs[:n]), grain: 1, rand: r}
			if r.IntN(2) == 0 {
				c.grain = []int{1, 2, 7, 64, 1000, math.MaxInt}[r.IntN(6)]
				c.opts = []par.Option{{}, par.Grain(c.grain), par.Near(inputs)}
			}
			if !property(c) {
				t.Errorf("wrong for n = %d, grain %d (seed %d)", n, c.grain, seed)
			}
		}
	})
}

// simulateWork takes a few microseconds for one x in 64, so that helpers have time to come.
func simulateWork(x uint64) uint64 {
	if x%64 == 0 {
		for range 20 {
			x = mixBitsRepeatedly(x)
		}
	}
	return mixBits(x)
}

// consumeTime is simulateWork for its time alone.
func consumeTime(x int) { runtime.KeepAlive(simulateWork(uint64(x))) }

func computeExpectedValues(xs []uint64) []uint64 {
	xs = slices.Clone(xs)
	updateValues(xs, simulateWork)
	return xs
}

func TestForVisitsEachIndexOnce(t *testing.T) {
	checkProperty(t, func(c loopCase) bool {
		expected, workers := computeExpectedValues(c.xs), make([]*pool.Worker, len(c.xs))
		par.For(len(c.xs), func(i int) { c.xs[i], workers[i] = simulateWork(c.xs[i]), pool.Current() }, c.opts...)
		for i, w := range workers {
			if w == nil || w != workers[i-i%c.grain] {
				return false
			}
		}
		return slices.Equal(c.xs, expected)
	})
}

func TestRangeAndChunksCoverEachIndexOnce(t *testing.T) {
	checkProperty(t, func(c loopCase) bool {
		expected := computeExpectedValues(computeExpectedValues(c.xs))
		var hasBadChunk atomic.Bool
		visit := func(lo int, chunk []uint64) {
			if len(chunk) == 0 || len(chunk) != cap(chunk) || lo%c.grain != 0 || &chunk[0] != &c.xs[lo] || pool.Current() == nil {
				hasBadChunk.Store(true)
			}
			updateValues(chunk, simulateWork)
		}
		par.Range(len(c.xs), func(lo, hi int) { visit(lo, c.xs[lo:hi:hi]) }, c.opts...)
		par.Chunks(c.xs, visit, c.opts...)
		return !hasBadChunk.Load() && slices.Equal(c.xs, expected)
	})
}

func TestRangeOfTheLargestLength(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		for _, grain := range []int{1, 1000, math.MaxInt/2 + 2, math.MaxInt} {
			var covered atomic.Int64
			par.Range(math.MaxInt, func(lo, hi int) { covered.Add(int64(hi - lo)) }, par.Grain(grain))
			reduced := par.Reduce(math.MaxInt, func(lo, hi int) int { return hi - lo }, func(a, b int) int { return a + b }, par.Grain(grain))
			if covered.Load() != math.MaxInt || reduced != math.MaxInt {
				t.Errorf("grain %d: Range covered %d and Reduce %d, expected MaxInt", grain, covered.Load(), reduced)
			}
		}
	})
}

func TestFoldAndAppendRangeOfTheLargestLength(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		for _, grain := range []int{1, math.MaxInt/2 + 2, math.MaxInt} {
			sum := par.Fold(math.MaxInt, getZero, func(sum, lo, hi int) int { return sum + (hi - lo) }, addInts, par.Grain(grain))
			lengths := par.AppendRange(nil, math.MaxInt, func(out []int, lo, hi int) []int { return append(out, hi-lo) }, par.Grain(grain))
			if sum != math.MaxInt || par.Sum(lengths) != math.MaxInt {
				t.Errorf("grain %d: Fold covered %d and AppendRange %d, expected MaxInt", grain, sum, par.Sum(lengths))
			}
		}
	})
}

func TestForErrRunsTheLargestIndexOnce(t *testing.T) {
	var lastCount atomic.Int64
	awaitBarrier := newBlockingBarrier(2)
	err := par.ForErr(t.Context(), math.MaxInt, func(_ context.Context, i int) error {
		if i == math.MaxInt-1 {
			lastCount.Add(1)
		} else if i != 0 {
			return nil
		}
		awaitBarrier()
		if i == 0 {
			return errBody
		}
		return nil
	}, par.Grain(math.MaxInt-3))
	if !errors.Is(err, errBody) || lastCount.Load() != 1 {
		t.Errorf("ForErr = %v after %d calls for the last index, expected the body's error after 1", err, lastCount.Load())
	}
}

func TestMapsEqualSerial(t *testing.T) {
	checkProperty(t, func(c loopCase) bool {
		expected := computeExpectedValues(c.xs)
		got, err := par.MapErr(t.Context(), c.xs, func(_ context.Context, x uint64) (uint64, error) { return simulateWork(x), nil }, c.opts...)
		return err == nil && slices.Equal(got, expected) && slices.Equal(par.Map(c.xs, simulateWork, c.opts...), expected)
	})
}

func TestFilterEqualsSerial(t *testing.T) {
	checkProperty(t, func(c loopCase) bool {
		var calls atomic.Int64
		share := []uint64{0, 1, 50, 100}[c.rand.IntN(4)]
		keep := func(x uint64) bool { calls.Add(1); return simulateWork(x)%100 < share }
		got := par.Filter(c.xs, keep, c.opts...)
		return int(calls.Load()) == len(c.xs) && slices.Equal(got, serialFilter(c.xs, keep))
	})
}

func TestFilterOfEmptyElements(t *testing.T) {
	if got := par.Filter(make([]struct{}, 40_000), func(struct{}) bool { return true }); len(got) != 40_000 {
		t.Errorf("kept %d of 40000", len(got))
	}
}

// An affine map of integers: composing them is associative and not commutative.
type affine struct{ times, plus uint64 }

func compose(a, b affine) affine {
	consumeTime(int(b.plus))
	return affine{a.times * b.times, a.plus*b.times + b.plus}
}

func TestScanEqualsSerial(t *testing.T) {
	checkProperty(t, func(c loopCase) bool {
		got := par.Map(c.xs, func(x uint64) affine { return affine{x | 1, x} })
		expected := slices.Clone(got)
		par.Scan(got, compose, c.opts...)
		serialScan(expected, compose)
		return slices.Equal(got, expected)
	})
}

func TestReduceMergesNeighborsInOrder(t *testing.T) {
	type span struct{ lo, hi int }
	checkProperty(t, func(c loopCase) bool {
		var hasBadChunk atomic.Bool
		got := par.Reduce(len(c.xs), func(lo, hi int) span {
			if updateValues(c.xs[lo:hi], simulateWork); lo%c.grain != 0 || lo == hi && len(c.xs) > 0 || pool.Current() == nil {
				hasBadChunk.Store(true)
			}
			return span{lo, hi}
		}, func(a, b span) span {
			if a.hi != b.lo {
				hasBadChunk.Store(true)
			}
			return span{a.lo, b.hi}
		}, c.opts...)
		return !hasBadChunk.Load() && got == span{0, len(c.xs)}
	})
}

func TestReduceAndFloatScanGroupAlikeEverywhere(t *testing.T) {
	trees, scans := map[int]string{}, map[int][]float64{}
	runOnPools(t, func(t *testing.T) {
		for _, n := range []int{1, 5, 63, 64, 65, 1000, 4097, 70_000, 5, 1000} {
			tree := par.Reduce(n, func(lo, hi int) string { return fmt.Sprint(lo, "-", hi) },
				func(a, b string) string { return "(" + a + " " + b + ")" })
			scan := par.Map(makeRandomValues(n), func(x uint64) float64 { return float64(x) / 3 })
			par.Scan(scan, func(a, b float64) float64 { return a + b })
			if trees[n] == "" {
				trees[n], scans[n] = tree, scan
			}
			if tree != trees[n] || !slices.Equal(scan, scans[n]) {
				t.Errorf("n = %d: the tree or the scan differs from an earlier one", n)
			}
		}
	})
	if expected := "(((0-1 1-2) (2-3 3-4)) 4-5)"; trees[5] != expected {
		t.Errorf("tree of 5 = %s, expected %s", trees[5], expected)
	}
}

func TestIndexFuncFindsTheFirst(t *testing.T) {
	checkProperty(t, func(c loopCase) bool {
		rarity := 1 + c.rand.Uint64N(uint64(len(c.xs))+1)
		f := func(x uint64) bool { return simulateWork(x)%rarity == 0 }
		return par.IndexFunc(c.xs, f, c.opts...) == slices.IndexFunc(c.xs, f)
	})
}

func TestIndexFuncStopsEarly(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		var calls atomic.Int64
		unbounded := make([]struct{}, math.MaxInt)
		if i := par.IndexFunc(unbounded, func(struct{}) bool { return calls.Add(1) > 10_000 }); i < 0 || i > 1<<30 {
			t.Errorf("IndexFunc = %d, expected an index near the front", i)
		}
	})
}

func TestByKeyEqualsSerial(t *testing.T) {
	checkProperty(t, func(c loopCase) bool {
		keys := []uint64{1, 10, 1000, math.MaxUint64}[c.rand.IntN(4)]
		key := func(x uint64) uint64 { return simulateWork(x) % keys }
		groups, counts := par.GroupBy(c.xs, key, c.opts...), par.CountBy(c.xs, key, c.opts...)
		return groups != nil && counts != nil &&
			maps.EqualFunc(groups, serialGroupBy(c.xs, key), slices.Equal) && maps.Equal(counts, serialCountBy(c.xs, key))
	})
}

func TestForSeqVisitsEachElementOnce(t *testing.T) {
	checkProperty(t, func(c loopCase) bool {
		expected := computeExpectedValues(c.xs)
		par.ForSeq(generateIndices(len(c.xs)), func(i int) { c.xs[i] = simulateWork(c.xs[i]) })
		return slices.Equal(c.xs, expected)
	})
}

func generateIndices(n int) func(func(int) bool) {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); {
			i++
		}
	}
}
