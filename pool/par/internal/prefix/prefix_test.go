package prefix

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestCountSharedBytes(t *testing.T) {
	a := strings.Repeat("x", 600)
	for sharedLen := range len(a) {
		for _, b := range []string{strings.Clone(a[:sharedLen]), a[:sharedLen] + "y" + a[sharedLen:]} {
			if actual := countSharedBytes(a, b); actual != sharedLen {
				t.Fatalf("%d shared bytes, expected %d", actual, sharedLen)
			}
		}
	}
}

// sortRounds sorts words as package par does, and returns how many words it packed.
func sortRounds(l Layout, words []int64, strs []string, offset int) (packedCount int) {
	if len(words) < 3 {
		slices.SortStableFunc(words, func(a, b int64) int { return strings.Compare(strs[l.GetIndex(a)], strs[l.GetIndex(b)]) })
		return 0
	}
	reference := l.ChooseReference(words, strs, offset)
	l.Pack(words, strs, offset, reference)
	slices.Sort(words)
	for packedCount = len(words); len(words) > 0; {
		tiedCount := l.CountTied(words, words[0])
		if l.HasMoreBytes(words[0]) {
			packedCount += sortRounds(l, words[:tiedCount], strs, offset+l.CountCoveredBytes(words[0], len(reference)))
		}
		words = words[tiedCount:]
	}
	return packedCount
}

func TestStringsThatDivergeAtManyOffsetsTakeFewRounds(t *testing.T) {
	const n = 2000
	text, r := strings.Repeat("m", 5000), rand.New(rand.NewPCG(1, 1))
	for _, suffixes := range [][]string{{""}, {"a"}, {"z"}, {"", "\x00", "a", "z"}} {
		for _, stringCount := range []int{n, 1 << 20, 1 << 30} { // each has another layout
			l, strs, words := NewLayout(stringCount), make([]string, n), make([]int64, n)
			for i := range strs {
				strs[i], words[i] = text[:r.IntN(len(text))]+suffixes[r.IntN(len(suffixes))], int64(i)
			}
			if packedCount := sortRounds(l, words, strs, 0); packedCount > 3*n {
				t.Errorf("suffixes %q, %+v: packed %d words, expected at most %d", suffixes, l, packedCount, 3*n)
			}
			if !slices.IsSortedFunc(words, func(a, b int64) int { return strings.Compare(strs[l.GetIndex(a)], strs[l.GetIndex(b)]) }) {
				t.Errorf("suffixes %q, %+v: not sorted", suffixes, l)
			}
		}
	}
}
