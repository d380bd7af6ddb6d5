package par

import (
	"math/bits"
	"slices"
	"sort"
	"strings"
	"unsafe"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par/internal/cmpsort"
	"github.com/forkjoin/forkjoin/pool/par/internal/prefix"
	"github.com/forkjoin/forkjoin/pool/par/internal/radix"
)

const (
	// minPackedStrings is the fewest strings that repay allocating their words.
	minPackedStrings = 256

	// maxComparedValues is the most distinct strings in a sample that are sorted by
	// comparison, which then takes only a few passes.
	maxComparedValues = 16

	// maxComparedTies is the most tied words that are sorted by comparing strings.
	maxComparedTies = 8

	// minStringBlock is the shortest block of a pass that follows a pointer for
	// each element.
	minStringBlock = 2048

	// minTrieStrings is the fewest strings that are too many for the caches.
	minTrieStrings = 1 << 18

	// The strings of a trie's block fit the L2 cache and the TLB. A longer sample
	// would find prefixes that a block has too seldom to repay a round.
	trieBlockLen, maxTrieSampleLen = 1 << 13, 1 << 13
)

func sortStrings(xs []string) {
	if len(xs) < minPackedStrings {
		slices.Sort(xs)
		return
	}
	switch {
	case trySortPresortedValues(xs):
	case !cmpsort.HasFewValues(xs, maxComparedValues):
		sortStringsByPrefix(xs)
	case len(xs) < minParallelNumbers:
		slices.Sort(xs)
	default:
		newComparisonSorter(strings.Compare).sort(xs, minComparisonLeaf)
	}
}

func sortStringsByPrefix(xs []string) {
	// A word is free once it has been read, so it buffers its string's length.
	words, layout := sortStringIndices(xs)
	pointers := make([]*byte, len(xs))
	blocks := splitSortBlocks(xs, minPassBlock)
	blocks.forEach(func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			s := xs[layout.GetIndex(words[i])]
			pointers[i], words[i] = unsafe.StringData(s), int64(len(s))
		}
	})
	blocks.forEach(func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			xs[i] = unsafe.String(pointers[i], words[i])
		}
	})
}

// sortStringIndices returns a word for each of strs, in stably sorted order. See
// package prefix.
func sortStringIndices(strs []string) (words []int64, layout prefix.Layout) {
	words = makeIndexWords(len(strs))
	s, budget := &stringSorter{strs, prefix.NewLayout(len(strs))}, 5*bits.Len(uint(len(strs)))
	if len(strs) >= minTrieStrings {
		if trie := s.layout.NewTrie(strs, min(len(strs)/128, maxTrieSampleLen)); trie != nil {
			return s.sortByTrie(words, trie, budget), s.layout
		}
	}
	s.sortGroup(stringGroup{words: words, budget: budget})
	return words, s.layout
}

// makeIndexWords returns n words that have only their index.
func makeIndexWords(n int) []int64 {
	words := makeUninitialized[int64](n)
	splitSortBlocks(words, 4*minPassBlock).forEach(func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			words[i] = int64(i)
		}
	})
	return words
}

type stringSorter struct {
	strs   []string
	layout prefix.Layout
}

// A stringGroup is the words of strings that agree in their first offset bytes.
type stringGroup struct {
	words  []int64
	offset int

	// budget bounds the comparisons of words that each string may yet take part
	// in. Strings that defeat the samples exhaust it, and are then compared
	// directly, which keeps the whole sort O(n log n).
	budget int
}

// A packedGroup is a stringGroup, or a part of one, whose words are packed.
type packedGroup struct {
	stringGroup
	referenceLen int
}

// sortByTrie returns words in sorted order. It uses their slice as a buffer.
func (s *stringSorter) sortByTrie(words []int64, trie *prefix.Trie, budget int) (sorted []int64) {
	parts := makeSortBlocks(words, trieBlockLen)
	blocks := make([]radix.Block, parts.count)
	parts.forEach(func(b, lo, hi int) { blocks[b] = radix.Block{Offset: lo, Starts: trie.PackBlock(words[lo:hi])} })
	sorted, bounds := makeUninitialized[int64](len(words)), findBucketBounds(blocks)
	forkEach(len(trie.Buckets), func(b int) {
		if bucket := sorted[bounds[b]:bounds[b+1]]; len(bucket) > 0 {
			collectBucket(bucket, words, blocks, b)
			s.sortPacked(packedGroup{stringGroup{bucket, trie.Buckets[b].Offset, budget}, trie.Buckets[b].ReferenceLen})
		}
	})
	return sorted
}

