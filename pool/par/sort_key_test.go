package par

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool/par/internal/radix"
)

// checkKeyKind sorts indices by keys that mix special values with random ones.
func checkKeyKind[K cmp.Ordered](t *testing.T, random func(uint64) K, special ...K) {
	r := rand.New(rand.NewPCG(3, 3))
	for _, n := range []int{16, 300, radix.MaxLeafLen + 1} {
		keys, actual := make([]K, n), make([]int, n)
		for i := range keys {
			keys[i], actual[i] = random(r.Uint64()), i
			if r.IntN(2) == 0 {
				keys[i] = special[r.IntN(len(special))]
			}
		}
		expected := slices.Clone(actual)
		slices.SortStableFunc(expected, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
		SortByKey(actual, func(i int) K { return keys[i] })
		if !slices.Equal(actual, expected) {
			t.Errorf("%d keys of type %T: the order differs from package slices", n, keys[0])
		}
	}
}

func truncateKey[K Number](u uint64) K { return K(u) }

func TestSortByKeyOfEveryKind(t *testing.T) {
	checkKeyKind(t, truncateKey[int], math.MinInt, -1, 0, math.MaxInt)
	checkKeyKind(t, truncateKey[int8], math.MinInt8, -1, 0, math.MaxInt8)
	checkKeyKind(t, truncateKey[int16], math.MinInt16, -1, 0, math.MaxInt16)
	checkKeyKind(t, truncateKey[int32], math.MinInt32, -1, 0, math.MaxInt32)
	checkKeyKind(t, truncateKey[time.Duration], math.MinInt64, -1, 0, math.MaxInt64)
	checkKeyKind(t, truncateKey[uint], 0, math.MaxUint)
	checkKeyKind(t, truncateKey[uint8], 0, math.MaxUint8)
	checkKeyKind(t, truncateKey[uint16], 0, math.MaxUint16)
	checkKeyKind(t, truncateKey[uint32], 0, math.MaxUint32)
	checkKeyKind(t, truncateKey[uint64], 0, 1<<63, math.MaxUint64)
	checkKeyKind(t, truncateKey[uintptr], 0, ^uintptr(0))

	type name string
	checkKeyKind(t, func(u uint64) name { return name(strconv.FormatUint(u>>(u%64), 4)) }, "", "\x00", "1\x00", "\xff")

	nan, inf, minusZero := math.NaN(), math.Inf(1), math.Copysign(0, -1)
	checkKeyKind(t, math.Float64frombits, nan, -nan, inf, -inf, 0, minusZero, 5e-324, -5e-324)
	type celsius float32
	checkKeyKind(t, func(u uint64) celsius { return celsius(math.Float32frombits(uint32(u))) },
		celsius(nan), celsius(-nan), celsius(inf), celsius(-inf), 0, celsius(minusZero))
}

// Each scale of key needs a pass of its own, and the sample misses the rarer ones.
func TestSortByKeyOfNestedClusters(t *testing.T) {
	keys, indices := make([]uint64, 2*radix.MaxLeafLen), make([]int, 2*radix.MaxLeafLen)
	r := rand.New(rand.NewPCG(4, 4))
	for i := range keys {
		keys[i], indices[i] = r.Uint64N(2), i
	}
	for shift := range 64 {
		keys[r.IntN(len(keys))] = 1<<shift | (1<<shift - 1)
	}
	expected := slices.Clone(indices)
	slices.SortStableFunc(expected, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
	SortByKey(indices, func(i int) uint64 { return keys[i] })
	if !slices.Equal(indices, expected) {
		t.Error("the order differs from package slices")
	}
}

// One worker takes the longest blocks, and here one bucket takes all of some of them.
func TestSortByKeyOfFullBlocks(t *testing.T) {
	const n = 5 * radix.MaxBlockLen
	shape := recordShape{"plateau", func(r *rand.Rand, i, _ int) int { return r.IntN(n) * (i / radix.MaxBlockLen % 2) }}
	actual := shape.makeRecords(n)
	expected := slices.Clone(actual)
	slices.SortStableFunc(expected, compareRecords)
	newSortPools(t, 1)[0].mustRun(t, func() { radixSort(actual, radix.NewRanker(getRecordKey)) })
	if !slices.Equal(actual, expected) {
		t.Error("the order differs from package slices")
	}
}
