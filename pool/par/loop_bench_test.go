package par_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/forkjoin/forkjoin/pool/par"
)

// mixBits is SplitMix64's step: about a nanosecond of work.
func mixBits(z uint64) uint64 {
	z += 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// mixBitsRepeatedly is about a hundred nanoseconds of work.
func mixBitsRepeatedly(z uint64) uint64 {
	for range 32 {
		z = mixBits(z)
	}
	return z
}

func makeRandomValues(n int) []uint64 {
	xs := make([]uint64, n)
	for i := range xs {
		xs[i] = mixBits(uint64(i))
	}
	return xs
}

// A loopForm makes, from a slice and the work on one element, the call to time.
type loopForm func(xs []uint64, f func(uint64) uint64) func()

var loopSink any

// benchmarkLoop times both forms with light and heavy work, from 10 to 10^7 elements.
func benchmarkLoop(b *testing.B, serial, parallel loopForm) {
	for i, f := range []func(uint64) uint64{mixBits, mixBitsRepeatedly} {
		for n := 10; n <= 1e7; n *= 10 {
			for j, form := range []loopForm{serial, parallel} {
				b.Run(fmt.Sprintf("%s/n=%d/%s", [...]string{"light", "heavy"}[i], n, [...]string{"serial", "par"}[j]), func(b *testing.B) {
					call := form(makeRandomValues(n), f)
					for b.Loop() {
						call()
					}
				})
			}
		}
	}
}

func serialUpdate(xs []uint64, f func(uint64) uint64) func() {
	return func() { updateValues(xs, f) }
}

func updateValues(xs []uint64, f func(uint64) uint64) {
	for i, x := range xs {
		xs[i] = f(x)
	}
}

func BenchmarkFor(b *testing.B) {
	benchmarkLoop(b, serialUpdate, func(xs []uint64, f func(uint64) uint64) func() {
		body := func(i int) { xs[i] = f(xs[i]) }
		return func() { par.For(len(xs), body) }
	})
}

func BenchmarkRange(b *testing.B) {
	benchmarkLoop(b, serialUpdate, func(xs []uint64, f func(uint64) uint64) func() {
		body := func(lo, hi int) { updateValues(xs[lo:hi], f) }
		return func() { par.Range(len(xs), body) }
	})
}

func BenchmarkChunks(b *testing.B) {
	benchmarkLoop(b, serialUpdate, func(xs []uint64, f func(uint64) uint64) func() {
		body := func(_ int, chunk []uint64) { updateValues(chunk, f) }
		return func() { par.Chunks(xs, body) }
	})
}

func BenchmarkForErr(b *testing.B) {
	benchmarkLoop(b, serialUpdate, func(xs []uint64, f func(uint64) uint64) func() {
		body := func(_ context.Context, i int) error { xs[i] = f(xs[i]); return nil }
		return func() { loopSink = par.ForErr(context.Background(), len(xs), body) }
	})
}

func serialMapping(xs []uint64, f func(uint64) uint64) func() {
	return func() {
		out := make([]uint64, len(xs))
		for i, x := range xs {
			out[i] = f(x)
		}
		loopSink = &out[0]
	}
}

func BenchmarkMap(b *testing.B) {
	benchmarkLoop(b, serialMapping, func(xs []uint64, f func(uint64) uint64) func() {
		return func() { loopSink = &par.Map(xs, f)[0] }
	})
}

func BenchmarkMapErr(b *testing.B) {
	benchmarkLoop(b, serialMapping, func(xs []uint64, f func(uint64) uint64) func() {
		g := func(_ context.Context, x uint64) (uint64, error) { return f(x), nil }
		return func() { _, loopSink = par.MapErr(context.Background(), xs, g) }
	})
}

func BenchmarkFilter(b *testing.B) {
	form := func(filter func([]uint64, func(uint64) bool, ...par.Option) []uint64) loopForm {
		return func(xs []uint64, f func(uint64) uint64) func() {
			keep := func(x uint64) bool { return f(x)&1 == 0 }
			return func() { filter(xs, keep) }
		}
	}
	benchmarkLoop(b, form(serialFilter[uint64]), form(par.Filter[[]uint64]))
}

func BenchmarkReduce(b *testing.B) {
	makeLeaf := func(xs []uint64, f func(uint64) uint64) func(lo, hi int) uint64 {
		return func(lo, hi int) (sum uint64) {
			for _, x := range xs[lo:hi] {
				sum += f(x)
			}
			return sum
		}
	}
	benchmarkLoop(b, func(xs []uint64, f func(uint64) uint64) func() {
		leaf := makeLeaf(xs, f)
		return func() { leaf(0, len(xs)) }
	}, func(xs []uint64, f func(uint64) uint64) func() {
		leaf := makeLeaf(xs, f)
		return func() { par.Reduce(len(xs), leaf, func(a, b uint64) uint64 { return a + b }) }
	})
}

func BenchmarkScan(b *testing.B) {
	form := func(scan func([]uint64, func(a, b uint64) uint64, ...par.Option)) loopForm {
		return func(xs []uint64, f func(uint64) uint64) func() {
			add := func(a, b uint64) uint64 {
				if f(b) == 0 { // as good as never
					return 0
				}
				return a + b
			}
			return func() { scan(xs, add) }
		}
	}
	benchmarkLoop(b, form(serialScan[uint64]), form(par.Scan[uint64]))
}

func BenchmarkIndexFunc(b *testing.B) {
	form := func(index func([]uint64, func(uint64) bool) int) loopForm {
		return func(xs []uint64, f func(uint64) uint64) func() {
			expected := f(xs[len(xs)/2])
			match := func(x uint64) bool { return f(x) == expected }
			return func() { index(xs, match) }
		}
	}
	benchmarkLoop(b, form(slices.IndexFunc[[]uint64]), form(func(xs []uint64, f func(uint64) bool) int { return par.IndexFunc(xs, f) }))
}

// benchmarkByKey times a function of a slice and a key, with few keys and with no two alike.
func benchmarkByKey[M any](b *testing.B, serial, parallel func([]uint64, func(uint64) uint64, ...par.Option) M) {
	for i, mask := range []uint64{255, 1<<64 - 1} {
		form := func(by func([]uint64, func(uint64) uint64, ...par.Option) M) loopForm {
			return func(xs []uint64, f func(uint64) uint64) func() {
				key := func(x uint64) uint64 { return f(x) & mask }
				return func() { by(xs, key) }
			}
		}
		b.Run([...]string{"few", "distinct"}[i], func(b *testing.B) { benchmarkLoop(b, form(serial), form(parallel)) })
	}
}

func BenchmarkGroupBy(b *testing.B) { benchmarkByKey(b, serialGroupBy, par.GroupBy) }
func BenchmarkCountBy(b *testing.B) { benchmarkByKey(b, serialCountBy, par.CountBy) }

func BenchmarkForSeq(b *testing.B) {
	form := func(each func(xs []uint64, body func(uint64))) loopForm {
		return func(xs []uint64, f func(uint64) uint64) func() {
			body := func(x uint64) {
				if f(x) == 0 {
					b.Error("SplitMix64 gave 0")
				}
			}
			return func() { each(xs, body) }
		}
	}
	benchmarkLoop(b, form(func(xs []uint64, body func(uint64)) {
		for x := range slices.Values(xs) {
			body(x)
		}
	}), form(func(xs []uint64, body func(uint64)) { par.ForSeq(slices.Values(xs), body) }))
}
