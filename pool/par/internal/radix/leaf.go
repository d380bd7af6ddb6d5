package radix

import (
	"math"
	"math/bits"

	"github.com/forkjoin/forkjoin/csrc"
)

const (
	// MaxLeafLen is the longest input of SortLeaf. Its scratch space fits an L2 cache.
	MaxLeafLen = 1 << 14

	// maxInsertionLen is the most tied words that are sorted by insertion.
	maxInsertionLen = 8
)

// SortLeaf stably sorts xs, of at most MaxLeafLen elements, which CollectBucket has
// filled with the same arguments. It ranks each element once and then fetches it
// from buffer again, so a panic in rank leaves xs unchanged.
func SortLeaf[E any](xs, buffer []E, blocks []Block, bucket int, rank Ranker[E]) {
	if len(xs) < 2 {
		return
	}
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	ranks, words := resize(&s.ranks, len(xs)), resize(&s.words, len(xs))
	rank(ranks, xs)
	l := leaf{ranks, bits.Len(uint(len(xs) - 1))}
	p := l.newPacking(getRange(ranks))
	packWords(words, ranks, p)
	l.sortPacked(words, p)

	sources := ranks // which are no longer needed
	findSources(sources, blocks, bucket)
	gatherElements(xs, buffer, sources, words, l.getIndexMask())
}

// findSources sets sources to the index in the buffer of each element of a bucket.
//
//go:noinline
func findSources(sources []uint64, blocks []Block, bucket int) {
	for _, block := range blocks {
		lo, hi := block.getSegment(bucket)
		for i := range sources[:hi-lo] {
			sources[i] = uint64(lo + i)
		}
		sources = sources[hi-lo:]
	}
}

//go:noinline
func gatherElements[E any](dst, buffer []E, sources []uint64, words []int32, indexMask int32) {
	dst = dst[:len(words)]
	for i, word := range words {
		dst[i] = buffer[sources[word&indexMask]]
	}
}

// A leaf sorts indices into ranks as words: the leading bits of a rank above its
// index. The vector sort of 32-bit numbers then does the work, stably, however the
// ranks are distributed.
type leaf struct {
	ranks     []uint64
	indexBits int
}

func (l leaf) getIndexMask() int32 { return 1<<l.indexBits - 1 }

// A packing selects the bits of a Range that fit in a word.
type packing struct {
	base             uint64
	shift, indexBits int
}

func (l leaf) newPacking(r Range) packing {
	return packing{r.Min, max(0, r.BitLen()-(32-l.indexBits)), l.indexBits}
}

func (p packing) makeWord(rank uint64, index int32) int32 {
	return int32((rank-p.base)>>(p.shift&63))<<(p.indexBits&31) ^ math.MinInt32 | index
}

//go:noinline
func packWords(words []int32, ranks []uint64, p packing) {
	words = words[:len(ranks)]
	for i, rank := range ranks {
		words[i] = p.makeWord(rank, int32(i))
	}
}

// sortPacked sorts words, which p has made, and then each run of them that p left
// too few bits to tell apart.
func (l leaf) sortPacked(words []int32, p packing) {
	csrc.Sort(words)
	if p.shift == 0 {
		return
	}
	indexMask := uint32(l.getIndexMask())
	for len(words) > 0 {
		words = words[findTie(words, indexMask):]
		n := 0
		for n < len(words) && uint32(words[n]^words[0]) <= indexMask {
			n++
		}
		l.sortTied(words[:n])
		words = words[n:]
	}
}

// findTie returns the index of the first word that differs from the next only in
// indexMask, or else len(words).
//
//go:noinline
func findTie(words []int32, indexMask uint32) int {
	for i := 1; i < len(words); i++ {
		if uint32(words[i]^words[i-1]) <= indexMask {
			return i - 1
		}
	}
	return len(words)
}

// sortTied sorts words, whose indices ascend, by their whole ranks.
func (l leaf) sortTied(words []int32) {
	ranks, indexMask := l.ranks, l.getIndexMask()
	if len(words) <= maxInsertionLen {
		for i := 1; i < len(words); i++ {
			for j := i; j > 0 && ranks[words[j]&indexMask] < ranks[words[j-1]&indexMask]; j-- {
				words[j], words[j-1] = words[j-1], words[j]
			}
		}
		return
	}
	r := EmptyRange
	for _, word := range words {
		rank := ranks[word&indexMask]
		r = r.Union(Range{rank, rank})
	}
	if r.Min == r.Max {
		return
	}
	p := l.newPacking(r)
	for i, word := range words {
		words[i] = p.makeWord(ranks[word&indexMask], word&indexMask)
	}
	l.sortPacked(words, p)
}
