package numa

import (
	"fmt"
	"math/bits"
	"runtime"
)

// Unknown is the node of a page that has none: it was never written or is swapped
// out. Some kernels also hide a page while NUMA balancing samples it.
const Unknown = -1

// A Run says that elements Lo to Hi-1 of a slice are on one node.
// An element is where its first byte is.
type Run struct {
	Lo, Hi int
	Node   int // or Unknown
}

// Locate asks the kernel about every page of xs, and returns runs that cover xs
// in order. It touches no element, and fails where move_pages is refused.
//
// On a machine with one node the answer is one run, for which nothing is asked.
func Locate[T any](xs []T) ([]Run, error) {
	runs, err := makeExtent(xs).locate(0)
	runtime.KeepAlive(xs)
	if err != nil {
		return nil, fmt.Errorf("numa: Locate: %w", err)
	}
	return runs, nil
}

// Estimate is a cheap [Locate] for scheduling work. It divides xs into at most
// samples equal parts, and takes each to be where one of its pages is. That is one
// system call; samples is brought into the range 1 to 4096.
//
// Where move_pages is refused, it assumes the layout of [Blocked].
func Estimate[T any](xs []T, samples int) []Run {
	runs, err := makeExtent(xs).locate(min(max(samples, 1), pageBatch))
	runtime.KeepAlive(xs)
	if err != nil {
		v := latestView.Load()
		targets, _ := Blocked().computeTargets(v.topology, v.cpus) // only OnNode can fail
		b := divideBlocks(targets, len(xs))
		for i, dst := range targets {
			runs = extendRuns(runs, b[i+1], dst.node)
		}
	}
	return runs
}

// An extent is where a slice lies. It does not make the slice escape: if a stack
// moves, the answer is merely stale, as it may be anyway.
type extent struct {
	base    uintptr
	n, size int
}

func makeExtent[T any](xs []T) extent { return extent{address(bytesOf(xs)), len(xs), sizeOf[T]()} }

// locate samples at most limit pages, or all if limit is 0.
func (e extent) locate(limit int) ([]Run, error) {
	if only := firstView().only; only != Unknown || e.n == 0 || e.size == 0 {
		return extendRuns(nil, e.n, only), nil
	}
	lead := int(e.base % uintptr(pageSize)) // the part of the first page before the slice
	pages := (lead+e.n*e.size-1)/pageSize + 1
	parts := pages
	if limit > 0 {
		parts = min(pages, limit)
	}

	var runs []Run
	sample := make([]uintptr, 0, min(parts, pageBatch))
	for first := 0; first < parts; first += pageBatch {
		sample = sample[:0]
		for i := first; i < min(first+pageBatch, parts); i++ {
			lo, hi := scale(pages, i, parts), scale(pages, i+1, parts)
			sample = append(sample, e.base-uintptr(lead)+uintptr((lo+pickPage(i, hi-lo))*pageSize))
		}
		nodes, err := queryPageNodes(sample)
		if err != nil {
			return nil, err
		}
		for i, node := range nodes {
			end := scale(pages, first+i+1, parts)*pageSize - lead
			runs = extendRuns(runs, min(e.n, (end-1)/e.size+1), max(int(node), Unknown))
		}
	}
	return runs, nil
}

// pickPage picks one of n pages for part i. A fixed offset could keep step with
// the stripes of an interleaved slice and find them all on one node.
func pickPage(i, n int) int {
	h := uint64(i+1) * 0x9e3779b97f4a7c15
	h = (h ^ h>>32) * 0x9e3779b97f4a7c15
	page, _ := bits.Mul64(h, uint64(n))
	return int(page)
}

// extendRuns makes runs reach element hi, with what it adds on node.
func extendRuns(runs []Run, hi, node int) []Run {
	lo := 0
	if len(runs) > 0 {
		last := &runs[len(runs)-1]
		if last.Node == node {
			last.Hi = hi
		}
		lo = last.Hi
	}
	if hi > lo {
		runs = append(runs, Run{lo, hi, node})
	}
	return runs
}
