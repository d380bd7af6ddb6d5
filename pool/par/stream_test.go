package par_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// makeRandomStream returns a random pipeline over c.xs, and its elements.
func makeRandomStream(c loopCase) (par.Stream[uint64], []uint64) {
	s, expected := par.FromSlice(c.xs, c.opts...), slices.Clone(c.xs)
	if c.rand.IntN(2) == 0 {
		s = par.FromRange(len(c.xs), c.opts...).Map(func(i int) uint64 { return c.xs[i] })
	}
	for range c.rand.IntN(4) {
		switch salt := c.rand.Uint64(); c.rand.IntN(3) {
		case 0:
			s, expected = s.Map(simulateWork), computeExpectedValues(expected)
		case 1:
			percent := []uint64{0, 1, 50, 50, 100}[c.rand.IntN(5)]
			keep := func(x uint64) bool { return simulateWork(x^salt)%100 < percent }
			s, expected = s.Filter(keep), serialFilter(expected, keep)
		case 2:
			appendTo := func(out []uint64, x uint64) []uint64 {
				count := (x ^ salt) % 3
				if (x^salt)%2000 == 0 {
					count = 700 // more than a block
				}
				for i := range count {
					out = append(out, mixBits(x+i))
				}
				return out
			}
			var flattened []uint64
			for _, x := range expected {
				flattened = appendTo(flattened, x)
			}
			s, expected = s.FlatMap(appendTo), flattened
		}
	}
	return s, expected
}

// checkStreamProperty checks a terminal method on random pipelines.
func checkStreamProperty(t *testing.T, property func(c loopCase, s par.Stream[uint64], elements []uint64) bool) {
	checkProperty(t, func(c loopCase) bool {
		input := slices.Clone(c.xs)
		s, elements := makeRandomStream(c)
		return property(c, s, elements) && slices.Equal(c.xs, input)
	})
}

func sumSerially(xs []uint64) (sum uint64) {
	for _, x := range xs {
		sum += x
	}
	return sum
}

func addUint64s(a, b uint64) uint64 { return a + b }
func getIdentity[T any](x T) T      { return x }

func TestStreamCollectAndCountEqualSerial(t *testing.T) {
	checkStreamProperty(t, func(_ loopCase, s par.Stream[uint64], elements []uint64) bool {
		return slices.Equal(s.Collect(), elements) && s.Count() == len(elements)
	})
}

func TestStreamForEachAndSumByEqualSerial(t *testing.T) {
	checkStreamProperty(t, func(_ loopCase, s par.Stream[uint64], elements []uint64) bool {
		var sum atomic.Uint64
		s.ForEach(func(x uint64) {
			if pool.Current() != nil {
				sum.Add(x)
			}
		})
		return sum.Load() == sumSerially(elements) && s.SumBy(getIdentity) == sumSerially(elements)
	})
}

func TestStreamFindFirstEqualsSerial(t *testing.T) {
	checkStreamProperty(t, func(c loopCase, s par.Stream[uint64], elements []uint64) bool {
		if c.rand.IntN(4) > 0 {
			rarity := 1 + c.rand.Uint64N(uint64(len(elements))+1)
			keep := func(x uint64) bool { return simulateWork(x)%rarity == 0 }
			s, elements = s.Filter(keep), serialFilter(elements, keep)
		}
		first, ok := s.FindFirst()
		return ok == (len(elements) > 0) && first == append(elements, 0)[0]
	})
}

func makeAffine(x uint64) affine { return affine{x | 1, x} }

func TestStreamReduceEqualsSerial(t *testing.T) {
	checkStreamProperty(t, func(_ loopCase, s par.Stream[uint64], elements []uint64) bool {
		expected := affine{1, 0}
		for _, x := range elements {
			expected = compose(expected, makeAffine(x))
		}
		return s.Map(makeAffine).Reduce(affine{1, 0}, compose) == expected
	})
}