// sortGroup sorts g, whose words are in order of index.
func (s *stringSorter) sortGroup(g stringGroup) {
	switch {
	case len(g.words) <= maxComparedTies:
		slices.SortStableFunc(g.words, func(a, b int64) int { return s.compareSuffixes(a, b, g.offset) })
	case len(g.words) <= minStringBlock && s.isSorted(g): // as duplicates are
	case g.budget <= 0:
		sortStable(g.words, func(a, b int64) int { return s.compareSuffixes(a, b, g.offset) })
	default:
		reference := s.layout.ChooseReference(g.words, s.strs, g.offset)
		s.packWords(g, reference)
		s.sortPacked(packedGroup{g, len(reference)})
	}
}

func (s *stringSorter) sortPacked(g packedGroup) {
	quicksortNumbers(g.words)
	g.budget -= bits.Len(uint(len(g.words)))
	if len(g.words) <= minStringBlock {
		s.sortTies(g)
	} else {
		s.sortManyTies(g)
	}
}

// sortManyTies is a function of its own, so that only long groups allocate a closure.
func (s *stringSorter) sortManyTies(g packedGroup) {
	runTask(func(w *pool.Worker) { s.forkTies(w, g) })
}

func (s *stringSorter) isSorted(g stringGroup) bool {
	return slices.IsSortedFunc(g.words, func(a, b int64) int { return s.compareSuffixes(a, b, g.offset) })
}

// compareSuffixes compares the strings of two words from offset on.
func (s *stringSorter) compareSuffixes(a, b int64, offset int) int {
	return strings.Compare(s.strs[s.layout.GetIndex(a)][offset:], s.strs[s.layout.GetIndex(b)][offset:])
}

// packWords is [prefix.Layout.Pack] in parallel.
func (s *stringSorter) packWords(g stringGroup, reference string) {
	if len(g.words) < 2*minStringBlock {
		s.layout.Pack(g.words, s.strs, g.offset, reference)
		return
	}
	splitSortBlocks(g.words, minStringBlock).forEach(func(_, lo, hi int) {
		s.layout.Pack(g.words[lo:hi], s.strs, g.offset, reference)
	})
}

// forkTies is sortTies in parallel.
func (s *stringSorter) forkTies(w *pool.Worker, g packedGroup) {
	words, mid := g.words, len(g.words)/2
	if len(words) <= minStringBlock {
		s.sortTies(g)
		return
	}
	// Split at the nearer end of the middle word's ties.
	lo := sort.Search(mid, func(i int) bool { return s.layout.IsTied(words[i], words[mid]) })
	hi := mid + sort.Search(len(words)-mid, func(i int) bool { return !s.layout.IsTied(words[mid+i], words[mid]) })
	split := hi
	if lo > len(words)-hi {
		split = lo
	}
	if split == len(words) {
		s.sortTiedRun(g, words)
		return
	}
	low, high := g, g
	low.words, high.words = words[:split], words[split:]
	pool.Both(w, s.forkTies, low, high)
}

// sortTies sorts each run of tied words in g, whose words are sorted as numbers.
func (s *stringSorter) sortTies(g packedGroup) {
	words, layout := g.words, s.layout
	for hi := 1; hi < len(words); hi++ {
		if !layout.IsTied(words[hi-1], words[hi]) {
			continue
		}
		lo := hi - 1
		hi += layout.CountTied(words[hi:], words[lo])
		s.sortTiedRun(g, words[lo:hi])
	}
}

// sortTiedRun sorts run, which is tied words of g.
func (s *stringSorter) sortTiedRun(g packedGroup, run []int64) {
	if s.layout.HasMoreBytes(run[0]) {
		s.sortGroup(stringGroup{run, g.offset + s.layout.CountCoveredBytes(run[0], g.referenceLen), g.budget})
	}
}
