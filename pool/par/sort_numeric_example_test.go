package par_test

import (
	"fmt"
	"math"

	"github.com/forkjoin/forkjoin/pool/par"
)

func ExampleSort() {
	readings := []float64{2.5, math.NaN(), -1, 0}
	par.Sort(readings)
	names := []string{"pear", "apple", "fig"}
	par.Sort(names)
	fmt.Println(readings, names)
	// Output: [NaN -1 0 2.5] [apple fig pear]
}
