package cmpsort

import "sort"

// Merge looks for a streak after each round, in which it takes about this many
// elements from its left run. The first round is short, as is one after a streak.
const shortRound, longRound = 6, 64

// A Run is a sorted range [Lo, Hi) of a slice. Both runs of a merge lie in one
// slice, so that choosing between them is arithmetic on indices.
type Run struct{ Lo, Hi int }

// Len returns the number of elements in r.
func (r Run) Len() int { return r.Hi - r.Lo }

// Merge merges two runs of src into dst, which is as long as both together and
// does not overlap src. Among equals it takes from left first. If cmp panics,
// dst is incomplete and src is intact.
func Merge[E any](dst, src []E, left, right Run, s Strategy, cmp func(a, b E) int) {
	for round := shortRound; left.Len() > 0 && right.Len() > 0; {
		l, r := left, right // what this round leaves
		if s == Skewed {
			i, j := mergeFront(dst, src[l.Lo:min(l.Hi, l.Lo+round)], src[r.Lo:min(r.Hi, r.Lo+4*round)], cmp)
			l.Lo, r.Lo = l.Lo+i, r.Lo+j
		} else if l, r = mergeEnds(dst, src, left, right, round, cmp); l.Len() < 0 || r.Len() < 0 {
			break // Both ends took the same element: cmp is not an ordering.
		}
		dst = dst[l.Lo-left.Lo+r.Lo-right.Lo:][:l.Len()+r.Len()]

		// An end that took from one run alone is probably in a long streak,
		// which a binary search finishes in few comparisons.
		remainingLen := len(dst)
		if l.Len() > 0 && r.Len() > 0 {
			if r.Lo == right.Lo {
				n := copy(dst, src[l.Lo:findUpperBound(src, l, src[r.Lo], cmp)])
				dst, l.Lo = dst[n:], l.Lo+n
			} else if l.Lo == left.Lo {
				n := copy(dst, src[r.Lo:findLowerBound(src, r, src[l.Lo], cmp)])
				dst, r.Lo = dst[n:], r.Lo+n
			}
		}
		if l.Len() > 0 && r.Len() > 0 && s == Balanced {
			if r.Hi == right.Hi {
				at := findUpperBound(src, l, src[r.Hi-1], cmp)
				copy(dst[at-l.Lo+r.Len():], src[at:l.Hi])
				l.Hi = at
			} else if l.Hi == left.Hi {
				at := findLowerBound(src, r, src[l.Hi-1], cmp)
				copy(dst[at-r.Lo+l.Len():], src[at:r.Hi])
				r.Hi = at
			}
			dst = dst[:l.Len()+r.Len()]
		}
		left, right, round = l, r, longRound
		if remainingLen-len(dst) >= shortRound {
			round = shortRound
		}
	}
	n := copy(dst, src[left.Lo:left.Hi])
	copy(dst[n:], src[right.Lo:right.Hi])
}

// mergeFront merges until either run ends, and returns how many elements it
// took from each.
func mergeFront[E any](dst, left, right []E, cmp func(a, b E) int) (i, j int) {
	for i, x := range left {
		for ; uint(j) < uint(len(right)); j++ {
			if cmp(right[j], x) >= 0 {
				break
			}
			dst[i+j] = right[j]
		}
		if j == len(right) {
			return i, j
		}
		dst[i+j] = x
	}
	return len(left), j
}

// mergeEnds moves a round of the least and of the greatest elements to the ends
// of dst, and returns what is left. The ends don't depend on each other, so the
// processor overlaps them, and they choose by mask instead of by branch.
func mergeEnds[E any](dst, src []E, left, right Run, round int, cmp func(a, b E) int) (l, r Run) {
	i, p := left.Lo, left.Hi-1
	j, q := right.Lo, right.Hi-1
	for k := range min(left.Len(), right.Len(), round) {
		less := getSignMask(cmp(src[j], src[i]))
		dst[k] = src[selectIndex(less, j, i)]
		i, j = i+1+less, j-less

		less = getSignMask(cmp(src[q], src[p]))
		dst[len(dst)-1-k] = src[selectIndex(less, p, q)]
		p, q = p+less, q-1-less
	}
	return Run{i, p + 1}, Run{j, q + 1}
}

// findLowerBound returns the index in a run of src at which x precedes its equals.
func findLowerBound[E any](src []E, r Run, x E, cmp func(a, b E) int) int {
	return r.Lo + sort.Search(r.Len(), func(i int) bool { return cmp(src[r.Lo+i], x) >= 0 })
}

// findUpperBound returns the index in a run of src at which x follows its equals.
func findUpperBound[E any](src []E, r Run, x E, cmp func(a, b E) int) int {
	return r.Lo + sort.Search(r.Len(), func(i int) bool { return cmp(x, src[r.Lo+i]) < 0 })
}

// SplitMerge splits a merge in two. It returns the indices in src at which the runs
// pass from the first half of the result to the second.
func SplitMerge[E any](src []E, left, right Run, cmp func(a, b E) int) (i, j int) {
	sum := left.Lo + right.Lo + (left.Len()+right.Len())/2 // i + j
	lo, hi := max(left.Lo, sum-right.Hi), min(left.Hi, sum-right.Lo)
	i = lo + sort.Search(hi-lo, func(k int) bool { return cmp(src[sum-1-lo-k], src[lo+k]) < 0 })
	return i, sum - i
}
