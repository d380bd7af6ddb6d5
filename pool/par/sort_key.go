package par

import (
	"cmp"
	"reflect"
	"unsafe"

	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
	"github.com/forkjoin/forkjoin/pool/par/internal/cmpsort"
	"github.com/forkjoin/forkjoin/pool/par/internal/radix"
)

const (
	minRunSearchLen    = 20  // the shortest input that repays a search for runs
	maxKeyInsertionLen = 128 // the longest that is sorted by insertion
)

// SortByKey sorts xs in ascending order of key and keeps elements with equal
// keys in their original order. Keys are ordered as by [cmp.Compare]: NaNs come
// first, and -0 equals +0.
//
// With numeric keys it is a radix sort: it takes O(n) time, and allocates a copy
// of xs, under a byte for each element and about 300 KiB for each worker. With
// string keys it takes O(n log n) time, and allocates a copy of xs and up to 33
// bytes for each element.
//
// Several goroutines call key at once, each as part of a task, and a few times
// for each element, so it should be cheap. It must return the same value each
// time, or else xs ends in some other order. If key panics, SortByKey panics with
// a [*pool.PanicError]. Either way xs keeps all of its elements.
func SortByKey[S ~[]E, E any, K cmp.Ordered](xs S, key func(E) K) {
	if key == nil {
		panic("par.SortByKey: nil key function")
	}
	mustRunTask(func(taskapi.Worker) error {
		switch order := cmpsort.KeyOrder[E, K](key); {
		case len(xs) < minRunSearchLen:
			insertionSortByKey(xs, key)
		case trySortPresorted(xs, order, stableSort):
		case len(xs) <= maxKeyInsertionLen:
			insertionSortByKey(xs, key)
		case reflect.TypeFor[K]().Kind() == reflect.String:
			sortByStringKey(xs, key)
		default:
			radixSort(xs, radix.NewRanker(key))
		}
		return nil
	})
}

// insertionSortByKey sorts at most maxKeyInsertionLen elements without allocating.
func insertionSortByKey[E any, K cmp.Ordered](xs []E, key func(E) K) {
	var keys [maxKeyInsertionLen]K
	for i := range xs {
		keys[i] = key(xs[i])
	}
	for i := 1; i < len(xs); i++ {
		if !cmp.Less(keys[i], keys[i-1]) {
			continue
		}
		// Searching in strides saves most comparisons, and mispredicts less than bisecting.
		const stride = 4
		k, x, index := keys[i], xs[i], i-1
		for index >= stride && cmp.Less(k, keys[index-stride]) {
			index -= stride
		}
		for lowest := max(index-stride+1, 0); index > lowest && cmp.Less(k, keys[index-1]); {
			index--
		}
		for j := i; j > index; j-- {
			keys[j], xs[j] = keys[j-1], xs[j-1]
		}
		keys[index], xs[index] = k, x
	}
}

// sortByStringKey sorts xs, given that the underlying type of K is string.
func sortByStringKey[E any, K cmp.Ordered](xs []E, key func(E) K) {
	// Merging takes advantage of any order in the input, and packing does not.
	if order := cmpsort.KeyOrder[E, K](key); cmpsort.SampleDirection(xs, order) == cmpsort.Ascending {
		sortByMerging(xs, order.MakeComparator())
		return
	}
	keys, original := make([]K, len(xs)), makeUninitialized[E](len(xs))
	blocks := splitSortBlocks(xs, minStringBlock)
	blocks.forEach(func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			keys[i], original[i] = key(xs[i]), xs[i]
		}
	})
	strs := unsafe.Slice((*string)(unsafe.Pointer(&keys[0])), len(keys))
	words, layout := sortStringIndices(strs)
	blocks.forEach(func(_, lo, hi int) {
		for i, word := range words[lo:hi] {
			xs[lo+i] = original[layout.GetIndex(word)]
		}
	})
}
