package csrc

import "math/bits"

// maxInsertion is the longest slice that insertionSort is faster for.
const maxInsertion = 16

func sortGo[K key](xs []K, o order, sampledDepth int) {
	least := K(1) << (8*sizeOf[K]() - 1)
	toKeys(xs, o)
	quicksort(xs, least, ^least, sampledDepth)
	fromKeys(xs, o)
}

func partitionGo[K key](xs []K, o order, bound K) int {
	toKeys(xs, o)
	n := partition(xs, bound)
	fromKeys(xs, o)
	return n
}

// quicksort sorts keys that lie from least to greatest. quicksort.h does the same.
//
// Each partition splits that range of keys as well as the slice, and a range of
// one key is sorted, so repeated keys finish early. The first levels, up to
// sampledDepth of them, split at a guess of the median. Deeper ones, which only a
// adversarial input reaches, halve the range, so at most 65 more can follow.
func quicksort[K key](ks []K, least, greatest K, sampledDepth int) {
	for ; least < greatest; sampledDepth-- {
		if len(ks) <= maxInsertion {
			insertionSort(ks)
			return
		}
		bound := least>>1 + greatest>>1
		if sampledDepth > 0 {
			bound = guessMedian(ks)
		}
		bound = max(least, min(bound, greatest-1))
		n := partition(ks, bound)
		quicksort(ks[:n], least, bound, sampledDepth-1)
		ks, least = ks[n:], bound+1
	}
}

// partition moves the keys that are at most bound to the front and counts them.
// It always swaps, because that costs less than a mispredicted branch.
func partition[K key](ks []K, bound K) int {
	n := 0
	for i, k := range ks {
		ks[i] = ks[n]
		ks[n] = k
		n += boolToInt(k <= bound)
	}
	return n
}

// boolToInt compiles to no branch.
func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

// insertionSort has no branch that depends on the keys.
func insertionSort[K key](ks []K) {
	for i, k := range ks {
		for j, sorted := range ks[:i] {
			ks[j], k = min(sorted, k), max(sorted, k)
		}
		ks[i] = k
	}
}

// guessMedian returns the median of three keys, or in a long slice the median
// of three such medians.
func guessMedian[K key](ks []K) K {
	s := indexGenerator(len(ks))
	if len(ks) < 128 {
		return medianOfThirds(ks, &s)
	}
	third := len(ks) / 3
	a, b, c := ks[:third], ks[third:2*third], ks[2*third:]
	return getMedian(medianOfThirds(a, &s), medianOfThirds(b, &s), medianOfThirds(c, &s))
}

func medianOfThirds[K key](ks []K, s *indexGenerator) K {
	third := len(ks) / 3
	return getMedian(ks[s.nextIndex(third)], ks[third+s.nextIndex(third)], ks[2*third+s.nextIndex(third)])
}

func getMedian[K key](a, b, c K) K { return max(min(a, b), min(max(a, b), c)) }

// An indexGenerator generates indices that bear no relation to patterns in the input.
type indexGenerator uint64

func (s *indexGenerator) nextIndex(limit int) int {
	*s = *s*6364136223846793005 + 1442695040888963407
	i, _ := bits.Mul64(uint64(*s), uint64(limit))
	return int(i)
}
