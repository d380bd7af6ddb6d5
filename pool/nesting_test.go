package pool_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// nestCalls enters the executors in turn, depth times, each from a task of the last.
func nestCalls(tb testing.TB, entry entryPoint, depth int, visit func(*pool.Worker, int), ring ...pool.Executor) {
	var enter func(int) error
	enter = func(level int) error {
		if level == depth {
			return errInjected
		}
		return entry.call(bg, ring[level%len(ring)], func(w *pool.Worker) error {
			visit(w, level%len(ring))
			defer visit(w, level%len(ring))
			return enter(level + 1)
		})
	}
	expectError(tb, "the outermost wait", receiveValue(tb, "nested calls", runInBackground(func() error { return enter(0) })), errInjected)
}

func TestNestingOnAPoolOfOneWithoutSpares(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.MaxSpares, c.MaxQueued = -1, 1
		loop := entryPoint{"loop", false, func(ctx context.Context, e pool.Executor, fn errTask) (err error) {
			if pool.Current() == nil {
				return e.Run(ctx, fn)
			}
			par.For(2, func(i int) {
				if i == 1 {
					err = fn(pool.Current())
				}
			})
			return err
		}}
		for _, entry := range append([]entryPoint{loop}, entryPoints...) {
			t.Run(entry.name, func(t *testing.T) {
				p := openPool(t, c)
				for _, e := range getExecutors(p) {
					nestCalls(t, entry, getNestingDepth(), func(*pool.Worker, int) {}, e)
					waitForQuiescence(t, p)
					if n := p.Stats().Workers; n > 1 {
						t.Errorf("the pool has %d workers", n)
					}
				}
			})
		}
	}, 1)
}

// getNestingDepth returns how far to nest.
func getNestingDepth() int {
	if testing.Short() {
		return 50
	}
	return 1000
}

func TestNestingInsideBlock(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.MaxSpares = -1
		p := openPool(t, c)
		forEachEntryPoint(t, func(t *testing.T, entry entryPoint) {
			blocking := entryPoint{call: func(ctx context.Context, e pool.Executor, fn errTask) error {
				return entry.call(ctx, e, func(w *pool.Worker) (err error) {
					w.Block(func() { fib(w, 5); err = fn(w) })
					return err
				})
			}}
			nestCalls(t, blocking, 50, func(*pool.Worker, int) {}, p)
		})
	})
}

func TestNestingAcrossPools(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.MaxSpares = -1
		forEachEntryPoint(t, func(t *testing.T, entry entryPoint) {
			pools := []*pool.Pool{openPool(t, c), openPool(t, c)}
			depth := getNestingDepth()
			if c.Pin == pool.PinCPU {
				depth /= 10 // each level takes a thread
			}
			nestCalls(t, entry, depth, func(w *pool.Worker, i int) {
				expectEqual(t, "the task's pool", w.Pool(), pools[i])
				expectEqual(t, "Current", pool.Current(), w)
			}, pools[0], pools[1])
		})
	}, 1)
}

// A worker that is started beyond MaxSpares for an awaited task must still run it after OnStart.
func TestNestingAcrossPoolsWithHooks(t *testing.T) {
	c := pool.Config{Parallelism: 1, MaxSpares: -1, IdleTimeout: time.Millisecond, OnStart: noOp}
	forEachEntryPoint(t, func(t *testing.T, entry entryPoint) {
		nestCalls(t, entry, 6, func(*pool.Worker, int) {}, openPool(t, c), openPool(t, c))
	})
}

func TestNestingAcrossPartitions(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.MaxSpares, c.Topology = -1, makeTwoNodeTopology(t)
		forEachEntryPoint(t, func(t *testing.T, entry entryPoint) {
			p := openPool(t, c)
			parts := p.Partitions()
			// The third executor is the pool itself, which keeps node-bound work on its node.
			nestCalls(t, entry, getNestingDepth()/10, func(w *pool.Worker, i int) { expectEqual(t, "the task's node", w.Node(), min(i, 1)) }, parts[0], parts[1], p)
		})
	}, 1, 2)
}

func TestPoolsThatCallEachOtherAtOnce(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.MaxSpares = -1
		a, b := openPool(t, c), openPool(t, c)
		var wg sync.WaitGroup
		for _, entry := range entryPoints {
			wg.Go(func() { nestCalls(t, entry, 8, func(w *pool.Worker, _ int) { fib(w, 8) }, a, b) })
			wg.Go(func() { nestCalls(t, entry, 8, func(w *pool.Worker, _ int) { fib(w, 8) }, b, a) })
		}
		wg.Wait()
	})
}

func TestDescendantsOfAPartitionTaskAreNodeBound(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.Topology = makeTwoNodeTopology(t)
		p := openPool(t, c)
		for _, pt := range p.Partitions() {
			expectNode := func(w *pool.Worker) { expectEqual(t, "the node", w.Node(), pt.Node()) }
			for range 10 {
				expectNoError(t, p.Go(func(w *pool.Worker) { fib(w, 15) }))
				expectNoError(t, pt.Go(func(w *pool.Worker) {
					w.Do(expectNode, expectNode, expectNode, expectNode)
					par.For(100, func(int) { expectNode(pool.Current()) })
					expectNoError(t, p.Go(expectNode))
					for _, entry := range entryPoints {
						expectNoError(t, entry.call(bg, p, func(w *pool.Worker) error { w.Do(expectNode, expectNode); return nil }))
					}
				}))
			}
			runTask(t, pt, func(w *pool.Worker) { runOnThief(t, w, expectNode) })
		}
		waitForQuiescence(t, p)
	})
}
