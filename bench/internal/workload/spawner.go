package workload

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/pool"
)

// A spawner runs coarse pieces of work in parallel: as forks on w, or as goroutines if w is nil.
type spawner struct{ w *pool.Worker }

// runParts calls part for 0 to n-1, the first on the calling goroutine, and waits for all.
func (f spawner) runParts(n int, part func(f spawner, i int)) {
	if n == 0 {
		return
	}
	if f.w != nil {
		var halve func(*pool.Worker, indexRange)
		halve = func(w *pool.Worker, s indexRange) {
			if s.len() == 1 {
				part(spawner{w}, s.lo)
				return
			}
			pool.Both(w, halve, s.left(), s.right())
		}
		halve(f.w, indexRange{0, n})
		return
	}
	var wg sync.WaitGroup
	for i := 1; i < n; i++ {
		wg.Go(func() { part(f, i) })
	}
	part(f, 0)
	wg.Wait()
}

// collectResults is runParts for parts that have results.
func collectResults[R any](f spawner, n int, part func(f spawner, i int) R) []R {
	results := make([]R, n)
	f.runParts(n, func(f spawner, i int) { results[i] = part(f, i) })
	return results
}

// sumParts adds up the results of n parts.
func (f spawner) sumParts(n int, part func(f spawner, i int) uint64) (total uint64) {
	for _, r := range collectResults(f, n, part) {
		total += r
	}
	return total
}

// sumBlocks adds up body's results for blocks of the given size that cover 0 to n-1.
// One goroutine or fork for each CPU takes them from a counter.
func (f spawner) sumBlocks(n, size int, body func(indexRange) uint64) uint64 {
	if n <= size {
		return body(indexRange{0, n})
	}
	var next atomic.Int64
	return f.sumParts(min(runtime.GOMAXPROCS(0), (n+size-1)/size), func(spawner, int) (total uint64) {
		for {
			lo := int(next.Add(int64(size))) - size
			if lo >= n {
				return total
			}
			total += body(indexRange{lo, min(lo+size, n)})
		}
	})
}

// An indexRange is the indices from lo to hi-1.
type indexRange struct{ lo, hi int }

func (s indexRange) len() int          { return s.hi - s.lo }
func (s indexRange) left() indexRange  { return indexRange{s.lo, s.lo + s.len()/2} }
func (s indexRange) right() indexRange { return indexRange{s.lo + s.len()/2, s.hi} }

// reduceHalves divides r into partCount equal parts, and merges their results as a parallel tree.
func reduceHalves[R any](f spawner, r indexRange, partCount int, runPart func(indexRange) R, merge func(a, b R) R) R {
	if partCount == 1 {
		return runPart(r)
	}
	leftCount := partCount / 2
	middle := r.lo + int(int64(r.len())*int64(leftCount)/int64(partCount))
	halves := collectResults(f, 2, func(f spawner, index int) R {
		if index == 0 {
			return reduceHalves(f, indexRange{r.lo, middle}, leftCount, runPart, merge)
		}
		return reduceHalves(f, indexRange{middle, r.hi}, partCount-leftCount, runPart, merge)
	})
	return merge(halves[0], halves[1])
}
