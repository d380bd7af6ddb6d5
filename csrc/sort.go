package csrc

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// The fewest elements that go to C.
const (
	minSort      = 13
	minPartition = 256
)

// Sort sorts xs in place, as [slices.Sort] does: NaNs come first, and elements
// that compare equal, such as -0 and +0, are in no particular order. It takes
// O(n log n) time at worst, and one pass if xs is sorted or reversed.
func Sort[T Wide](xs []T) {
	switch {
	case slices.IsSorted(xs):
	case isDescending(xs):
		slices.Reverse(xs)
	case Active() <= Baseline && isPredictable(xs):
		slices.Sort(xs)
	default:
		sortWithDepth(xs, 2*bits.Len(uint(len(xs))))
	}
}

func isDescending[T Wide](xs []T) bool {
	for i := 1; i < len(xs); i++ {
		if cmp.Less(xs[i-1], xs[i]) {
			return false
		}
	}
	return true
}

// isPredictable reports whether xs seldom turns between rising and falling. The
// processor then predicts the branches of [slices.Sort], which beats a scalar
// sort that has none. Random input turns at two elements in three; the longer
// the input, the simpler a pattern must be for the processor to learn it.
func isPredictable[T Wide](xs []T) bool {
	turnsLeft, fell := len(xs)/2, 0
	if len(xs) > 1<<12 {
		turnsLeft = 8
	}
	for i := 1; i < len(xs) && turnsLeft > 0; i++ {
		falls := boolToInt(xs[i] < xs[i-1])
		turnsLeft -= falls ^ fell
		fell = falls
	}
	return turnsLeft > 0
}

// sortWithDepth sorts xs with sampled pivots down to sampledDepth. See quicksort.
func sortWithDepth[T Wide](xs []T, sampledDepth int) {
	switch c, ok := kernelFor[T](); {
	case ok && len(xs) >= minSort:
		c.sort(annotateWrite(xs), len(xs), getOrder[T](), sampledDepth)
	case sizeOf[T]() == 4:
		sortGo(viewAsKeys[int32](xs), getOrder[T](), sampledDepth)
	default:
		sortGo(viewAsKeys[int64](xs), getOrder[T](), sampledDepth)
	}
}

// PartitionLess moves the elements that are less than pivot, by [cmp.Less], to
// the front of xs and returns their number. It does not keep their order.
func PartitionLess[T Wide](xs []T, pivot T) int {
	if pivot != pivot {
		return 0
	}
	if isFloat[T]() && pivot == 0 {
		pivot = T(math.Copysign(0, -1))
	}
	bound := getKey(pivot, getOrder[T]())
	if bound == -1<<(8*sizeOf[T]()-1) {
		return 0
	}
	return partitionAt(xs, bound-1)
}

// PartitionAtMost is like [PartitionLess], but also moves the elements that
// equal pivot.
func PartitionAtMost[T Wide](xs []T, pivot T) int {
	if pivot != pivot {
		return PartitionLess(xs, T(math.Inf(-1)))
	}
	if pivot == 0 {
		pivot = 0 // not -0
	}
	return partitionAt(xs, getKey(pivot, getOrder[T]()))
}

// partitionAt moves the elements whose key is at most bound to the front.
func partitionAt[T Wide](xs []T, bound int64) int {
	switch c, ok := kernelFor[T](); {
	case ok && len(xs) >= minPartition:
		return c.partition(annotateWrite(xs), len(xs), getOrder[T](), bound)
	case sizeOf[T]() == 4:
		return partitionGo(viewAsKeys[int32](xs), getOrder[T](), int32(bound))
	default:
		return partitionGo(viewAsKeys[int64](xs), getOrder[T](), bound)
	}
}
