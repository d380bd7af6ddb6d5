package prefix

import (
	"math/bits"
	"slices"

	"github.com/forkjoin/forkjoin/pool/par/internal/cmpsort"
)

// ChooseReference returns the reference for the bytes from offset on of at least
// three words' strings. That is what a sample of them has in common, unless most of
// the sample would then be tied. So the largest group of ties is expected to halve.
func (l Layout) ChooseReference(words []int64, strs []string, offset int) string {
	const minSampleLen, maxSampleLen = 3, 9
	var indices [maxSampleLen]int
	var buffer [maxSampleLen]string
	sample := buffer[:min(minSampleLen+len(words)/32*2, maxSampleLen)]
	cmpsort.SampleIndices(indices[:len(sample)], len(words))
	for i := range sample {
		sample[i] = strs[l.GetIndex(words[indices[i]])][offset:]
	}
	slices.Sort(sample)

	// Sorted strings have in common what the first and the last do.
	referenceLen := countSharedBytes(sample[0], sample[len(sample)-1])
	for len(sample) > 2 {
		majorityLen, minSharedLen := len(sample)/2+1, referenceLen+l.byteCount
		var majority []string
		for i := range len(sample) - majorityLen + 1 {
			if sharedLen := countSharedBytes(sample[i], sample[i+majorityLen-1]); sharedLen >= minSharedLen {
				majority, referenceLen, minSharedLen = sample[i:i+majorityLen], sharedLen, sharedLen+1
			}
		}
		if majority == nil {
			break
		}
		sample = majority
	}
	// A quarter of the keys must be able to count its bytes.
	return sample[0][:min(uint64(referenceLen), 1<<(8*l.byteCount-1))]
}

// countSharedBytes returns the length of the longest common prefix of a and b.
func countSharedBytes(a, b string) int {
	limit, n := min(len(a), len(b)), 0
	// The runtime compares with vectors, and not at all if the addresses are equal.
	const minVectorLen = 64
	if limit >= minVectorLen {
		if a[:limit] == b[:limit] {
			return limit
		}
		for stride := limit / 2; stride >= minVectorLen; stride /= 2 {
			if a[n:n+stride] == b[n:n+stride] {
				n += stride
			}
		}
	}
	for ; n+8 <= limit; n += 8 {
		if difference := loadUint64(a[n:]) ^ loadUint64(b[n:]); difference != 0 {
			return n + bits.LeadingZeros64(difference)/8
		}
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

func loadUint64(s string) uint64 {
	_ = s[7]
	return uint64(s[0])<<56 | uint64(s[1])<<48 | uint64(s[2])<<40 | uint64(s[3])<<32 |
		uint64(s[4])<<24 | uint64(s[5])<<16 | uint64(s[6])<<8 | uint64(s[7])
}
