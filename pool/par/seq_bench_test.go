package par_test

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"sync"
	"testing"

	"github.com/forkjoin/forkjoin/pool/par"
)

// A seqForm calls f on each element of in, and passes the results to use unless it is unordered.
type seqForm struct {
	name string
	run  func(in iter.Seq[int], f func(int) uint64, use func(uint64))
}

var seqForms = []seqForm{
	{"serial", func(in iter.Seq[int], f func(int) uint64, use func(uint64)) {
		for x := range in {
			use(f(x))
		}
	}},
	{"channel", func(in iter.Seq[int], f func(int) uint64, _ func(uint64)) {
		elements := make(chan int, 4*runtime.GOMAXPROCS(0))
		var group sync.WaitGroup
		for range runtime.GOMAXPROCS(0) {
			group.Go(func() {
				for x := range elements {
					f(x)
				}
			})
		}
		for x := range in {
			elements <- x
		}
		close(elements)
		group.Wait()
	}},
	{"ForSeq", func(in iter.Seq[int], f func(int) uint64, _ func(uint64)) {
		par.ForSeq(in, func(x int) { f(x) })
	}},
	{"FoldSeq", func(in iter.Seq[int], f func(int) uint64, use func(uint64)) {
		total, _ := par.FoldSeq(context.Background(), par.ToSeq2(in), func() uint64 { return 0 },
			func(total uint64, x int) (uint64, error) { return total + f(x), nil }, func(a, b uint64) uint64 { return a + b })
		use(total)
	}},
	{"MapSeq", func(in iter.Seq[int], f func(int) uint64, use func(uint64)) {
		for value, err := range par.MapSeq(context.Background(), par.ToSeq2(in), func(_ context.Context, x int) (uint64, error) { return f(x), nil }) {
			if err != nil {
				panic(err)
			}
			use(value)
		}
	}},
}

func BenchmarkSequences(b *testing.B) {
	for _, shape := range []struct{ elementCount, roundCount int }{
		{20, 1}, {1_000_000, 1}, {200_000, 30}, {20_000, 300}, {2000, 3000}, {200, 30_000}, {50, 300_000},
	} {
		f := func(x int) uint64 {
			value := uint64(x)
			for range shape.roundCount {
				value = mixBits(value)
			}
			return value
		}
		for _, form := range seqForms {
			b.Run(fmt.Sprintf("elements=%d/rounds=%d/%s", shape.elementCount, shape.roundCount, form.name), func(b *testing.B) {
				var total uint64
				for b.Loop() {
					form.run(generateIndices(shape.elementCount), f, func(value uint64) { total += value })
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*shape.elementCount), "ns/element")
			})
		}
	}
}
