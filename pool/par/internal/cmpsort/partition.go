package cmpsort

import "math/bits"

// batchLen is how many elements Partition classifies at a time, one to a bit.
const batchLen = 64

// Ties says whether a partition moves the pivot's equals to the front.
type Ties bool

const (
	WithoutTies Ties = false
	WithTies    Ties = true
)

// Partition moves the elements less than pivot, and with ties those equal to
// it, to the front of xs, and returns how many they are. It compares each once.
//
// It records the misplaced elements of a batch at each end without branching, and
// then swaps them in pairs, as in Edelkamp and Weiß's BlockQuicksort.
func Partition[E any](xs []E, pivot E, ties Ties, cmp func(a, b E) int) int {
	var front, back []E             // the latest batch at each end
	var frontHighs, backLows uint64 // their misplaced elements
	lo, hi := 0, len(xs)            // the unclassified elements
	for lo < hi {
		length := min(hi-lo, batchLen)
		if frontHighs == 0 {
			front = xs[lo : lo+length]
			frontHighs = classifyBatch(front, pivot, ties, cmp) ^ makeMask(length)
			lo += length
		} else {
			back = xs[hi-length : hi]
			backLows = classifyBatch(back, pivot, ties, cmp)
			hi -= length
		}
		frontHighs, backLows = swapPairs(front, back, frontHighs, backLows)
	}

	// The batches are now adjacent, and at most one has misplaced elements.
	batch, lows := back, backLows
	if frontHighs != 0 {
		batch, lows = front, frontHighs^makeMask(len(front))
		lo -= len(front)
	}
	lowCount := bits.OnesCount64(lows)
	swapPairs(batch, batch, makeMask(lowCount)&^lows, lows&^makeMask(lowCount))
	return lo + lowCount
}

// swapPairs swaps the elements of a that aMask selects with those of b that bMask
// selects, until either mask is empty, and returns what is left of the masks.
func swapPairs[E any](a, b []E, aMask, bMask uint64) (uint64, uint64) {
	for ; aMask != 0 && bMask != 0; aMask, bMask = aMask&(aMask-1), bMask&(bMask-1) {
		i, j := bits.TrailingZeros64(aMask), bits.TrailingZeros64(bMask)
		a[i], b[j] = b[j], a[i]
	}
	return aMask, bMask
}

// classifyBatch returns a mask with bit i set if xs[i] belongs in front.
func classifyBatch[E any](xs []E, pivot E, ties Ties, cmp func(a, b E) int) (mask uint64) {
	if ties == WithTies {
		for i := len(xs) - 1; i >= 0; i-- {
			mask = 2*mask + getSignBit(cmp(pivot, xs[i]))
		}
		return mask ^ makeMask(len(xs))
	}
	for i := len(xs) - 1; i >= 0; i-- {
		mask = 2*mask + getSignBit(cmp(xs[i], pivot))
	}
	return mask
}
