package pool_test

import (
	"runtime"
	"sync/atomic"
	"testing"
	"weak"

	"github.com/forkjoin/forkjoin/pool"
)

func TestScratchIsExclusiveAcrossJoinsAndStaysOnItsWorker(t *testing.T) {
	type scratchValue struct {
		creator *pool.Worker
		depth   int
	}
	depth := 4 + scaleCount(6)
	forEachCaller(t, func(t *testing.T, p *pool.Pool) {
		var createdCount atomic.Int64
		scratch := pool.NewScratch(func() scratchValue { createdCount.Add(1); return scratchValue{creator: pool.Current()} })
		var visit func(*pool.Worker, int)
		visit = func(w *pool.Worker, d int) {
			n := scratch.Get(w)
			defer scratch.Put(w, n)
			if n.depth = d; d > 0 {
				pool.Both(w, visit, d-1, d-1)
			}
			if *n != (scratchValue{w, d}) {
				t.Errorf("a task at depth %d on %p found %v", d, w, *n)
			}
		}
		expectNoError(t, p.Run(bg, func(w *pool.Worker) error { visit(w, depth); return nil }))
		expectEqual(t, "values are reused", createdCount.Load() <= int64((depth+1)*(p.Parallelism()+1)), true)
	})
}

func TestScratchReusesWithoutAllocating(t *testing.T) {
	a, b, c := pool.NewScratch[int](nil), pool.NewScratch[int](nil), pool.NewScratch[struct{}](nil)
	runTask(t, openPool(t, pool.Config{Parallelism: 1, Pin: pool.PinNone}), func(w *pool.Worker) {
		allocs := testing.AllocsPerRun(99, func() {
			x, y, z1, z2 := a.Get(w), b.Get(w), c.Get(w), c.Get(w)
			*x, *y = *x+1, *y-1
			a.Put(w, x)
			b.Put(w, y)
			c.Put(w, z1)
			c.Put(w, z2)
		})
		if !doesCurrentAllocate() {
			expectEqual(t, "allocations", allocs, 0)
		}
		x := a.Get(w)
		expectEqual(t, "the values", [2]int{*x, *b.Get(w)}, [2]int{100, -100})
		a.Put(w, x)
		expectContains(t, recoverPanic(func() { a.Put(w, x) }), "twice")
		expectContains(t, recoverPanic(func() { a.Put(w, nil) }), "nil")
		expectContains(t, <-runInBackground(func() any { return recoverPanic(func() { a.Get(w) }) }), "wrong goroutine")
	})
}

// doesCurrentAllocate reports whether finding the calling goroutine allocates, as it may without assembly.
func doesCurrentAllocate() bool { return testing.AllocsPerRun(1, func() { pool.Current() }) > 0 }

func storeScratchValue(w *pool.Worker, s *pool.Scratch[[64]byte]) weak.Pointer[[64]byte] {
	v := s.Get(w)
	s.Put(w, v)
	return weak.Make(v)
}

func TestScratchIsReleasedByClose(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		s := pool.NewScratch[[64]byte](nil)
		var externalValue, workerValue weak.Pointer[[64]byte]
		runTask(t, p, func(w *pool.Worker) { externalValue = storeScratchValue(w, s) })
		runOnWorker(t, p, func(w *pool.Worker) { workerValue = storeScratchValue(w, s) })
		runtime.GC()
		expectEqual(t, "kept while the pool is open", externalValue.Value() != nil && workerValue.Value() != nil, true)
		expectNoError(t, p.Close())
		waitUntil(t, "the garbage collector", func() bool { runtime.GC(); return externalValue.Value() == nil && workerValue.Value() == nil })
		runtime.KeepAlive(s)
	})
}

func TestUnreachableScratchesAreCollected(t *testing.T) {
	runTask(t, openPool(t, pool.Config{}), func(w *pool.Worker) {
		first := storeScratchValue(w, pool.NewScratch[[64]byte](nil))
		waitUntil(t, "the garbage collector", func() bool {
			storeScratchValue(w, pool.NewScratch[[64]byte](nil))
			runtime.GC()
			return first.Value() == nil
		})
	})
}

func BenchmarkScratch(b *testing.B) {
	s := pool.NewScratch[[64]byte](nil)
	runTask(b, openPool(b, pool.Config{}), func(w *pool.Worker) {
		for b.Loop() {
			s.Put(w, s.Get(w))
		}
	})
}
