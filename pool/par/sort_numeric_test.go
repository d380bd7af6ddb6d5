package par

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"unsafe"
)

// makeSortCheck returns a check that Sort agrees with slices.Sort on input.
func makeSortCheck[E cmp.Ordered](t *testing.T, shape string, input []E) func(setup string) {
	expected := slices.Clone(input)
	slices.Sort(expected)
	return func(setup string) {
		actual := slices.Clone(input)
		if Sort(actual); slices.Compare(actual, expected) != 0 {
			t.Errorf("%s: Sort of %d %s elements of type %T differs from slices.Sort", setup, len(input), shape, *new(E))
		}
	}
}

func checkSortKind[T Number](t *testing.T) {
	for _, n := range []int{0, 1, minKernelSort - 1, minKernelSort, minCountingSortLen - 1, minCountingSortLen, 3000, minParallelNumbers - 1, minParallelNumbers} {
		makeSortCheck(t, "random", randomNumbers[T](n, 5))("common pool")
	}
}

func TestSortOfEveryKind(t *testing.T) {
	type (
		level int8
		name  string
	)
	for _, check := range []func(*testing.T){
		checkSortKind[level], checkSortKind[int16], checkSortKind[int32], checkSortKind[int64], checkSortKind[int],
		checkSortKind[uint8], checkSortKind[uint16], checkSortKind[uint32], checkSortKind[uint64], checkSortKind[uint],
		checkSortKind[uintptr], checkSortKind[namedFloat], checkSortKind[float64],
	} {
		check(t)
	}
	var names []name
	for _, x := range randomNumbers[int](10_000, 6) {
		names = append(names, name(strconv.Itoa(x)))
	}
	makeSortCheck(t, "random", names)("common pool")
}

func TestSortOfEveryShape(t *testing.T) {
	each, n := numberSetups(t), 2*minParallelNumbers+11
	for _, s := range numberShapes {
		each(makeSortCheck(t, s.name, numbersOf[int64](s, n, 7)))
		if !testing.Short() {
			each(makeSortCheck(t, s.name, numbersOf[float32](s, n, 7)))
		}
		makeSortCheck(t, s.name, numbersOf[int8](s, n, 7))("common pool")
		makeSortCheck(t, s.name, numbersOf[uint16](s, n/3, 7))("common pool")
	}
}

func TestSortOfAlmostMonotoneInput(t *testing.T) {
	const n = minParallelNumbers
	for _, s := range numberShapes[1:3] {
		for _, i := range []int{1, minPassBlock, n / 2, n - 1} {
			xs := numbersOf[int32](s, n, 0)
			xs[i-1], xs[i] = xs[i], xs[i-1]
			makeSortCheck(t, "almost "+s.name, xs)("swap at " + strconv.Itoa(i))
		}
	}
}

// Each special value takes a turn at being so common that it is the pivot.
func TestSortOfSpecialFloats(t *testing.T) {
	each := numberSetups(t)
	special := []float64{math.NaN(), -math.NaN(), math.Inf(-1), math.Copysign(0, -1), 0, math.Inf(1)}
	for _, common := range special {
		xs := make([]float64, minParallelNumbers)
		for i, r := range randomNumbers[uint8](len(xs), 8) {
			if xs[i] = common; r < 100 {
				xs[i] = special[int(r)%len(special)]
			}
		}
		each(makeSortCheck(t, "special", xs))
	}
}

func TestQuicksortLimitsItsDepth(t *testing.T) {
	xs := randomNumbers[int64](minParallelNumbers, 9)
	expected := slices.Sorted(slices.Values(xs))
	var fallbackLen atomic.Int64
	q := &quicksorter[int64]{
		choosePivot: func(part []int64) (int64, bool) { return slices.Min(part), true },
		partition:   partitionNumbers[int64],
		sortLeaf:    slices.Sort[[]int64],
		sortInstead: func(part []int64) { fallbackLen.Add(int64(len(part))); slices.Sort(part) },
	}
	q.sort(xs, minNumberLeaf)
	if partitionCount := len(xs) - int(fallbackLen.Load()); partitionCount > 16 {
		t.Errorf("%d partitions with the worst pivots, expected at most 16", partitionCount)
	}
	if !slices.Equal(xs, expected) {
		t.Error("not sorted")
	}
}

func checkSortMemory[T Number](t *testing.T, n int, copies float64) {
	xs := randomNumbers[T](n, 10)
	sum := serialDot(xs, xs)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	Sort(xs)
	runtime.ReadMemStats(&after)
	if !slices.IsSorted(xs) || serialDot(xs, xs) != sum {
		t.Errorf("%d elements of type %T: not sorted", n, T(0))
	}
	size := float64(n) * float64(unsafe.Sizeof(T(0)))
	if actual := float64(after.TotalAlloc-before.TotalAlloc) / size; actual > copies {
		t.Errorf("%d elements of type %T: allocated %.2f times their size, expected at most %v", n, T(0), actual, copies)
	}
}

func TestSortOfLongInputsNeedsAtMostOneCopy(t *testing.T) {
	checkSortMemory[int64](t, 1<<19, 0.5)
	checkSortMemory[int16](t, 1<<20-1, 1.25)
}
