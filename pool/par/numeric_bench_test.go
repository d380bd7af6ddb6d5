package par

import (
	"fmt"
	"slices"
	"testing"
)

func benchmarkReduction[T Number](b *testing.B, serial, parallel func([]T) T) {
	for n := 10; n <= 1e7; n *= 10 {
		xs := randomNumbers[T](n, 1)
		for i, reduce := range []func([]T) T{serial, parallel} {
			b.Run(fmt.Sprintf("%T/n=%d/%s", T(0), n, [...]string{"serial", "par"}[i]), func(b *testing.B) {
				for b.Loop() {
					reduce(xs)
				}
			})
		}
	}
}

func BenchmarkSum(b *testing.B) {
	benchmarkReduction(b, serialSum[int64], Sum)
	benchmarkReduction(b, serialSum[float64], Sum)
	benchmarkReduction(b, serialSum[uint8], Sum)
}

func benchmarkDot[T Number](b *testing.B) {
	benchmarkReduction(b, func(xs []T) T { return serialDot(xs, xs) }, func(xs []T) T { return Dot(xs, xs) })
}

func BenchmarkDot(b *testing.B) {
	benchmarkDot[int64](b)
	benchmarkDot[float64](b)
}

func BenchmarkMin(b *testing.B) {
	benchmarkReduction(b, slices.Min[[]int64], Min)
	benchmarkReduction(b, slices.Min[[]float64], Min)
}

func BenchmarkMax(b *testing.B) {
	benchmarkReduction(b, slices.Max[[]int32], Max)
	benchmarkReduction(b, slices.Max[[]float32], Max)
}

// The times include copying the input. Short sorts cycle through many inputs,
// or the processor would learn the branches of one.
func benchmarkSortNumbers[T Number](b *testing.B) {
	for _, s := range numberShapes {
		for n := 10; n <= 1e7; n *= 10 {
			for i, sort := range []func([]T){slices.Sort[[]T], Sort[[]T]} {
				b.Run(fmt.Sprintf("%T/%s/n=%d/%s", T(0), s.name, n, [...]string{"serial", "par"}[i]), func(b *testing.B) {
					inputs, xs := make([][]T, max(1, 100_000/n)), make([]T, n)
					for seed := range inputs {
						inputs[seed] = numbersOf[T](s, n, uint64(seed))
					}
					for turn := 0; b.Loop(); turn++ {
						copy(xs, inputs[turn%len(inputs)])
						sort(xs)
					}
				})
			}
		}
	}
}

func BenchmarkSort(b *testing.B) {
	benchmarkSortNumbers[int64](b)
	benchmarkSortNumbers[float32](b)
	benchmarkSortNumbers[int16](b)
	benchmarkSortNumbers[uint8](b)
}
