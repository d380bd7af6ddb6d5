// Package prefix holds the serial steps of the parallel string sort.
//
// The sort represents each string by one int64, a word: a key, above a length, above
// the string's index. Sorting words as numbers sorts the strings by their keys,
// stably, without following a pointer. Words that differ only in their index are
// tied, and need another round.
//
// Keys are relative to a reference, a prefix that most strings of a round have. The
// key of such a string is its next few bytes. The key of any other is the number of
// bytes that it shares with the reference, as in offset-value coding. So one round
// also separates strings that diverge at many different offsets:
//
//	less than the reference  the lowest quarter of the keys, ascending by shared bytes
//	has the reference        the middle half, ascending by the next bytes
//	greater                  the highest quarter, descending by shared bytes
package prefix

import (
	"math"
	"math/bits"
)

// lengthBits holds the number of bytes in a key, or more than a key can have if the
// string continues after them. It tells "a" from "a\x00".
const lengthBits = 3

// A Layout is the division of words into fields, for one slice of strings.
type Layout struct {
	byteCount int // of a string in each key, which has one further bit
	indexBits int
}

// NewLayout returns the layout for stringCount strings.
func NewLayout(stringCount int) Layout {
	const maxByteCount = 1<<lengthBits - 2
	byteCount := min((63-lengthBits-bits.Len(uint(stringCount-1)))/8, maxByteCount)
	return Layout{byteCount, 63 - lengthBits - 8*byteCount}
}

// GetIndex returns the index of the string that word represents.
func (l Layout) GetIndex(word int64) int { return int(word & (1<<(l.indexBits&63) - 1)) }

// IsTied reports whether two words differ only in their index.
func (l Layout) IsTied(a, b int64) bool { return (a^b)>>(l.indexBits&63) == 0 }

// CountTied returns how many of the first words are tied with word.
func (l Layout) CountTied(words []int64, word int64) (count int) {
	for count < len(words) && l.IsTied(words[count], word) {
		count++
	}
	return count
}

// HasMoreBytes reports whether the string continues after the bytes that word covers.
func (l Layout) HasMoreBytes(word int64) bool {
	return int(word>>(l.indexBits&63))&(1<<lengthBits-1) > l.byteCount
}

// CountCoveredBytes returns how many bytes, from the offset of its round, the strings
// that are tied with word share. Its string must have more.
func (l Layout) CountCoveredBytes(word int64, referenceLen int) int {
	// Complementing the highest quarter maps it onto the lowest.
	if folded := word ^ ^(word >> 63); folded < math.MinInt64/2 {
		return int((folded - math.MinInt64) >> ((l.indexBits + lengthBits) & 63))
	}
	return referenceLen + l.byteCount
}

// Pack sets the key and the length of each word, from its string's bytes at offset
// and after. No string is shorter than offset.
func (l Layout) Pack(words []int64, strs []string, offset int, reference string) {
	byteMask, start := ^uint64(0)<<(64-8*l.byteCount), offset+len(reference)
	var batch [64]string
	for len(words) > 0 {
		n := min(len(words), len(batch))
		l.loadBatch(batch[:n], words, strs, offset, start+7)
		for i, s := range batch[:n] {
			index := int64(l.GetIndex(words[i]))
			if reference != "" && (len(s) < start || s[offset:start] != reference) {
				words[i] = l.encodeDivergence(s[offset:], reference) | index
				continue
			}
			var bytes uint64
			if start >= 8 { // Then one load suffices, however short the rest of s is.
				excess := getPositivePart(start + 8 - len(s))
				bytes = loadUint64(s[start-excess:]) << uint(8*excess)
			} else {
				bytes = loadBytes(s, start)
			}
			length := int64(min(len(s)-start, l.byteCount+1))
			words[i] = (int64(bytes&byteMask)^math.MinInt64)>>1 | length<<(l.indexBits&63) | index
		}
		words = words[n:]
	}
}

// encodeDivergence returns the key and the length of s, which lacks the prefix reference.
func (l Layout) encodeDivergence(s, reference string) int64 {
	sharedLen, keyShift := countSharedBytes(s, reference), (l.indexBits+lengthBits)&63
	key := math.MinInt64>>keyShift + int64(sharedLen)
	if sharedLen == len(s) {
		return key << keyShift
	}
	if s[sharedLen] > reference[sharedLen] {
		key = ^key
	}
	return key<<keyShift | int64(l.byteCount+1)<<(l.indexBits&63)
}

// loadBatch sets batch to the strings of the first words, and brings their bytes at
// first and last into the cache. Its loops have few instructions and no
// unpredictable branch, so their cache misses overlap. The result only keeps the
// compiler from removing the loads.
//
//go:noinline
func (l Layout) loadBatch(batch []string, words []int64, strs []string, first, last int) (sum byte) {
	for i, word := range words[:len(batch)] {
		batch[i] = strs[l.GetIndex(word)]
	}
	for _, s := range batch {
		if end := len(s) - 1; end >= first {
			sum += s[first] + s[last-getPositivePart(last-end)]
		}
	}
	return sum
}

// loadBytes returns the eight bytes of s from start on, big-endian and padded with
// zeros. Near the end of s it moves its loads back and shifts out the excess,
// because a branch on the length would be unpredictable.
func loadBytes(s string, start int) (x uint64) {
	if len(s) < 4 {
		for i := start; i < len(s); i++ {
			x |= uint64(s[i]) << (56 - 8*(i-start))
		}
		return x
	}
	highExcess, lowExcess := getPositivePart(start+4-len(s)), getPositivePart(start+8-len(s))
	return loadUint32(s[start-highExcess:])<<uint(32+8*highExcess) | loadUint32(s[start+4-lowExcess:])<<uint(8*lowExcess)
}

// getPositivePart is max(n, 0), which the compiler would make a branch where it
// computes an address.
func getPositivePart(n int) int { return n &^ (n >> (bits.UintSize - 1)) }

func loadUint32(s string) uint64 {
	_ = s[3]
	return uint64(uint32(s[0])<<24 | uint32(s[1])<<16 | uint32(s[2])<<8 | uint32(s[3]))
}
