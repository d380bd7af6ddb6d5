package csrc

import (
	"fmt"
	"slices"
	"testing"
)

// runBenchmark times serial, and then vector on every kernel, on random elements.
func runBenchmark[T Wide](b *testing.B, serial, vector func([]T)) {
	defer Use(Active()) //nolint:errcheck // the active kernel is available
	for _, n := range []int{100, 10_000, 1_000_000} {
		// Cycle through many inputs, or the processor would learn one's branches.
		inputs := getShapes[T]()[0].fillSlice(make([]T, max(n, 100_000)))
		time := func(name string, f func([]T)) {
			b.Run(fmt.Sprintf("%T/n=%d/%s", T(0), n, name), func(b *testing.B) {
				for at := 0; b.Loop(); at = (at + n) % len(inputs) {
					f(inputs[at : at+n])
				}
			})
		}
		time("serial", serial)
		for _, k := range Kernels() {
			if err := Use(k); err != nil {
				b.Fatal(err)
			}
			time(k.String(), vector)
		}
	}
}

var sink float64

func BenchmarkSum(b *testing.B) {
	runBenchmark(b, func(xs []float64) {
		sum := 0.0
		for _, x := range xs {
			sum += x
		}
		sink = sum
	}, func(xs []float64) { sink = Sum(xs) })
}

func BenchmarkDot(b *testing.B) {
	runBenchmark(b, func(xs []float64) {
		sum := 0.0
		for _, x := range xs {
			sum += x * x
		}
		sink = sum
	}, func(xs []float64) { sink = Dot(xs, xs) })
}

func BenchmarkMin(b *testing.B) {
	runBenchmark(b, func(xs []int64) { sink = float64(slices.Min(xs)) }, func(xs []int64) { sink = float64(Min(xs)) })
}

// onCopy makes f work on a copy of its input.
func onCopy[T Wide](f func([]T)) func([]T) {
	var scratch []T
	return func(xs []T) {
		scratch = append(scratch[:0], xs...)
		f(scratch)
	}
}

func BenchmarkSort(b *testing.B) {
	runBenchmark(b, onCopy(slices.Sort[[]int64]), onCopy(Sort[int64]))
	runBenchmark(b, onCopy(slices.Sort[[]float32]), onCopy(Sort[float32]))
}