// The merge is not associative, so its result is a fingerprint of the grouping.
func TestStreamReductionsAreReproducible(t *testing.T) {
	merge := func(a, b uint64) uint64 { return simulateWork(3*a + b) }
	toFloat := func(x uint64) float64 { return float64(int64(simulateWork(x))) / 3 }
	checkStreamProperty(t, func(_ loopCase, s par.Stream[uint64], _ []uint64) bool {
		var expected uint64
		var expectedSum float64
		runInPool(t, pool.Config{Parallelism: 1}, func() {
			expected, expectedSum = s.Reduce(0, merge), s.SumBy(toFloat)
		})
		return s.Reduce(0, merge) == expected && s.SumBy(toFloat) == expectedSum
	})
}

func TestStreamSmallestKEqualsStableSort(t *testing.T) {
	checkStreamProperty(t, func(c loopCase, s par.Stream[uint64], elements []uint64) bool {
		k := []int{0, 1, 2, 10, 100, len(elements), math.MaxInt}[c.rand.IntN(7)]
		keyCount := []uint64{1, 5, 1000, math.MaxUint64}[c.rand.IntN(4)]
		compare := func(a, b uint64) int { return cmp.Compare(a%keyCount, b%keyCount) }
		slices.SortStableFunc(elements, compare)
		actual := s.SmallestK(k, func(a, b uint64) int { return min(compare(a, b), 0) })
		return slices.Equal(actual, elements[:min(k, len(elements))])
	})
}

// reducesByKeyAsSerial compares ReduceBy, with a merge that is not commutative, and
// DistinctBy with their serial forms.
func reducesByKeyAsSerial[K comparable](s par.Stream[uint64], elements []uint64, key func(uint64) K) bool {
	merge := func(a, b affine) affine { return affine{a.times * b.times, a.plus*b.times + b.plus} }
	expected := map[K]affine{}
	var firsts []uint64
	for _, x := range elements {
		k := key(x)
		if value, ok := expected[k]; ok {
			expected[k] = merge(value, makeAffine(x))
		} else {
			expected[k], firsts = makeAffine(x), append(firsts, x)
		}
	}
	keys, values := s.ReduceBy(func(x uint64) (K, affine) { return key(x), makeAffine(x) }, merge)
	actual := make(map[K]affine, len(keys))
	for i, k := range keys {
		actual[k] = values[i]
	}
	return len(keys) == len(expected) && len(values) == len(keys) && maps.Equal(actual, expected) &&
		slices.Equal(s.DistinctBy(key), firsts)
}

func TestStreamReduceByAndDistinctByEqualSerial(t *testing.T) {
	checkStreamProperty(t, func(c loopCase, s par.Stream[uint64], elements []uint64) bool {
		keyCount := []uint64{1, 10, 1000, math.MaxUint64}[c.rand.IntN(4)]
		switch c.rand.IntN(5) {
		case 0:
			return reducesByKeyAsSerial(s, elements, func(x uint64) string { return fmt.Sprint(x % keyCount) })
		case 1:
			return reducesByKeyAsSerial(s, elements, func(x uint64) int8 { return int8(x % keyCount) })
		case 2:
			return reducesByKeyAsSerial(s, elements, func(x uint64) int16 { return int16(x % keyCount) })
		case 3:
			return reducesByKeyAsSerial(s, elements, func(x uint64) int32 { return int32(x % keyCount) })
		}
		return reducesByKeyAsSerial(s, elements, func(x uint64) uint64 { return x % keyCount })
	})
}

func TestStreamFoldErrEqualsSerial(t *testing.T) {
	checkStreamProperty(t, func(c loopCase, s par.Stream[uint64], elements []uint64) bool {
		shouldFail := len(elements) > 0 && c.rand.IntN(2) == 0
		var badElement uint64
		if shouldFail {
			badElement = elements[c.rand.IntN(len(elements))]
		}
		sum, err := s.FoldErr(context.Background(), func() uint64 { return 0 }, func(sum, x uint64) (uint64, error) {
			if shouldFail && x == badElement {
				return 1, errBody
			}
			return sum + x, nil
		}, addUint64s)
		if shouldFail {
			return sum == 0 && err == errBody //nolint:errorlint // the error itself
		}
		return sum == sumSerially(elements) && err == nil
	})
}
