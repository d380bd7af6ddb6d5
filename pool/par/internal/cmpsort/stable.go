package cmpsort

import "slices"

// minRunSearch is the shortest part in which a search for a run pays.
const minRunSearch = 64

// SortStable sorts xs and keeps equal elements in order. It works in buf, which is
// as long as xs, or nil to allocate when needed.
func SortStable[E any](xs, buf []E, s Strategy, cmp func(a, b E) int) {
	sorted := sortLeadingRun(xs, cmp)
	if len(xs) <= s.getMaxInsertionLen() {
		insertionSort(xs, sorted, cmp)
		return
	}
	if sorted = extendRun(xs, sorted, cmp); sorted < len(xs) {
		mergeSort(xs, append(buf[:0], xs...), sorted, s, cmp)
	}
}

// mergeSort sorts dst, given that dst[:sorted] is sorted already and that src is
// a copy of dst. The two swap roles at each level, so merging is the only copying.
func mergeSort[E any](dst, src []E, sorted int, s Strategy, cmp func(a, b E) int) {
	if sorted == len(dst) {
		return
	}
	if len(dst) <= s.getMaxInsertionLen() {
		insertionSort(dst, sorted, cmp)
		return
	}
	mid := max(s.Split(len(dst)), sorted)
	mergeSort(src[:mid], dst[:mid], sorted, s, cmp)
	if sorted = 1; len(dst)-mid >= minRunSearch {
		sorted = sortLeadingRun(src[mid:], cmp)
		copy(dst[mid:], src[mid:mid+sorted])
	}
	mergeSort(src[mid:], dst[mid:], sorted, s, cmp)

	merged := false
	defer func() {
		if !merged { // The runs were in order, or cmp panicked.
			copy(dst, src)
		}
	}()
	if cmp(src[mid], src[mid-1]) < 0 {
		Merge(dst, src, Run{0, mid}, Run{mid, len(src)}, s, cmp)
		merged = true
	}
}

// sortLeadingRun returns the length of the run that xs starts with, which it
// reverses if it descends.
func sortLeadingRun[E any](xs []E, cmp func(a, b E) int) int {
	n := FuncOrder[E](cmp).CountAscending(xs)
	if n == 1 && len(xs) > 1 {
		n += CountDescending(xs[1:], FuncOrder[E](cmp))
		slices.Reverse(xs[:n])
	}
	return n
}

// extendRun inserts elements into the sorted xs[:sorted] for as long as none is far
// from its sorted index, and returns the length of the sorted prefix. That finishes
// input whose disorder is local, such as events that arrive late.
func extendRun[E any](xs []E, sorted int, cmp func(a, b E) int) int {
	const maxDistance = 10 // Merging is cheaper than moving further.
	for i, checkedEnd := sorted, 0; i < len(xs); i++ {
		if cmp(xs[i], xs[i-1]) >= 0 {
			continue
		}
		// An element that belongs far ahead would cost each of many others a step.
		if i >= checkedEnd && i+2*maxDistance < len(xs) {
			if checkedEnd = i + 2*maxDistance; cmp(xs[checkedEnd], xs[i-1]) < 0 {
				return i
			}
		}
		xs[i-1], xs[i] = xs[i], xs[i-1]
		lo := max(i-maxDistance, 0)
		if insertLast(xs[lo:i], cmp) == 0 && lo > 0 && cmp(xs[lo], xs[lo-1]) < 0 {
			return lo
		}
	}
	return len(xs)
}

// insertionSort adds the rest of xs to the sorted xs[:sorted].
func insertionSort[E any](xs []E, sorted int, cmp func(a, b E) int) {
	for ; sorted < len(xs); sorted++ {
		insertLast(xs[:sorted+1], cmp)
	}
}

// insertLast moves the last element of xs, whose others are sorted, to its sorted
// index, and returns that. It swaps, rather than holding the element aside, so
// that a panic loses nothing.
func insertLast[E any](xs []E, cmp func(a, b E) int) int {
	i := len(xs) - 1
	for x := xs[i]; i > 0; i-- {
		y := xs[i-1]
		if cmp(x, y) >= 0 {
			break
		}
		xs[i-1], xs[i] = x, y
	}
	return i
}
