package hashtable

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"reflect"
	"unsafe"
)

// Comparing two strings takes a call, a cache miss on the stored one's bytes, and
// branches on their length. So a table of string keys also stores their fingerprints.

// A fingerprint has a string's length in the low byte of tail, and its first 8 and
// last 7 bytes. So it identifies a string of up to maxExactLength bytes.
type fingerprint struct{ head, tail uint64 }

const maxExactLength = 15

func isStringKey[K comparable]() bool { return reflect.TypeFor[K]().Kind() == reflect.String }

// scanStrings is scanStringFields for the keys of entries, which must be strings.
func scanStrings[K comparable, V any](fingerprints []fingerprint, hashes []uint32, entries []Entry[K, V]) {
	if len(entries) > 0 {
		scanStringFields(fingerprints, hashes, unsafe.Pointer(&entries[0].Key), int(unsafe.Sizeof(entries[0])), len(entries))
	}
}

// scanStringFields stores the fingerprints and the hashes of count strings that are
// stride bytes apart. Either slice may be nil. It is not generic, so that what it
// calls is inlined whichever package instantiates the table.
func scanStringFields(fingerprints []fingerprint, hashes []uint32, first unsafe.Pointer, stride, count int) {
	for i := range count {
		key := *(*string)(unsafe.Add(first, i*stride))
		bytes, length := unsafe.Pointer(unsafe.StringData(key)), len(key)
		var f fingerprint
		if length >= 4 {
			// Four overlapping loads need no branch on the length, which is unpredictable.
			step := (7 - length) >> (bits.UintSize - 1) & 4 // 4 from a length of 8 on, else 0
			f.head = loadUint32(bytes, 0) | loadUint32(bytes, step)<<32
			f.tail = loadUint32(bytes, length-4-step)&^0xff | loadUint32(bytes, length-4)<<32
		} else if length > 0 {
			f.head = uint64(key[0]) | uint64(key[length>>1])<<8 | uint64(key[length-1])<<16
		}
		f.tail |= uint64(min(length, 0xff))

		if fingerprints != nil {
			fingerprints[i] = f
		}
		switch {
		case hashes == nil:
		case length > maxExactLength:
			hashes[i] = uint32(maphash.String(seed, key))
		default:
			hi, lo := bits.Mul64(f.head^wordSeeds[0], f.tail^wordSeeds[1])
			hashes[i] = uint32((hi ^ lo) * finalMultiplier >> 32)
		}
	}
}

func loadUint32(bytes unsafe.Pointer, offset int) uint64 {
	return uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(bytes, offset))[:]))
}

// probeStrings is probeSlots for string keys. t has capacity for all of entries.
func (t *Table[K, V]) probeStrings(entries []Entry[K, V], hashes, indices []uint32) {
	slots, stored := t.slots, t.fingerprints[:cap(t.fingerprints)]
	hashes, indices = hashes[:len(entries)], indices[:len(entries)]
	// The block's fingerprints follow the stored ones, and those of new keys move down.
	for i, f := range stored[len(t.Entries):][:len(entries)] {
		for slot := int(hashes[i]); ; slot++ {
			slot &= len(slots) - 1
			if slots[slot] == 0 {
				stored[len(t.Entries)] = f
				t.Entries = append(t.Entries, entries[i])
				slots[slot], indices[i] = uint32(len(t.Entries)), uint32(len(t.Entries)-1)
				break
			}
			index := slots[slot] - 1
			if stored[index] == f && (uint8(f.tail) <= maxExactLength || t.Entries[index].Key == entries[i].Key) {
				indices[i] = index
				break
			}
		}
	}
	t.fingerprints = stored[:len(t.Entries)]
}
