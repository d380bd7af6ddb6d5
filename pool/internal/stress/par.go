package stress

import (
	"context"
	"errors"
	"iter"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// This file has the step that calls package par on leaves. A client's call runs on the common pool.

func add(a, b int) int { return a + b }
func returnZero() int  { return 0 }

func yieldIndices(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i++ {
		}
	}
}

// An operation calls visit, which returns its argument, for each index below n. It
// returns the results in index order, or else their sum alone.
type operation struct {
	name string
	run  func(n int, visit func(int) int, options ...par.Option) (ordered []int, sum int, err error)
}

var operations = []operation{
	{"Fold", func(n int, visit func(int) int, options ...par.Option) ([]int, int, error) {
		return nil, par.Fold(n, returnZero, func(sum, lo, hi int) int {
			for i := lo; i < hi; i++ {
				sum += visit(i)
			}
			return sum
		}, add, options...), nil
	}},
	{"AppendRange", func(n int, visit func(int) int, options ...par.Option) ([]int, int, error) {
		return par.AppendRange([]int{}, n, func(out []int, lo, hi int) []int {
			for i := lo; i < hi; i++ {
				out = append(out, visit(i))
			}
			return out
		}, options...), 0, nil
	}},
	{"Stream.Collect", func(n int, visit func(int) int, options ...par.Option) ([]int, int, error) {
		appendWithInverse := func(out []int, i int) []int { return append(out, ^i, i) }
		return par.FromRange(n, options...).Map(visit).FlatMap(appendWithInverse).Filter(func(i int) bool { return i >= 0 }).Collect(), 0, nil
	}},
	{"Stream.ReduceBy", func(n int, visit func(int) int, options ...par.Option) ([]int, int, error) {
		_, sums := par.FromRange(n, options...).ReduceBy(func(i int) (int, int) { return i % 37, visit(i) }, add)
		return nil, par.FromSlice(sums).Reduce(0, add), nil
	}},
	{"Stream.FoldErr", func(n int, visit func(int) int, options ...par.Option) ([]int, int, error) {
		sum, err := par.FromRange(n, options...).FoldErr(context.Background(), returnZero, func(sum, i int) (int, error) { return sum + visit(i), nil }, add)
		return nil, sum, err
	}},
	{"Stream.SumBy", func(n int, visit func(int) int, options ...par.Option) ([]int, int, error) {
		// The filter drops a third of the indices, and visits those itself.
		var droppedSum atomic.Int64
		sum := par.FromRange(n, options...).Filter(func(i int) bool {
			if i%3 == 0 {
				droppedSum.Add(int64(visit(i)))
			}
			return i%3 != 0
		}).SumBy(visit)
		return nil, sum + int(droppedSum.Load()), nil
	}},
	{"Stream.SmallestK", func(n int, visit func(int) int, options ...par.Option) ([]int, int, error) {
		k := min(n, 20)
		smallest := par.FromRange(n, options...).Map(visit).SmallestK(k, func(a, b int) int { return a/8 - b/8 })
		return append(smallest, slices.Collect(yieldIndices(n))[k:]...), 0, nil
	}},
	{"Stream.DistinctBy", func(n int, visit func(int) int, options ...par.Option) ([]int, int, error) {
		appendWithHalf := func(out []int, i int) []int { return append(out, visit(i), i/2) }
		return par.FromRange(n, options...).FlatMap(appendWithHalf).DistinctBy(func(i int) int { return i }), 0, nil
	}},
	{"Stream.FindFirst", func(n int, visit func(int) int, options ...par.Option) ([]int, int, error) {
		last, _ := par.FromRange(n, options...).Filter(func(i int) bool { return visit(i) == n-1 }).FindFirst()
		return nil, last * (last + 1) / 2, nil
	}},
	{"Stream.ForEach", func(n int, visit func(int) int, options ...par.Option) ([]int, int, error) {
		ordered := make([]int, n)
		par.FromRange(n, options...).ForEach(func(i int) { ordered[i] = visit(i) })
		return ordered, 0, nil
	}},
	{"Stream.Count", func(n int, visit func(int) int, options ...par.Option) ([]int, int, error) {
		count := par.FromRange(n, options...).Map(visit).Count()
		return nil, count * (count - 1) / 2, nil
	}},
}

func (c *call) runParCall(s *step) {
	op := operations[s.variant%len(operations)]
	maxConcurrency := math.MaxInt
	var options []par.Option
	if s.variant>>4%3 == 0 {
		maxConcurrency = 1 + s.variant>>6%5
		options = append(options, par.Concurrency(maxConcurrency))
	} else if c.w != nil {
		maxConcurrency = c.fixtures[c.t.pool].maxParallelism
	}
	if c.w == nil && s.variant>>10%4 == 0 {
		defer saturateCommonPool()() // an external caller needs no permit
	}

	counts := make(leafCounts, s.n)
	var running gauge
	ordered, sum, err := op.run(s.n, func(i int) int {
		running.enter()
		defer running.leave()
		c.checkCallNode(op.name)
		if counts[i]++; i%64 == 1 {
			runtime.Gosched() // so that calls overlap even on one CPU
		}
		return i
	}, options...)
	if err != nil {
		if c.closeMode != shutdownDuring || !errors.Is(err, context.Canceled) {
			c.failf("%s under %v failed with %v", op.name, c.t, err)
		}
		return
	}

	c.checkLeafCounts(counts, s.n)
	if !slices.Equal(ordered, slices.Collect(yieldIndices(s.n))) && (len(ordered) > 0 || sum != s.n*(s.n-1)/2) {
		c.failf("%s over %d indices under %v returned %v and the sum %d", op.name, s.n, c.t, ordered, sum)
	}
	if peak := int(running.peak.Load()); peak > maxConcurrency {
		c.failf("%s under %v ran %d calls at once, expected at most %d", op.name, c.t, peak, maxConcurrency)
	}
}

// checkCallNode checks where a call of the named operation runs, and counts it as progress.
func (c *call) checkCallNode(name string) {
	c.addProgress(1)
	if w := pool.Current(); c.t.node != anyNode && (w == nil || w.Node() != c.t.node) {
		c.failf("a call of %s under %v ran off node %d", name, c.t, c.t.node)
	}
}

// saturationMu is held while tasks spin on the common pool. Two sets of them could each hold some of the permits.
var saturationMu sync.Mutex

// saturateCommonPool makes tasks hold every permit of the common pool until release.
func saturateCommonPool() (release func()) {
	saturationMu.Lock()
	var isReleased atomic.Bool
	var startedCount atomic.Int64
	var g pool.Group
	taskCount := pool.Common().Parallelism()
	for range taskCount {
		g.Go(func(*pool.Worker) error {
			startedCount.Add(1)
			for !isReleased.Load() {
				runtime.Gosched()
			}
			return nil
		})
	}
	// The parallelism follows GOMAXPROCS, which each program changes.
	waitUntil(func() bool { return int(startedCount.Load()) >= min(taskCount, pool.Common().Parallelism()) })
	return func() {
		defer saturationMu.Unlock()
		isReleased.Store(true)
		_ = g.Wait() // the tasks return nil
	}
}
