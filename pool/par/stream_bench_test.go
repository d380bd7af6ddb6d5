package par_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/forkjoin/forkjoin/pool/par"
)

func isEvenValue(x uint64) bool { return x%2 == 0 }

func BenchmarkStreamSumBy(b *testing.B) {
	benchmarkLoop(b, func(xs []uint64, f func(uint64) uint64) func() {
		return func() {
			var sum uint64
			for _, x := range xs {
				if isEvenValue(x) {
					sum += f(x)
				}
			}
			loopSink = sum
		}
	}, func(xs []uint64, f func(uint64) uint64) func() {
		return func() { loopSink = par.FromSlice(xs).Filter(isEvenValue).SumBy(f) }
	})
}

func BenchmarkStreamReduceBy(b *testing.B) {
	benchmarkByKey(b, func(xs []uint64, key func(uint64) uint64, _ ...par.Option) int {
		return len(serialCountBy(xs, key))
	}, func(xs []uint64, key func(uint64) uint64, _ ...par.Option) int {
		keys, _ := par.FromSlice(xs).ReduceBy(func(x uint64) (uint64, int) { return key(x), 1 }, addInts)
		return len(keys)
	})
}

func BenchmarkStreamSmallestK(b *testing.B) {
	const k = 10
	benchmarkLoop(b, func(xs []uint64, f func(uint64) uint64) func() {
		return func() {
			smallest := make([]uint64, 0, k+1)
			for _, x := range xs {
				if y := f(x); len(smallest) < k || y < smallest[k-1] {
					index, _ := slices.BinarySearch(smallest, y)
					smallest = slices.Insert(smallest, index, y)[:min(len(smallest)+1, k)]
				}
			}
			loopSink = &smallest[0]
		}
	}, func(xs []uint64, f func(uint64) uint64) func() {
		return func() { loopSink = &par.FromSlice(xs).Map(f).SmallestK(k, cmp.Compare)[0] }
	})
}

func BenchmarkPrefixSum(b *testing.B) {
	benchmarkLoop(b, func(xs []uint64, _ func(uint64) uint64) func() {
		return func() {
			var sum uint64
			for i, x := range xs {
				sum += x
				xs[i] = sum
			}
		}
	}, func(xs []uint64, _ func(uint64) uint64) func() { return func() { par.PrefixSum(xs) } })
}
