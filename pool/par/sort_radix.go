package par

import (
	"math/bits"
	"slices"

	"github.com/forkjoin/forkjoin/pool/par/internal/cmpsort"
	"github.com/forkjoin/forkjoin/pool/par/internal/radix"
)

const (
	// A radix pass aims at buckets of radixBucketLen elements, within these digit widths.
	radixBucketLen             = radix.MaxLeafLen / 4
	minRadixBits, maxRadixBits = 5, 11

	// maxRadixDepth is how many passes consistent keys can need: one by a sample's
	// range, and one for each digit.
	maxRadixDepth = 1 + (64+minRadixBits-1)/minRadixBits
)

// radixSort stably sorts xs from the most significant digit down.
func radixSort[E any](xs []E, rank radix.Ranker[E]) {
	if len(xs) <= radix.MaxLeafLen {
		radix.SortLeaf(xs, slices.Clone(xs), []radix.Block{{Starts: []uint16{0, uint16(len(xs))}}}, 0, rank)
		return
	}
	// The range of a sample saves a pass over xs, and is seldom widened by a few
	// extreme keys. The first and last buckets take the keys outside of it.
	var indices [256]int
	cmpsort.SampleIndices(indices[:], len(xs))
	sampleRange, ranks := radix.EmptyRange, make([]uint64, 1)
	for _, i := range indices {
		rank(ranks, xs[i:i+1])
		sampleRange = sampleRange.Union(radix.Range{Min: ranks[0], Max: ranks[0]})
	}
	sortByTopDigit(xs, makeUninitialized[E](len(xs)), sampleRange, maxRadixDepth, rank)
}

// sortByTopDigit sorts xs by the top digit of keyRange, and then each bucket by the
// following ones. Only inconsistent keys reach depthLimit.
func sortByTopDigit[E any](xs, buffer []E, keyRange radix.Range, depthLimit int, rank radix.Ranker[E]) {
	digit := keyRange.GetTopDigit(min(max(bits.Len(uint((len(xs)-1)/radixBucketLen)), minRadixBits), maxRadixBits))
	blocks, bounds := sortBlocksByDigit(buffer, xs, digit, rank)
	collectBuckets(xs, buffer, blocks, bounds, rank)

	// The long buckets remain. Their parts of buffer are free only now.
	var longBuckets []int
	for b := range digit.BucketCount {
		if bounds[b+1]-bounds[b] > radix.MaxLeafLen && depthLimit > 1 {
			longBuckets = append(longBuckets, b)
		}
	}
	forkEach(len(longBuckets), func(i int) {
		lo, hi := bounds[longBuckets[i]], bounds[longBuckets[i]+1]
		if bucketRange := findRankRange(xs[lo:hi], rank); bucketRange.Min < bucketRange.Max {
			sortByTopDigit(xs[lo:hi], buffer[lo:hi], bucketRange, depthLimit-1, rank)
		}
	})
}

// sortBlocksByDigit copies each block of xs to buffer in order of digit. Bucket b
// belongs in xs[bounds[b]:bounds[b+1]].
func sortBlocksByDigit[E any](buffer, xs []E, digit radix.Digit, rank radix.Ranker[E]) (blocks []radix.Block, bounds []int) {
	parts := makeSortBlocks(xs, min(splitSortBlocks(xs, minPassBlock).size, radix.MaxBlockLen))
	blocks = make([]radix.Block, parts.count)
	parts.forEach(func(b, lo, hi int) {
		blocks[b] = radix.Block{Offset: lo, Starts: radix.SortBlock(buffer[lo:hi], xs[lo:hi], digit, rank)}
	})
	return blocks, findBucketBounds(blocks)
}

// findBucketBounds returns the index at which each bucket of blocks starts once they
// are collected, and lastly the number of elements.
func findBucketBounds(blocks []radix.Block) []int {
	// A bucket starts after what each block has before it.
	bounds := make([]int, len(blocks[0].Starts))
	splitSortBlocks(bounds, 4*minPassBlock/len(blocks)+32).forEach(func(_, lo, hi int) {
		for _, block := range blocks {
			for b, start := range block.Starts[lo:hi] {
				bounds[lo+b] += int(start)
			}
		}
	})
	return bounds
}

// collectBuckets moves each bucket from buffer to xs, and sorts the short ones.
func collectBuckets[E any](xs, buffer []E, blocks []radix.Block, bounds []int, rank radix.Ranker[E]) {
	// After a panic only buffer has every element. forkEach waits for every call
	// that has begun, so the deferred call runs alone.
	isComplete := false
	defer func() {
		if !isComplete {
			copy(xs, buffer)
		}
	}()
	forkEach(len(bounds)-1, func(b int) {
		bucket := xs[bounds[b]:bounds[b+1]]
		collectBucket(bucket, buffer, blocks, b)
		if len(bucket) <= radix.MaxLeafLen {
			radix.SortLeaf(bucket, buffer, blocks, b, rank)
		}
	})
	isComplete = true
}

// collectBucket is [radix.CollectBucket], in parallel if the bucket is long.
func collectBucket[E any](dst, buffer []E, blocks []radix.Block, bucket int) {
	if len(dst) <= radix.MaxLeafLen {
		radix.CollectBucket(dst, buffer, blocks, bucket)
		return
	}
	groups := splitSortBlocks(blocks, len(blocks)/(len(dst)/minPassBlock)+1)
	starts := make([]int, groups.count)
	for g := 1; g < groups.count; g++ {
		starts[g] = starts[g-1] + radix.CountBucket(blocks[groups.getStart(g-1):groups.getStart(g)], bucket)
	}
	groups.forEach(func(g, lo, hi int) { radix.CollectBucket(dst[starts[g]:], buffer, blocks[lo:hi], bucket) })
}

// findRankRange is [radix.FindRange] in parallel.
func findRankRange[E any](xs []E, rank radix.Ranker[E]) radix.Range {
	blocks := splitSortBlocks(xs, minPassBlock)
	blockRanges := make([]radix.Range, blocks.count)
	blocks.forEach(func(b, lo, hi int) { blockRanges[b] = radix.FindRange(xs[lo:hi], rank) })
	whole := radix.EmptyRange
	for _, blockRange := range blockRanges {
		whole = whole.Union(blockRange)
	}
	return whole
}
