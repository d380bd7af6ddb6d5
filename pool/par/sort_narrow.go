package par

import (
	"slices"
	"unsafe"

	"github.com/forkjoin/forkjoin/pool/par/internal/cmpsort"
)

type narrow interface{ int8 | uint8 | int16 | uint16 }

// minCountingSortLen is the shortest slice that repays a table of 256 counts.
const minCountingSortLen = 256

// getValueRange returns the least value of T and the number of its values.
func getValueRange[T narrow]() (least T, valueCount int) {
	valueCount = 1 << (8 * unsafe.Sizeof(least))
	if least-1 < 0 {
		least = T(-valueCount / 2)
	}
	return least, valueCount
}

// sortNarrow sorts 8- and 16-bit integers.
func sortNarrow[T narrow](xs []T) {
	if len(xs) < minCountingSortLen {
		slices.Sort(xs)
		return
	}
	if trySortPresortedValues(xs) {
		return
	}
	// A table of counts takes as much memory as tableLen elements.
	_, valueCount := getValueRange[T]()
	tableLen := valueCount * int(unsafe.Sizeof(0)/unsafe.Sizeof(xs[0]))
	if valueCount <= minCountingSortLen || len(xs) >= tableLen {
		sortByCounts(splitSortBlocks(xs, max(tableLen, minParallelNumbers)))
	} else if cmpsort.HasFewValues(xs, 6) {
		slices.Sort(xs)
	} else {
		sortWidened(xs)
	}
}

// sortWidened sorts each half of xs as 32-bit integers, which have a kernel, and
// merges them. One half at a time takes only as much memory again as xs.
func sortWidened[T narrow](xs []T) {
	buffer := makeUninitialized[int32]((len(xs) + 1) / 2)
	sortHalf := func(half []T) []int32 {
		widened := buffer[:len(half)]
		for i, x := range half {
			widened[i] = int32(x)
		}
		quicksortNumbers(widened)
		return widened
	}
	right := xs[len(buffer):]
	for i, x := range sortHalf(right) {
		right[i] = T(x)
	}
	left := sortHalf(xs[:len(buffer)])

	i, j := 0, 0
	for i < len(left) && j < len(right) {
		a, b := left[i], int32(right[j])
		xs[i+j] = T(min(a, b))
		rightStep := int(uint32(b-a) >> 31) // 1 if b < a, without a branch
		i, j = i+1-rightStep, j+rightStep
	}
	for ; i < len(left); i++ {
		xs[i+j] = T(left[i])
	}
}

// sortByCounts counts each value in each block, then writes the values out.
func sortByCounts[T narrow](blocks sortBlocks[T]) {
	least, valueCount := getValueRange[T]()
	tables := make([][]int, blocks.count)
	blocks.forEach(func(b, lo, hi int) { tables[b] = countValues(blocks.xs[lo:hi]) })

	// ends[v] becomes the index after the last element of value least+v.
	ends := tables[0]
	splitSortBlocks(ends, 1024).forEach(func(_, lo, hi int) {
		for _, counts := range tables[1:] {
			for v := lo; v < hi; v++ {
				ends[v] += counts[v]
			}
		}
	})
	for v := 1; v < valueCount; v++ {
		ends[v] += ends[v-1]
	}

	blocks.forEach(func(_, lo, hi int) {
		for v, _ := slices.BinarySearch(ends, lo); lo < hi; v++ {
			equal := blocks.xs[lo:min(ends[v], hi)]
			fillSlice(equal, least+T(v))
			lo += len(equal)
		}
	})
}

func countValues[T narrow](xs []T) []int {
	least, valueCount := getValueRange[T]()
	counts := make([]int, valueCount)
	for _, x := range xs {
		counts[int(x)-int(least)]++
	}
	return counts
}

// fillSlice sets every element of xs to value. Go does not vectorize a loop, but
// does a copy, so it fills the start and then doubles that.
func fillSlice[T narrow](xs []T, value T) {
	filledLen := min(len(xs), 32)
	for i := range xs[:filledLen] {
		xs[i] = value
	}
	for filledLen < len(xs) {
		filledLen += copy(xs[filledLen:], xs[:filledLen])
	}
}
