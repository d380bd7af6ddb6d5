package pool_test

import (
	"math"
	"runtime/debug"
	"testing"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool"
)

type largeValue [64]int

func joinLargeValues(w *pool.Worker, b largeValue) largeValue {
	if b[0]--; b[0] > 0 {
		b, _ = pool.Join(w, joinLargeValues, b, b)
	}
	return b
}

// The next three put frames of different types in the same slots.

func forkInts(w *pool.Worker, n int) int {
	if n > 0 {
		pool.Both(w, forkStrings, "abcdefgh"[:n-1], "abcdefgh"[:n/2])
		pool.Fork(w, forkFloats, float64(n-1)).Join(w)
	}
	return n
}

func forkStrings(w *pool.Worker, s string) { pool.Join(w, forkInts, len(s), 0) }

func forkFloats(w *pool.Worker, x float64) *int {
	pool.Join(w, joinLargeValues, largeValue{1}, largeValue{2})
	forkInts(w, int(x))
	return nil
}

// joinToDepth forks n deep, and returns n.
func joinToDepth(w *pool.Worker, n int) int {
	if n == 0 {
		return 0
	}
	below, _ := pool.Join(w, joinToDepth, n-1, 0)
	return below + 1
}

func identity(_ *pool.Worker, i int) int { return i }

// measureMinAllocs returns the minimum allocations per call of fn over several
// samples. That excludes a thief's first frames and the pool's periodic
// maintenance, however slowly fn runs.
func measureMinAllocs(fn func()) float64 {
	minAllocs := math.Inf(1)
	for try := 0; try < 50 && minAllocs > 0; try++ {
		minAllocs = min(minAllocs, testing.AllocsPerRun(5, fn))
	}
	return minAllocs
}

func TestForksAllocateNothing(t *testing.T) {
	if asm.G() == nil {
		t.Skip("without assembly, identifying a goroutine allocates")
	}
	if testing.Short() {
		t.Skip("in the slower variants of the tests, each sample includes a tick of the monitor, which allocates")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a GC cycle releases large deques
	tasks := make([]pool.Task[int], 2000)
	forkAll := func(w *pool.Worker) {
		for i := range tasks {
			tasks[i] = pool.Fork(w, identity, i)
		}
	}
	for name, job := range map[string]action{
		"Join":        func(w *pool.Worker) { fib(w, 12) },
		"Do":          func(w *pool.Worker) { w.Do(noOp, noOp, noOp) },
		"large types": func(w *pool.Worker) { joinLargeValues(w, largeValue{6}) },
		"mixed types": func(w *pool.Worker) { forkInts(w, 5) },
		"deep":        func(w *pool.Worker) { joinToDepth(w, 2000) },
		"wide":        forkAll,
		"wide, joined oldest first": func(w *pool.Worker) {
			forkAll(w)
			for _, task := range tasks {
				task.Join(w)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, n := range []int{1, 2} {
				p := openPool(t, pool.Config{Parallelism: n})
				task := func(w *pool.Worker) error { job(w); return nil }
				runTask(t, p, func(w *pool.Worker) {
					runJob := func() { w.Do(job) } // Do joins what job leaves
					for range 20 {
						runJob()
					}
					expectEqual(t, "allocations in one task", measureMinAllocs(runJob), 0)
				})
				if n == 1 {
					expectEqual(t, "allocations with a Run each", measureMinAllocs(func() { _ = p.Run(bg, task) }), 0)
				}
			}
		})
	}
}
