package main

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/bench/internal/protocol"
)

// chunks gives one goroutine to each of parts equal pieces of a; with no parts it calls f(a) in place.
func chunks(a []int64, parts int, f func([]int64)) {
	if parts == 0 {
		f(a)
		return
	}
	var wg sync.WaitGroup
	for i := range parts {
		wg.Go(func() { f(a[i*len(a)/parts : (i+1)*len(a)/parts]) })
	}
	wg.Wait()
}

// total adds up what leaf returns for parts pieces of a slice.
func total(parts int, leaf func([]int64) int64) func([]int64) int64 {
	return func(a []int64) int64 {
		var total atomic.Int64
		chunks(a, parts, func(a []int64) { total.Add(leaf(a)) })
		return total.Load()
	}
}

func sum(a []int64) (s int64) {
	for _, x := range a {
		s += x
	}
	return s
}

// touch brings every 64-byte line of a to the CPU, by
// reading one word of each, so that only memory limits its speed. It walks
// streams parts of a at once, which keeps more prefetches in flight.
func touch(a []int64, parts, streams int) int64 {
	const lineWords = 8
	var total atomic.Int64
	var wg sync.WaitGroup
	stride := len(a) / streams
	lines := stride / lineWords
	for p := range parts {
		wg.Go(func() {
			var s int64
			for i, end := p*lines/parts*lineWords, (p+1)*lines/parts*lineWords; i < end; i += lineWords {
				for j := i; j < len(a); j += stride {
					s += a[j]
				}
			}
			total.Add(s)
		})
	}
	wg.Wait()
	return total.Load()
}

// mergeSort sorts parts pieces concurrently with leaf and merges them stably.
func mergeSort[T any](a []T, parts int, leaf func([]T), merge func(dst, l, r []T)) {
	if parts <= 1 {
		leaf(a)
		return
	}
	l, r := a[:len(a)/2], a[len(a)/2:]
	var wg sync.WaitGroup
	wg.Go(func() { mergeSort(l, parts/2, leaf, merge) })
	mergeSort(r, parts-parts/2, leaf, merge)
	wg.Wait()
	merge(a, slices.Clone(l), r)
}

// The merges expect r to be the tail of dst, so what remains of r is already in place.
func mergeInts(dst, l, r []int64) {
	for ; len(l) > 0; dst = dst[1:] {
		if len(r) > 0 && r[0] < l[0] {
			dst[0], r = r[0], r[1:]
		} else {
			dst[0], l = l[0], l[1:]
		}
	}
}

func mergeRecords(dst, l, r []protocol.Record) {
	for ; len(l) > 0; dst = dst[1:] {
		if len(r) > 0 && protocol.CompareRecords(r[0], l[0]) < 0 {
			dst[0], r = r[0], r[1:]
		} else {
			dst[0], l = l[0], l[1:]
		}
	}
}
