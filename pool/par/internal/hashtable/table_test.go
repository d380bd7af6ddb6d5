package hashtable

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Each hash is shared by a quarter of the keys, and its probes wrap around the slots.
func TestMergeWithCollidingHashesEqualsMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var table Table[int, int]
	for _, keyCount := range []int{500, 1, 30} {
		var entries, expected []Entry[int, int]
		var hashes []uint32
		indexByKey := map[int]int{}
		for value := range 2000 {
			entry := Entry[int, int]{Key: random.IntN(keyCount), Value: value}
			entries, hashes = append(entries, entry), append(hashes, ^uint32(entry.Key%4))
			if index, ok := indexByKey[entry.Key]; ok {
				expected[index].Value = 3*expected[index].Value + value
			} else {
				indexByKey[entry.Key], expected = len(expected), append(expected, entry)
			}
		}
		table.ResetToSameSize()
		table.Merge(entries, hashes, func(a, b int) int { return 3*a + b })
		if !slices.Equal(table.Entries, expected) {
			t.Errorf("%d keys: entries are %v, expected %v", keyCount, table.Entries, expected)
		}
	}
}

// The keys differ in one byte or in their length. With equal hashes only the comparison tells them apart.
func TestSimilarStringKeysAreDistinct(t *testing.T) {
	var entries []Entry[string, int]
	for _, length := range append(rand.Perm(35), 255, 256, 257) {
		zeros := strings.Repeat("\x00", length)
		entries = append(entries, Entry[string, int]{Key: zeros, Value: 1})
		for offset := range min(length, 35) {
			entries = append(entries, Entry[string, int]{Key: zeros[:offset] + "\x01" + zeros[offset+1:], Value: 1})
		}
	}
	computedHashes := make([]uint32, len(entries))
	HashKeys(computedHashes, entries)
	equalHashes := make([]uint32, len(entries))
	for _, hashes := range [][2][]uint32{{equalHashes, equalHashes}, {nil, computedHashes}} {
		var table Table[string, int]
		for _, passHashes := range hashes {
			table.Merge(entries, passHashes, func(a, b int) int { return a + b })
		}
		isDoubled := func(actual, entry Entry[string, int]) bool { return actual.Key == entry.Key && actual.Value == 2 }
		if !slices.EqualFunc(table.Entries, entries, isDoubled) {
			t.Errorf("the table has %d entries, expected each of %d keys with the value 2", len(table.Entries), len(entries))
		}
	}
	slices.Sort(computedHashes)
	if count := len(slices.Compact(computedHashes)); count < len(entries)-5 {
		t.Errorf("%d keys have %d distinct hashes, expected about as many", len(entries), count)
	}
}

func TestStridedIntegerKeysSpreadOverSlotsAndPartitions(t *testing.T) {
	const keyCount = 4096
	entries, hashes := make([]Entry[uint64, struct{}], keyCount), make([]uint32, keyCount)
	for shift := range 53 {
		for i := range entries {
			entries[i].Key = uint64(i) << shift
		}
		HashKeys(hashes, entries)
		var lowCounts, highCounts [256]int
		for _, hash := range hashes {
			lowCounts[uint8(hash)]++
			highCounts[hash>>24]++
		}
		// The mean is 16, and a random hash exceeds 80 with a probability under 1e-25.
		if maxCount := max(slices.Max(lowCounts[:]), slices.Max(highCounts[:])); maxCount > 80 {
			t.Errorf("stride 1<<%d: %d of %d hashes share a byte, expected about 16", shift, maxCount, keyCount)
		}
	}
}
