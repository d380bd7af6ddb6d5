// Package hashtable has the table with which package par aggregates by key.
//
// Unlike a map, it takes keys a block at a time with their hashes, and keeps its
// entries in one slice in insertion order. It indexes by the low bits of a hash,
// so callers can partition by the high bits.
package hashtable

import (
	"math/bits"
	"slices"
)

// An Entry is a key and its value.
type Entry[K comparable, V any] struct {
	Value V // first, since a last field of size 0 is padded
	Key   K
}

// A Table is a hash table with linear probing. Keys are equal as a map's are.
// The zero Table is empty, and a Table holds fewer than 2^31 keys.
type Table[K comparable, V any] struct {
	Entries []Entry[K, V] // in insertion order
	Hashes  []uint32      // of Entries

	// Each slot is 0, or one more than an index into Entries. The length is a power
	// of two, and the slots from there to the capacity are 0.
	slots []uint32

	fingerprints []fingerprint // of Entries, if the keys are strings

	// Scratch space for one block.
	hashBuffer, indices [BlockLength]uint32
	duplicates          [BlockLength]uint8
}

// BlockLength is how many entries are inserted at a time. An offset in a block fits a uint8.
const BlockLength = 256

// slotsPerEntry keeps the load factor so low that a first probe seldom collides,
// which would be a mispredicted branch.
const slotsPerEntry = 4

// Reset empties t, and keeps its memory. It does not clear what the entries refer to.
func (t *Table[K, V]) Reset() {
	clear(t.slots)
	t.Entries, t.Hashes, t.slots, t.fingerprints = t.Entries[:0], t.Hashes[:0], t.slots[:0], t.fingerprints[:0]
}

// ResetToSameSize empties t, and reserves capacity for as many keys as it had.
func (t *Table[K, V]) ResetToSameSize() {
	count := len(t.Entries)
	t.Reset()
	t.Reserve(count + BlockLength) // InsertBlock reserves as if every key were new
}

// Reserve reserves capacity for count more keys.
func (t *Table[K, V]) Reserve(count int) {
	minSlotCount := slotsPerEntry * (len(t.Entries) + count)
	if minSlotCount <= len(t.slots) {
		return
	}
	// A small table quadruples, since moving its keys costs more than its memory.
	const maxSmallSlotCount = 16 << 10
	if len(t.slots) <= maxSmallSlotCount {
		minSlotCount = max(minSlotCount, 4*len(t.slots))
	}
	clear(t.slots)
	slotCount := 1 << bits.Len(uint(minSlotCount-1))
	if slotCount > cap(t.slots) {
		t.slots = make([]uint32, slotCount)
	}
	t.slots = t.slots[:slotCount]
	freeCount := slotCount/slotsPerEntry - len(t.Entries)
	t.Entries, t.Hashes = slices.Grow(t.Entries, freeCount), slices.Grow(t.Hashes, freeCount)
	if isStringKey[K]() {
		t.fingerprints = slices.Grow(t.fingerprints, freeCount)
	}
	for i, hash := range t.Hashes {
		slot := int(hash) & (slotCount - 1)
		for t.slots[slot] != 0 {
			slot = (slot + 1) & (slotCount - 1)
		}
		t.slots[slot] = uint32(i + 1)
	}
}

// InsertBlock adds the entries whose keys are new, and returns the index in t.Entries
// of each entry's key, which is valid until the next call. There are at most
// BlockLength entries. hashes is from HashKeys, or else nil.
func (t *Table[K, V]) InsertBlock(entries []Entry[K, V], hashes []uint32) (indices []uint32) {
	t.Reserve(len(entries))
	var missingHashes []uint32
	if hashes == nil {
		hashes, missingHashes = t.hashBuffer[:], t.hashBuffer[:]
	}
	indices, hashes = t.indices[:len(entries)], hashes[:len(entries)]
	oldCount := len(t.Entries)
	if isStringKey[K]() {
		scanStrings(t.fingerprints[oldCount:oldCount+len(entries)], missingHashes, entries)
		t.probeStrings(entries, hashes, indices)
	} else {
		if missingHashes != nil {
			HashKeys(missingHashes, entries)
		}
		t.Entries = probeSlots(t.slots, t.Entries, entries, hashes, indices)
	}
	if len(t.Entries) > oldCount {
		t.Hashes = t.Hashes[:len(t.Entries)]
		for i, index := range indices {
			t.Hashes[index] = hashes[i]
		}
	}
	return indices
}

// probeSlots is the inner loop of InsertBlock, and returns stored with the new entries.
//
// Whether a key is new is unpredictable, so no branch depends on it: each entry is
// first copied past the end of stored, where an empty slot finds it.
func probeSlots[K comparable, V any](slots []uint32, stored, entries []Entry[K, V], hashes, indices []uint32) []Entry[K, V] {
	count, stored := uint32(len(stored)), stored[:cap(stored)]
	hashes, indices = hashes[:len(entries)], indices[:len(entries)]
	for i := range entries {
		stored[count] = entries[i]
		for slot := int(hashes[i]); ; slot++ {
			slot &= len(slots) - 1
			index := slots[slot] - 1
			isEmpty := index >> 31
			index += -isEmpty & (count + 1)
			if stored[index].Key == entries[i].Key || isEmpty != 0 { // a NaN is not equal to its copy
				slots[slot], indices[i] = index+1, index
				count += isEmpty
				break
			}
		}
	}
	return stored[:count]
}

// Merge adds entries in order. If a key is present, its value becomes merge of that
// and the entry's, or stays if merge is nil. hashes is from HashKeys, or else nil.
func (t *Table[K, V]) Merge(entries []Entry[K, V], hashes []uint32, merge func(a, b V) V) {
	for len(entries) > 0 {
		block, oldCount := entries[:min(BlockLength, len(entries))], len(t.Entries)
		// Probing in a loop without calls keeps its variables in registers.
		indices := t.InsertBlock(block, hashes)
		switch {
		case merge == nil:
		case len(t.Entries) == oldCount:
			for i, index := range indices {
				value := &t.Entries[index].Value
				*value = merge(*value, block[i].Value)
			}
		default:
			for _, i := range t.findDuplicates(indices, uint32(oldCount)) {
				value := &t.Entries[indices[i]].Value
				*value = merge(*value, block[i].Value)
			}
		}
		entries = entries[len(block):]
		if hashes != nil {
			hashes = hashes[len(block):]
		}
	}
}

// findDuplicates returns the offsets in indices of the entries that InsertBlock did
// not add. The table had count entries before.
func (t *Table[K, V]) findDuplicates(indices []uint32, count uint32) []uint8 {
	duplicateCount := 0
	for i, index := range indices {
		t.duplicates[uint8(duplicateCount)] = uint8(i)
		newCount := max(count, index+1)
		duplicateCount += int(1 - (newCount - count))
		count = newCount
	}
	return t.duplicates[:duplicateCount]
}
