package par_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/pool/par"
)

func ExampleFor() {
	steps := make([]int, 10_000) // of the Collatz sequence, which vary widely
	par.For(len(steps), func(i int) {
		for n := int64(i); n > 1; steps[i]++ {
			if n%2 == 0 {
				n /= 2
			} else {
				n = 3*n + 1
			}
		}
	})
	fmt.Println(steps[27], steps[6171])
	// Output: 111 261
}

func ExampleRange() {
	xs, ys := []float64{1, 2, 3, 4}, []float64{10, 20, 30, 40}
	par.Range(len(xs), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			ys[i] += 2 * xs[i]
		}
	})
	fmt.Println(ys)
	// Output: [12 24 36 48]
}

func ExampleChunks() {
	squares := make([]int, 6)
	par.Chunks(squares, func(offset int, chunk []int) {
		for i := range chunk {
			chunk[i] = (offset + i) * (offset + i)
		}
	})
	fmt.Println(squares)
	// Output: [0 1 4 9 16 25]
}

func ExampleForErr() {
	names := []string{"a.txt", "b.txt", "../c.txt"}
	err := par.ForErr(context.Background(), len(names), func(_ context.Context, i int) error {
		if strings.Contains(names[i], "..") {
			return fmt.Errorf("%s is outside the directory", names[i])
		}
		return nil
	})
	fmt.Println(err)
	// Output: ../c.txt is outside the directory
}

func ExampleMap() {
	fmt.Println(par.Map([]float64{1, 4, 9}, math.Sqrt))
	// Output: [1 2 3]
}

func ExampleMapErr() {
	parse := func(_ context.Context, s string) (int, error) { return strconv.Atoi(s) }
	fmt.Println(par.MapErr(context.Background(), []string{"1", "20"}, parse))
	fmt.Println(par.MapErr(context.Background(), []string{"1", "two"}, parse))
	// Output:
	// [1 20] <nil>
	// [] strconv.Atoi: parsing "two": invalid syntax
}

func ExampleFilter() {
	fmt.Println(par.Filter([]int{5, -2, 7, 0, 1}, func(x int) bool { return x > 0 }))
	// Output: [5 7 1]
}

func ExampleReduce() {
	const n = 1_000_000
	area := par.Reduce(n, func(lo, hi int) (sum float64) {
		for i := lo; i < hi; i++ {
			x := (float64(i) + 0.5) / n
			sum += 4 / (1 + x*x) / n
		}
		return sum
	}, func(a, b float64) float64 { return a + b })
	fmt.Printf("%.9f\n", area)
	// Output: 3.141592654
}

func ExampleScan() {
	ends := []int{3, 1, 4, 1, 5} // lengths, until the scan
	par.Scan(ends, func(a, b int) int { return a + b })
	fmt.Println(ends)
	// Output: [3 4 8 9 14]
}

func ExampleIndexFunc() {
	fmt.Println(par.IndexFunc([]float64{1, 2, math.NaN(), 4, math.NaN()}, math.IsNaN))
	// Output: 2
}

func ExampleGroupBy() {
	fmt.Println(par.GroupBy(strings.Fields("one two three four five six"), func(s string) int { return len(s) }))
	// Output: map[3:[one two six] 4:[four five] 5:[three]]
}

func ExampleCountBy() {
	fmt.Println(par.CountBy(strings.Fields("To be or not to be"), strings.ToLower))
	// Output: map[be:2 not:1 or:1 to:2]
}

func ExampleForSeq() {
	var words atomic.Int64
	par.ForSeq(strings.Lines("many hands\nmake light work\n"), func(line string) {
		words.Add(int64(len(strings.Fields(line))))
	})
	fmt.Println(words.Load())
	// Output: 5
}

func ExampleGrain() {
	multiples := make([]uint64, 4) // a bit set: one worker writes each word
	par.For(64*len(multiples), func(i int) {
		if i%50 == 0 {
			multiples[i/64] |= 1 << (i % 64)
		}
	}, par.Grain(64))
	fmt.Printf("%x\n", multiples)
	// Output: [4000000000001 1000000000 400000 400000000000100]
}

func ExampleNear() {
	xs, err := numa.Make[float64](1<<16, numa.Blocked())
	if err != nil {
		log.Fatal(err)
	}
	par.Range(len(xs), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			xs[i] = math.Sqrt(float64(i))
		}
	}, par.Near(xs))
	fmt.Println(xs[144])
	// Output: 12
}

func ExampleProgress() {
	par.For(1000, func(int) {}, par.Progress(func(done, total int) {
		if done == total {
			fmt.Println("finished", total)
		}
	}))
	// Output: finished 1000
}
