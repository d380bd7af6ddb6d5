//go:build !race && !asan

package csrc

import "testing"

// Instrumented builds move the slices to the heap.
func TestSlicesStayOnTheStack(t *testing.T) {
	forEachKernel(t, func(t *testing.T) {
		allocs := testing.AllocsPerRun(10, func() {
			var array [2 * minPartition]float64
			xs := array[:]
			xs[7] = Sum(xs) + Dot(xs, xs) + Min(xs) + Max(xs) + 1
			Sort(xs)
			PartitionLess(xs, 1)
		})
		if allocs != 0 {
			t.Errorf("%v allocations, expected none", allocs)
		}
	})
}
