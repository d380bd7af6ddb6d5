package prefix

import (
	"github.com/forkjoin/forkjoin/csrc"
	"github.com/forkjoin/forkjoin/pool/par/internal/cmpsort"
)

const (
	// minFrequentTies is the fewest tied words of a sample that get a node.
	minFrequentTies = 4

	// maxTrieDepth bounds the rounds that a Trie adds to each string's sort.
	maxTrieDepth = 8
)

// A Trie holds the rounds that a sample of the strings needs for its frequent
// prefixes, such as the hosts and directories of URLs. A round on tied words misses
// the cache for each string. With the references fixed beforehand, a block of
// consecutive strings can go through all of these rounds while it is in the cache.
type Trie struct {
	// Buckets lists, in sorted order, where a word can leave the Trie: at a node,
	// before or after each of its children.
	Buckets []Bucket

	layout Layout
	strs   []string
	root   *node
}

// A Bucket describes the round that packed its words.
type Bucket struct{ Offset, ReferenceLen int }

type node struct {
	tiedWord  int64 // the least word of its parent's round that belongs to it
	offset    int
	reference string
	children  []*node // by ascending tiedWord
}

// NewTrie returns the Trie of sampleLen of strs, from 3 to all of them, or nil if
// fewer than half of those have a frequent prefix.
func (l Layout) NewTrie(strs []string, sampleLen int) *Trie {
	indices, sample := make([]int, sampleLen), make([]int64, sampleLen)
	cmpsort.SampleIndices(indices, len(strs))
	for i, index := range indices {
		sample[i] = int64(index)
	}
	t := &Trie{layout: l, strs: strs, root: new(node)}
	if frequentCount := t.addChildren(t.root, sample, maxTrieDepth); frequentCount < sampleLen/2 {
		return nil
	}
	return t
}

// addChildren builds the subtree of parent from its words of the sample, and returns
// how many of them belong to a child.
func (t *Trie) addChildren(parent *node, sample []int64, depthLimit int) (frequentCount int) {
	l := t.layout
	parent.reference = l.ChooseReference(sample, t.strs, parent.offset)
	bucket := Bucket{parent.offset, len(parent.reference)}
	t.Buckets = append(t.Buckets, bucket)
	if depthLimit == 1 {
		return 0
	}
	l.Pack(sample, t.strs, parent.offset, parent.reference)
	csrc.Sort(sample)
	for len(sample) > 0 {
		word := sample[0]
		tiedCount := l.CountTied(sample, word)
		if tiedCount >= minFrequentTies && l.HasMoreBytes(word) {
			child := &node{tiedWord: word - int64(l.GetIndex(word)), offset: bucket.Offset + l.CountCoveredBytes(word, bucket.ReferenceLen)}
			t.addChildren(child, sample[:tiedCount], depthLimit-1)
			parent.children, t.Buckets = append(parent.children, child), append(t.Buckets, bucket)
			frequentCount += tiedCount
		}
		sample = sample[tiedCount:]
	}
	return frequentCount
}

// PackBlock packs fewer than 65,536 words, and arranges them by bucket. Bucket b is
// then words[starts[b]:starts[b+1]].
func (t *Trie) PackBlock(words []int64) (starts []uint16) {
	starts = t.packSubtree(t.root, words, 0, make([]uint16, 0, len(t.Buckets)+1))
	return append(starts, uint16(len(words)))
}

// packSubtree packs words[lo:], and appends the starts of parent's buckets.
func (t *Trie) packSubtree(parent *node, words []int64, lo int, starts []uint16) []uint16 {
	starts = append(starts, uint16(lo))
	if lo < len(words) {
		t.layout.Pack(words[lo:], t.strs, parent.offset, parent.reference)
	}
	if len(parent.children) > 0 {
		csrc.Sort(words[lo:])
	}
	for _, child := range parent.children {
		for lo < len(words) && words[lo] < child.tiedWord {
			lo++
		}
		hi := lo + t.layout.CountTied(words[lo:], child.tiedWord)
		starts = append(t.packSubtree(child, words[:hi], lo, starts), uint16(hi))
		lo = hi
	}
	return starts
}
