package par_test

import (
	"maps"
	"math"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// The inputs are long enough for spills, for bypassing the table, and for compaction.
func TestReduceByOfManyKeysEqualsSerial(t *testing.T) {
	xs := makeRandomValues(400_000)
	skewed := func(x uint64) uint64 { return x >> (x % 64) }
	runInPool(t, pool.Config{Parallelism: 3}, func() {
		if !reducesByKeyAsSerial(par.FromSlice(xs[:150_000]), xs[:150_000], getIdentity) {
			t.Error("wrong for distinct keys")
		}
		if !reducesByKeyAsSerial(par.FromSlice(xs[:150_000]), xs[:150_000], skewed) {
			t.Error("wrong for skewed keys")
		}
		oneRun := par.FromSlice(xs, par.Concurrency(1))
		if !reducesByKeyAsSerial(oneRun, xs, func(x uint64) string { return strconv.Itoa(int(x % 60_000)) }) {
			t.Error("wrong for string keys that repeat across spills")
		}
		groups := par.GroupBy(xs[:150_000], skewed)
		if !maps.EqualFunc(groups, serialGroupBy(xs[:150_000], skewed), slices.Equal) {
			t.Error("GroupBy is wrong for skewed keys")
		}
	})
}

// Otherwise one worker would be left to merge all its values, after the others have finished.
func TestFrequentKeyAmongDistinctOnesIsMergedEarly(t *testing.T) {
	const n, period = 200_000, 8
	var mergeCount, earlyMergeCount int
	par.FromRange(n, par.Concurrency(1)).ReduceBy(func(i int) (int, int) {
		earlyMergeCount = mergeCount
		return i * min(i%period, 1), 1
	}, func(a, b int) int { mergeCount++; return a + b })
	if earlyMergeCount < n/period/2 {
		t.Errorf("%d of %d merges preceded the last element, expected most", earlyMergeCount, mergeCount)
	}
}

func TestKeysAreEqualAsInAMap(t *testing.T) {
	type pair struct{ x, y any }
	values := []any{math.NaN(), 0.0, math.Copysign(0, -1), 0, int8(0), nil, "", pair{1, math.NaN()}, pair{1, "a"}}
	const keyCount, nanCount = 6, 2 // per repetition, for the NaNs
	for _, repeatCount := range []int{2, 1000, 4000} {
		xs, expected := slices.Repeat(values, repeatCount), keyCount+nanCount*repeatCount
		keys, _ := par.FromSlice(xs).ReduceBy(func(x any) (any, int) { return x, 1 }, addInts)
		groups, counts := par.GroupBy(xs, getIdentity), par.CountBy(xs, getIdentity)
		actual := []int{len(keys), len(par.FromSlice(xs).DistinctBy(getIdentity)), len(groups), len(counts)}
		if !slices.Equal(actual, slices.Repeat([]int{expected}, 4)) || counts[0.0] != 2*repeatCount || len(groups[0.0]) != 2*repeatCount {
			t.Errorf("key counts are %v with %d zeros, expected %d with %d", actual, counts[0.0], expected, 2*repeatCount)
		}
	}
	call := func() { par.FromRange(1).DistinctBy(func(int) any { return []int{} }) }
	if _, ok := recoverPanic(call).(*pool.PanicError); !ok {
		t.Error("expected a PanicError for a key that cannot be hashed")
	}
}

func measureLiveBytes() int64 {
	runtime.GC()
	runtime.GC() // empties sync.Pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestStreamMemoryDoesNotGrowWithItsLength(t *testing.T) {
	if testing.Short() {
		t.Skip("evaluates millions of elements")
	}
	const n, elementsPerIndex = 1 << 12, 1 << 9 // 16 MiB of elements
	for name, c := range map[string]struct {
		maxBytes int64
		evaluate func(par.Stream[int])
	}{
		"SumBy":     {1 << 20, func(s par.Stream[int]) { s.SumBy(func(i int) float64 { return float64(i) }) }},
		"SmallestK": {1 << 20, func(s par.Stream[int]) { s.SmallestK(3, func(a, b int) int { return b/16 - a/16 }) }},
		"ReduceBy":  {12 << 20, func(s par.Stream[int]) { s.ReduceBy(func(i int) (int, int) { return i % 50_000, 1 }, addInts) }},
	} {
		var growth int64
		before := measureLiveBytes()
		c.evaluate(par.FromRange(n, par.Concurrency(1)).FlatMap(func(out []int, i int) []int {
			if i == n-1 {
				growth = measureLiveBytes() - before
			}
			for j := range elementsPerIndex {
				out = append(out, i*elementsPerIndex+j)
			}
			return out
		}))
		if growth > c.maxBytes {
			t.Errorf("%s holds %d bytes at the last index, expected at most %d", name, growth, c.maxBytes)
		}
	}
}
