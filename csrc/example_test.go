package csrc_test

import (
	"fmt"
	"log"
	"math"
	"slices"

	"github.com/forkjoin/forkjoin/csrc"
)

func ExampleSum() {
	fmt.Println(csrc.Sum([]float64{0.5, 1.5, 4}))
	// Output: 6
}

func ExampleDot() {
	prices, quantities := []int{5, 20, 3}, []int{2, 1, 10}
	fmt.Println(csrc.Dot(prices, quantities))
	// Output: 60
}

func ExampleMin() {
	fmt.Println(csrc.Min([]int32{4, -2, 7}))
	// Output: -2
}

func ExampleMax() {
	fmt.Println(csrc.Max([]float64{4, 7}), csrc.Max([]float64{4, math.NaN(), 7}))
	// Output: 7 NaN
}

func ExampleSort() {
	xs := []float64{2.5, math.Inf(-1), math.NaN(), 1}
	csrc.Sort(xs)
	fmt.Println(xs)
	// Output: [NaN -Inf 1 2.5]
}

func ExamplePartitionLess() {
	xs := []int{9, 5, 1, 5, 3}
	n := csrc.PartitionLess(xs, 5)
	fmt.Println(n, slices.Max(xs[:n]), slices.Min(xs[n:]))
	// Output: 2 3 5
}

func ExamplePartitionAtMost() {
	xs := []int{9, 5, 1, 5, 3}
	n := csrc.PartitionAtMost(xs, 5)
	fmt.Println(n, xs[n:])
	// Output: 4 [9]
}

func ExampleKernels() {
	fmt.Println("always available:", csrc.Kernels()[0])
	// Output: always available: go
}

func ExampleActive() {
	fmt.Println(slices.Contains(csrc.Kernels(), csrc.Active()))
	// Output: true
}

// The loop ends on the best kernel, which is the default.
func ExampleUse() {
	xs := slices.Repeat([]float32{0.1}, 1000)
	sums := map[float32]bool{}
	for _, k := range csrc.Kernels() {
		if err := csrc.Use(k); err != nil {
			log.Fatal(err)
		}
		sums[csrc.Sum(xs)] = true
	}
	fmt.Println("different results:", len(sums))
	// Output: different results: 1
}
