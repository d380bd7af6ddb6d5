package par

import (
	"cmp"
	"math/bits"
	"reflect"
	"slices"
	"unsafe"
)

// minKernelSort is the shortest slice for which dispatching on the element's kind
// and calling C are repaid whatever order it is in.
const minKernelSort = 32

// Sort sorts xs in ascending order, as [slices.Sort] does: NaNs come first, and
// elements that compare equal, such as -0 and +0, are in no particular order.
// It takes O(n log n) time at worst, and linear time if xs is sorted or reversed
// except for a few elements.
//
// Numbers of 32 and 64 bits are sorted in place, with vector instructions. Only
// moving the misplaced elements of a nearly sorted xs takes extra memory: a few
// KiB, or under a tenth of its size. Narrower numbers take at most as much memory
// again as xs. Strings take 16 bytes each, or about 25 if they are many and share
// prefixes. Their contents are not copied.
func Sort[S ~[]E, E cmp.Ordered](xs S) {
	if len(xs) < minKernelSort {
		slices.Sort(xs)
		return
	}
	sortKind(reflect.TypeFor[E]().Kind(), unsafe.Pointer(&xs[0]), len(xs))
}

// getSizedKind returns the kind of explicit size that has the representation of kind.
func getSizedKind(kind reflect.Kind) reflect.Kind {
	signed, unsigned := reflect.Int64, reflect.Uint64
	if bits.UintSize == 32 {
		signed, unsigned = reflect.Int32, reflect.Uint32
	}
	switch kind {
	case reflect.Int:
		return signed
	case reflect.Uint, reflect.Uintptr:
		return unsigned
	}
	return kind
}

// sortKind sorts n elements as their underlying type. It is not generic, so the
// sorts are compiled once rather than in every package that calls Sort.
func sortKind(kind reflect.Kind, p unsafe.Pointer, n int) {
	switch getSizedKind(kind) {
	case reflect.Int8:
		sortNarrow(unsafe.Slice((*int8)(p), n))
	case reflect.Uint8:
		sortNarrow(unsafe.Slice((*uint8)(p), n))
	case reflect.Int16:
		sortNarrow(unsafe.Slice((*int16)(p), n))
	case reflect.Uint16:
		sortNarrow(unsafe.Slice((*uint16)(p), n))
	case reflect.Int32:
		sortWide(unsafe.Slice((*int32)(p), n))
	case reflect.Uint32:
		sortWide(unsafe.Slice((*uint32)(p), n))
	case reflect.Int64:
		sortWide(unsafe.Slice((*int64)(p), n))
	case reflect.Uint64:
		sortWide(unsafe.Slice((*uint64)(p), n))
	case reflect.Float32:
		sortWide(unsafe.Slice((*float32)(p), n))
	case reflect.Float64:
		sortWide(unsafe.Slice((*float64)(p), n))
	case reflect.String:
		sortStrings(unsafe.Slice((*string)(p), n))
	default:
		panic("par.Sort: unknown ordered kind " + kind.String())
	}
}
