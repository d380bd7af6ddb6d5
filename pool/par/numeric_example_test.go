package par_test

import (
	"fmt"
	"math"

	"github.com/forkjoin/forkjoin/pool/par"
)

func ExampleSum() {
	xs := make([]int64, 1_000_000)
	for i := range xs {
		xs[i] = int64(i + 1)
	}
	fmt.Println(par.Sum(xs))
	// Output: 500000500000
}

func ExampleDot() {
	v := []float64{3, 4, 12}
	fmt.Println("length:", math.Sqrt(par.Dot(v, v)))
	// Output: length: 13
}

func ExampleMin() {
	type celsius float32
	fmt.Println(par.Min([]celsius{4.5, -2, 11}))
	// Output: -2
}

func ExampleMax() {
	fmt.Println(par.Max([]float64{4, 7}), par.Max([]float64{4, math.NaN(), 7}))
	// Output: 7 NaN
}
