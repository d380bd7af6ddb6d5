package par

import (
	"fmt"
	"slices"
	"testing"
)

// benchmarkSortShapes times a sort beside its serial form. Each iteration copies
// its input first. Short inputs rotate through many variants where the shape is
// random, or the branch predictor would memorize them.
func benchmarkSortShapes[E any](b *testing.B, element func(sortRecord) E, parallel, serial func([]E)) {
	for _, shape := range commonRecordShapes {
		for n := 10; n <= 1e7; n *= 10 {
			b.Run(fmt.Sprintf("shape=%s/n=%d", shape.name, n), func(b *testing.B) {
				total := n
				if shape.name == "random" || shape.name == "few" {
					total = max(n, 1e5)
				}
				inputs, xs := make([]E, total), make([]E, n)
				for i, r := range shape.makeRecords(total) {
					inputs[i] = element(r)
				}
				measure := func(sort func([]E)) func(*testing.B) {
					return func(b *testing.B) {
						at := 0
						for b.Loop() {
							if at += copy(xs, inputs[at:]); at == total {
								at = 0
							}
							sort(xs)
						}
					}
				}
				b.Run("impl=slices", measure(serial))
				b.Run("impl=par", measure(parallel))
			})
		}
	}
}

func copyRecord(r sortRecord) sortRecord { return r }

func BenchmarkSortFunc(b *testing.B) {
	benchmarkSortShapes(b, copyRecord,
		func(xs []sortRecord) { SortFunc(xs, compareRecords) },
		func(xs []sortRecord) { slices.SortFunc(xs, compareRecords) })
}

func BenchmarkSortStableFunc(b *testing.B) {
	benchmarkSortShapes(b, copyRecord,
		func(xs []sortRecord) { SortStableFunc(xs, compareRecords) },
		func(xs []sortRecord) { slices.SortStableFunc(xs, compareRecords) })
}

func BenchmarkSortByKey(b *testing.B) {
	benchmarkSortShapes(b, copyRecord,
		func(xs []sortRecord) { SortByKey(xs, getRecordKey) },
		func(xs []sortRecord) { slices.SortStableFunc(xs, compareRecords) })
}

func BenchmarkSortStrings(b *testing.B) {
	benchmarkSortShapes(b, formatRecord, Sort, slices.Sort)
}
