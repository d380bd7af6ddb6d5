// Package radix holds the serial steps of the parallel sorts by numeric key.
//
// A pass sorts cache-sized blocks by one digit into a buffer, and then collects each
// bucket's segment of every block. Unlike one scatter over the whole buffer, that
// needs no earlier pass to count, and writes to few pages at a time.
package radix

import (
	"cmp"
	"math"
	"math/bits"
	"reflect"
	"unsafe"
)

// A Ranker sets ranks[i] to the rank of xs[i], for slices of one length. Ranks are
// integers that are ordered as the elements are. Ranking a batch at a time keeps
// the calls of the key function, which spill every register, out of the other loops.
type Ranker[E any] func(ranks []uint64, xs []E)

// NewRanker returns the Ranker for keys in the order of [cmp.Compare]. K must not
// be a string type.
func NewRanker[E any, K cmp.Ordered](key func(E) K) Ranker[E] {
	var signBit uint64
	switch keyType := reflect.TypeFor[K](); keyType.Kind() {
	case reflect.Float32, reflect.Float64:
		return func(ranks []uint64, xs []E) {
			ranks = ranks[:len(xs)]
			for i := range xs {
				ranks[i] = rankFloat(key(xs[i]))
			}
		}
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		signBit = 1 << (keyType.Bits() - 1)
	}
	return func(ranks []uint64, xs []E) {
		ranks = ranks[:len(xs)]
		for i := range xs {
			ranks[i] = getBits(key(xs[i])) ^ signBit
		}
	}
}

// getBits returns the bits of the number k, extended by zeros. The switch is
// constant in each instantiation.
func getBits[K cmp.Ordered](k K) uint64 {
	switch unsafe.Sizeof(k) {
	case 1:
		return uint64(*(*uint8)(unsafe.Pointer(&k)))
	case 2:
		return uint64(*(*uint16)(unsafe.Pointer(&k)))
	case 4:
		return uint64(*(*uint32)(unsafe.Pointer(&k)))
	}
	return *(*uint64)(unsafe.Pointer(&k))
}

// rankFloat gives NaNs the least rank, and -0 that of +0.
func rankFloat[K cmp.Ordered](k K) uint64 {
	if k != k {
		return 0
	}
	signBit := uint64(1) << (8*min(unsafe.Sizeof(k), 8) - 1)
	b := getBits(k)
	if b&signBit != 0 {
		return 2*signBit - b
	}
	return signBit + b
}

// A Range is the ranks from Min to Max, inclusive.
type Range struct{ Min, Max uint64 }

// EmptyRange is the identity of [Range.Union].
var EmptyRange = Range{Min: math.MaxUint64}

// Union returns the least Range that contains r and other.
func (r Range) Union(other Range) Range { return Range{min(r.Min, other.Min), max(r.Max, other.Max)} }

// BitLen returns the number of bits that tell the ranks in r apart.
func (r Range) BitLen() int { return bits.Len64(r.Max - r.Min) }

// FindRange returns the Range of the ranks of xs.
func FindRange[E any](xs []E, rank Ranker[E]) Range {
	r := EmptyRange
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	s.forEachBatch(len(xs), func(ranks []uint64, lo, hi int) {
		rank(ranks, xs[lo:hi])
		r = r.Union(getRange(ranks))
	})
	return r
}

//go:noinline
func getRange(ranks []uint64) Range {
	r := EmptyRange
	for _, rank := range ranks {
		r = r.Union(Range{rank, rank})
	}
	return r
}
