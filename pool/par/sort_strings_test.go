package par

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/forkjoin/forkjoin/pool/par/internal/prefix"
)

// formatRecord maps keys of up to nine digits to strings in the same order.
func formatRecord(r sortRecord) string { return fmt.Sprintf("item-%010d", int64(r.key)+1e9) }

func makeRandomString(r *rand.Rand, alphabet string, maxLen int) string {
	s := make([]byte, r.IntN(maxLen+1))
	for i := range s {
		s[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(s)
}

var longPrefix = strings.Repeat("x", 2000)

// stringShapes give string i of n.
var stringShapes = map[string]func(r *rand.Rand, i, n int) string{
	"words":         func(r *rand.Rand, _, _ int) string { return makeRandomString(r, "abcdefghijklmnopqrstuvwxyz", 12) },
	"extreme bytes": func(r *rand.Rand, _, _ int) string { return makeRandomString(r, "\x00\x00\x7f\x80\xff", 20) },
	"only NUL":      func(r *rand.Rand, _, _ int) string { return makeRandomString(r, "\x00", 40) },
	"mostly empty":  func(r *rand.Rand, _, _ int) string { return makeRandomString(r, "ab", r.IntN(4)/3*9) },
	"paths": func(r *rand.Rand, _, _ int) string {
		return "https://" + makeRandomString(r, "ab", 1) + ".example.com/" + makeRandomString(r, "cd", 2) + "/index?id=" + makeRandomString(r, "01", 16)
	},
	"one lacks the prefix": func(r *rand.Rand, i, n int) string {
		if i == n/3+1 {
			return longPrefix[:r.IntN(70)]
		}
		return longPrefix[:70] + makeRandomString(r, "wxy", 9)
	},
	"extreme bytes in fields": func(r *rand.Rand, _, _ int) string {
		return makeRandomString(r, "\x00\xff", 3) + longPrefix[:9] + makeRandomString(r, "\x00\xff", 12)
	},
	"nested paths": func(r *rand.Rand, _, _ int) string {
		return strings.Repeat("/src", r.IntN(100)) + "/" + makeRandomString(r, "\x00st\xff", 3)
	},
	"prefixes of one string": func(r *rand.Rand, _, _ int) string { return longPrefix[:r.IntN(len(longPrefix))] },
}

func makeStrings(shape string, n int) []string {
	r, xs := rand.New(rand.NewPCG(5, uint64(n))), make([]string, n)
	for i := range xs {
		xs[i] = stringShapes[shape](r, i, n)
	}
	return xs
}

func TestSortOfStrings(t *testing.T) {
	pools := newSortPools(t, 1, 8, 2)
	for shape := range stringShapes {
		// Words hold six bytes of up to 1<<12 strings, and five of more.
		for i, n := range []int{minPackedStrings, 1 << 12, 1<<13 + 1} {
			input := makeStrings(shape, n)
			pools[i].mustRun(t, func() { makeSortCheck(t, shape, input)("Sort") })

			indices := make([]int, n)
			for i := range indices {
				indices[i] = i
			}
			expected := slices.Clone(indices)
			slices.SortStableFunc(expected, func(a, b int) int { return strings.Compare(input[a], input[b]) })
			pools[i].mustRun(t, func() { SortByKey(indices, func(i int) string { return input[i] }) })
			if !slices.Equal(indices, expected) {
				t.Errorf("SortByKey of %d %s strings differs from slices.SortStableFunc", n, shape)
			}
		}
	}
}

// The strings outside of the sample also reach the buckets between the nodes.
func TestStringSortByTrie(t *testing.T) {
	const n = 2*trieBlockLen + 5
	p, trieCount := newSortPools(t, 3)[0], 0
	for shape := range stringShapes {
		strs := makeStrings(shape, n)
		s, words := &stringSorter{strs, prefix.NewLayout(n)}, makeIndexWords(n)
		trie := s.layout.NewTrie(strs, n/4)
		if trie == nil {
			continue
		}
		trieCount++
		expected := slices.Clone(words)
		slices.SortStableFunc(expected, func(a, b int64) int { return s.compareSuffixes(a, b, 0) })
		p.mustRun(t, func() { words = s.sortByTrie(words, trie, 100) })
		if !slices.EqualFunc(words, expected, func(word, index int64) bool { return s.layout.GetIndex(word) == int(index) }) {
			t.Errorf("the order of %s strings differs from slices.SortStableFunc", shape)
		}
	}
	if trieCount < 2 || trieCount == len(stringShapes) {
		t.Errorf("%d of %d shapes have a trie, expected at least 2 but not all", trieCount, len(stringShapes))
	}
}

// Only strings that defeat the samples exhaust a real budget.
func TestStringSortFallsBackToComparisons(t *testing.T) {
	strs := makeStrings("nested paths", 1000)
	words := makeIndexWords(len(strs))
	s := &stringSorter{strs, prefix.NewLayout(len(strs))}
	s.sortGroup(stringGroup{words: words, budget: 1})
	if !s.isSorted(stringGroup{words: words}) {
		t.Error("not sorted")
	}
}

func TestSortOfStringsOfEveryOrder(t *testing.T) {
	for _, shape := range recordShapes {
		for _, n := range []int{300, minParallelSort + 1} {
			var input []string
			for _, r := range shape.makeRecords(n) {
				input = append(input, formatRecord(r))
			}
			makeSortCheck(t, shape.name, input)("common pool")
		}
	}
}

func TestSortOfStringsKeepsThemReachable(t *testing.T) {
	const n = 2 * minParallelNumbers
	xs := makeStrings("paths", n)
	runDuringCollections(func() { Sort(xs) })
	if expected := slices.Sorted(slices.Values(makeStrings("paths", n))); !slices.Equal(xs, expected) {
		t.Error("the result differs from package slices")
	}
}

func TestSortOfStringsAllocatesAsDocumented(t *testing.T) {
	const n = minTrieStrings
	p := newSortPools(t, 2)[0]
	for shape, limit := range map[string]uint64{"words": 17, "paths": 25} {
		xs := makeStrings(shape, n)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		p.mustRun(t, func() { Sort(xs) })
		runtime.ReadMemStats(&after)
		if actual := (after.TotalAlloc - before.TotalAlloc) / n; actual > limit || !slices.IsSorted(xs) {
			t.Errorf("%s: allocated %d bytes for each string, expected a sorted result in at most %d", shape, actual, limit)
		}
	}
}
