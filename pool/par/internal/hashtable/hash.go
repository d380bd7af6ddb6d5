package hashtable

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"unsafe"
)

// The seeds are random, so that no input can be prepared to collide.
var (
	seed      = maphash.MakeSeed()
	wordSeeds = [2]uint64{rand.Uint64(), rand.Uint64()}
)

// finalMultiplier moves every bit of a word into the high half.
const finalMultiplier = 0xd6e8feb86659fd93

// IsIntegerKey reports whether K is an integer type. Such a key is cheaper to hash
// again than its hash is to store.
func IsIntegerKey[K comparable]() bool {
	kind := reflect.TypeFor[K]().Kind()
	return reflect.Int <= kind && kind <= reflect.Uintptr
}

// HashKeys sets hashes[i] to the hash of the key of entries[i]. As in a map, the hash
// of a NaN is random, and an interface that holds an incomparable type panics.
func HashKeys[K comparable, V any](hashes []uint32, entries []Entry[K, V]) {
	hashes = hashes[:len(entries)]
	if isStringKey[K]() {
		scanStrings(nil, hashes, entries)
		return
	}
	if !IsIntegerKey[K]() {
		for i := range entries {
			hashes[i] = uint32(maphash.Comparable(seed, entries[i].Key))
		}
		return
	}
	mask := wordSeeds[0]
	for i := range entries {
		// One multiplication alone maps some arithmetic progressions to few slots.
		hi, lo := bits.Mul64(loadInteger(&entries[i].Key)^mask, 0x9e3779b97f4a7c15)
		hashes[i] = uint32((hi ^ lo) * finalMultiplier >> 32)
	}
}

// loadInteger returns the bits of an integer key. The switch is resolved at compile time.
func loadInteger[K comparable](key *K) uint64 {
	switch p := unsafe.Pointer(key); unsafe.Sizeof(*key) {
	case 1:
		return uint64(*(*uint8)(p))
	case 2:
		return uint64(*(*uint16)(p))
	case 4:
		return uint64(*(*uint32)(p))
	default:
		return *(*uint64)(p)
	}
}
