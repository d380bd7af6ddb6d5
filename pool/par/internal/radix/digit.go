package radix

// MaxBlockLen is the longest input of SortBlock. Its indices fit a uint16.
const MaxBlockLen = 1 << 15

// A Digit divides a Range into buckets of equal width. Ranks outside of the
// Range belong to the first or the last bucket.
type Digit struct {
	BucketCount int
	Shift       int // bits left to sort within a bucket
	base        uint64
}

// GetTopDigit returns the most significant digit, of at most bitCount bits, that
// tells the ranks in r apart.
func (r Range) GetTopDigit(bitCount int) Digit {
	shift := max(0, r.BitLen()-bitCount)
	return Digit{BucketCount: int((r.Max-r.Min)>>shift) + 1, Shift: shift, base: r.Min}
}

// getBucket has a predictable branch, as few ranks are outside of the range.
func getBucket(rank, base uint64, shift, bucketCount int) int {
	bucket := (rank - base) >> (shift & 63)
	if bucket < uint64(bucketCount) && rank >= base {
		return int(bucket)
	}
	if rank < base {
		return 0
	}
	return bucketCount - 1
}

// SortBlock stably copies src to dst in order of one digit, and ranks each element
// once. Bucket b is then dst[starts[b]:starts[b+1]].
func SortBlock[E any](dst, src []E, d Digit, rank Ranker[E]) (starts []uint16) {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	buckets := resize(&s.buckets, len(src))
	starts = make([]uint16, d.BucketCount+1)
	next := starts[1:] // first a bucket's size, then its start, and at last its end
	s.forEachBatch(len(src), func(ranks []uint64, lo, hi int) {
		rank(ranks, src[lo:hi])
		countBuckets(next, buckets[lo:hi], ranks, d)
	})
	var start uint16
	for b, size := range next {
		next[b], start = start, start+size
	}
	clear(dst) // This fetches dst into the cache much faster than scattered writes would.
	scatterElements(dst, src, buckets, next)
	return starts
}

//go:noinline
func countBuckets(sizes, buckets []uint16, ranks []uint64, d Digit) {
	buckets = buckets[:len(ranks)]
	for i, rank := range ranks {
		b := getBucket(rank, d.base, d.Shift, len(sizes))
		buckets[i] = uint16(b)
		sizes[b]++
	}
}

//go:noinline
func scatterElements[E any](dst, src []E, buckets, next []uint16) {
	src = src[:len(buckets)]
	for i, b := range buckets {
		index := next[b]
		next[b] = index + 1
		dst[index] = src[i]
	}
}

// A Block is one result of SortBlock, in a buffer that holds several.
type Block struct {
	Offset int
	Starts []uint16
}

// getSegment returns the indices in the buffer of the block's part of a bucket.
func (b Block) getSegment(bucket int) (lo, hi int) {
	return b.Offset + int(b.Starts[bucket]), b.Offset + int(b.Starts[bucket+1])
}

// CountBucket returns how many elements blocks have in a bucket.
func CountBucket(blocks []Block, bucket int) (count int) {
	for _, block := range blocks {
		lo, hi := block.getSegment(bucket)
		count += hi - lo
	}
	return count
}

// CollectBucket copies the elements that blocks have in a bucket to the start of dst.
func CollectBucket[E any](dst, buffer []E, blocks []Block, bucket int) {
	for _, block := range blocks {
		lo, hi := block.getSegment(bucket)
		dst = dst[copy(dst, buffer[lo:hi]):]
	}
}
