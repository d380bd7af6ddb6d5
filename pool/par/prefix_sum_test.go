package par_test

import (
	"math"
	"slices"
	"testing"

	"github.com/forkjoin/forkjoin/pool/par"
)

func checkIntegerPrefixSum[T par.Number](t *testing.T, lengths ...int) {
	for _, n := range lengths {
		actual := par.Map(makeRandomValues(n), func(x uint64) T { return T(x) })
		expected := slices.Clone(actual)
		serialScan(expected, func(a, b T) T { return a + b })
		par.PrefixSum(actual)
		if !slices.Equal(actual, expected) {
			t.Errorf("PrefixSum of %d values of type %T differs from the serial loop", n, T(0))
		}
	}
}

func TestPrefixSumOfIntegersEqualsSerial(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		checkIntegerPrefixSum[uint64](t, 0, 1, 2, 3, 4, 5, 6, 9, 1000, 1<<17-1, 1<<17, 1<<17+1, 300_001)
		checkIntegerPrefixSum[int32](t, 7, 1<<18+3)
		checkIntegerPrefixSum[int8](t, 1<<20+1)
	})
}

func convertToBits(xs []float64) []uint64 { return par.Map(xs, math.Float64bits) }

func TestPrefixSumOfFloatsHasFixedBitsAndNeverDecreases(t *testing.T) {
	// Most elements are 0, so a carry that is rounded up would show as a decrease.
	input := par.Map(makeRandomValues(300_001), func(x uint64) float64 { return float64(x) / 3 * float64(x>>62/3) })
	const blockLength = 8192
	expected, carry := slices.Clone(input), 0.0
	for block := range slices.Chunk(expected, blockLength) {
		serialScan(block, func(a, b float64) float64 { return a + b })
		for i := range block {
			block[i] += carry
		}
		carry = block[len(block)-1]
	}
	runOnPools(t, func(t *testing.T) {
		actual := slices.Clone(input)
		par.PrefixSum(actual)
		if !slices.Equal(convertToBits(actual), convertToBits(expected)) || !slices.IsSorted(actual) {
			t.Error("the sums differ from those of the fixed order, or decrease")
		}
	})
}

func TestPrefixSumOfSpecialFloats(t *testing.T) {
	negativeZero := math.Copysign(0, -1)
	for _, n := range []int{30, 150_000} {
		actual := slices.Repeat([]float64{negativeZero}, n)
		actual[n/3], actual[2*n/3], actual[n-1] = math.Inf(1), math.Inf(-1), math.Float64frombits(0xfff8000000001234)
		expected := slices.Concat(slices.Repeat([]float64{negativeZero}, n/3),
			slices.Repeat([]float64{math.Inf(1)}, n/3), slices.Repeat([]float64{math.NaN()}, n/3))
		par.PrefixSum(actual)
		if !slices.Equal(convertToBits(actual), convertToBits(expected)) {
			t.Errorf("n = %d: expected a third each of -0, +Inf and the canonical NaN", n)
		}
	}
}

// The sums are exact, so they equal the serial ones in any grouping.
func TestScanOfLongFloatSliceEqualsSerial(t *testing.T) {
	input := par.Map(makeRandomValues(70_001), func(x uint64) float64 { return float64(x % 1000) })
	add := func(a, b float64) float64 { return a + b }
	expected := slices.Clone(input)
	serialScan(expected, add)
	runOnPools(t, func(t *testing.T) {
		actual := slices.Clone(input)
		par.Scan(actual, add)
		if !slices.Equal(actual, expected) {
			t.Error("Scan differs from the serial loop")
		}
	})
}
