//go:build !race && !asan && !msan && !purego && !chaos && (amd64 || arm64)

package par_test

import (
	"runtime"
	"testing"

	"github.com/forkjoin/forkjoin/pool/par"
)

func TestLoopsDoNotAllocate(t *testing.T) {
	for _, n := range []int{10, 10_000} {
		xs, dst := make([]int, n), make([]int, 0, n)
		calls := map[string]func(){
			"For":    func() { par.For(n, func(int) {}, par.Grain(2), par.Near(xs)) },
			"Range":  func() { par.Range(n, func(_, _ int) {}) },
			"Chunks": func() { par.Chunks(xs, func(int, []int) {}) },
			"Reduce": func() { par.Reduce(n, func(lo, _ int) int { return lo }, func(a, _ int) int { return a }) },
			"Fold":   func() { par.Fold(n, getZero, func(sum, lo, hi int) int { return sum + hi - lo }, addInts) },
			"Append": func() { dst = par.AppendRange(dst[:0], n, appendIndices) },
			"Index":  func() { par.IndexFunc(xs, func(int) bool { return false }) },
		}
		for name, call := range calls {
			if allocs := testing.AllocsPerRun(200, call); allocs != 0 {
				t.Errorf("%s of %d: %v allocations a call, expected none", name, n, allocs)
			}
		}
	}
}

func appendIndices(out []int, lo, hi int) []int {
	for i := lo; i < hi; i++ {
		out = append(out, i)
	}
	return out
}

func TestAppendRangeReusesItsBuffers(t *testing.T) {
	const n, callCount = 1 << 18, 20
	dst := make([]int, 0, n)
	measureAllocatedBytes := func() uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range callCount {
			dst = par.AppendRange(dst[:0], n, appendIndices)
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	// How many buffers a call needs depends on timing, so it may take a few rounds to have enough.
	for range 10 {
		if measureAllocatedBytes()/callCount < n/8 {
			return
		}
	}
	t.Errorf("a call allocates %d bytes, expected a small part of its output's %d", measureAllocatedBytes()/callCount, 8*n)
}
