package stress

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/par"
)

// This file has the steps that fork in bulk, with tasks so small that owners
// and thieves spend their time in the deque's protocol.

// getBulkSize returns the maximum number of forks that a step makes.
func getBulkSize(k kind) int {
	n := 1 << 23
	if k != joinTree {
		n = 1 << 16
	}
	if chaos.Enabled || !asm.BufferedStores { // forks are many times slower
		n /= 64
	}
	return n
}

// A leafCounts has a cell for each leaf, which counts its runs.
type leafCounts []uint8

func (c *call) checkLeafCounts(f leafCounts, sum int) {
	for i, runs := range f {
		if runs != 1 {
			c.failf("leaf %d of %d under %v ran %d times", i, len(f), c.t, runs)
			return
		}
	}
	if sum != len(f) {
		c.failf("%d leaves under %v added up to %d", len(f), c.t, sum)
	}
}

// A leafRange is a range of leaves.
type leafRange struct{ lo, hi int32 }

// joinTree joins a tree of n forks, balanced or skewed.
func (c *call) joinTree(s *step) {
	f := make(leafCounts, s.n+1)
	shift := 1 + s.variant%3
	checksSurplus := s.variant>>4%4 == 1
	var recurse func(*pool.Worker, leafRange) int
	recurse = func(w *pool.Worker, s leafRange) int {
		lo, hi := s.lo, s.hi
		if hi-lo == 1 {
			f[lo]++
			return 1
		}
		mid := lo + max(1, (hi-lo)>>shift)
		if checksSurplus && w.HasSurplusTasks() {
			return recurse(w, leafRange{lo, mid}) + recurse(w, leafRange{mid, hi})
		}
		a, b := pool.Join(w, recurse, leafRange{lo, mid}, leafRange{mid, hi})
		return a + b
	}
	if c.shape != bulk {
		recurse = c.wrapWithChecks(len(f), recurse)
	}
	c.checkLeafCounts(f, recurse(c.w, leafRange{0, int32(len(f))}))
	if !checksSurplus {
		c.forks.Add(uint64(s.n))
	}
}

// wrapWithChecks wraps the recursion of joinTree, to check where each part of it runs.
func (c *call) wrapWithChecks(leaves int, recurse func(*pool.Worker, leafRange) int) func(*pool.Worker, leafRange) int {
	var current [64]leafRange // by Worker.Index
	boundNodes := slices.Repeat([]int{c.t.node}, leaves)
	a := c.fixtures[c.t.pool]
	return func(w *pool.Worker, s leafRange) (sum int) {
		c.addProgress(1)
		boundNode := boundNodes[s.lo]
		if boundNode != anyNode && w.Node() != boundNode {
			c.failf("a fork of %v is bound to node %d, and ran on %d", c.t, boundNode, w.Node())
		}
		if i := w.Index(); i < len(current) {
			outer := current[i]
			if outer != (leafRange{}) && (s.lo < outer.lo || s.hi > outer.hi) {
				c.failf("a worker that waits for leaves %v of %v ran %v, which are unrelated", outer, c.t, s)
			}
			current[i] = s
			defer func() { current[i] = outer }()
		}
		if c.shape == steals && s.hi-s.lo == 1 && s.lo%4 == 0 {
			runtime.Gosched() // so that thieves run even on one CPU
		}
		if boundNode != anyNode || a.nodes == 1 || c.closeMode == shutdownDuring || (s.hi-s.lo)%8 != 0 {
			return recurse(w, s)
		}
		// A joiner on the other node must not steal node-bound frames above unbound ones.
		for i := s.lo; i < s.hi; i++ {
			boundNodes[i] = w.Node()
		}
		err := a.partitions[w.Node()].Run(context.Background(), func(w *pool.Worker) error {
			sum = recurse(w, s)
			return nil
		})
		if err != nil {
			c.failf("Run under %v: %v", c.t, err)
		}
		return sum
	}
}

// bulkLoop is a loop over n leaves.
func (c *call) bulkLoop(s *step) {
	f := make(leafCounts, s.n)
	par.For(len(f), func(i int) { f[i]++ })
	c.checkLeafCounts(f, len(f))
}

// forkWindow forks n leaves, and joins each after window newer ones have been forked.
func (c *call) forkWindow(s *step) {
	f, forked := make(leafCounts, s.n), make([]pool.Task[int], s.n)
	window := []int{1, 2, 7, 100, s.n, s.n, s.n, s.n}[s.variant%8]
	// An owner that blocks leaves every leaf to thieves, even on a single CPU.
	ownerBlocks := window == s.n && s.variant>>3%4 != 0 && c.fixtures[c.t.pool].hasUnlimitedSpares() && c.closeMode != shutdownDuring
	var remaining atomic.Int32
	remaining.Store(int32(s.n))
	done := make(chan struct{})
	leaf := func(_ *pool.Worker, i int) int {
		if f[i]++; ownerBlocks && remaining.Add(-1) == 0 {
			close(done)
		}
		return i
	}
	joined := 0
	collect := func(i int) {
		if forked[i].Join(c.w) == i {
			joined++
		}
	}
	for i := range forked {
		if forked[i] = pool.Fork(c.w, leaf, i); i >= window {
			collect(i - window)
		}
	}
	if ownerBlocks {
		c.wait(s.variant>>5%4 != 0, func() { <-done })
	}
	first := max(0, s.n-window)
	for i := first; i < s.n; i++ {
		if s.variant>>7%2 == 0 {
			collect(i)
		} else {
			collect(s.n - 1 - (i - first))
		}
	}
	c.checkLeafCounts(f, joined)
	c.forks.Add(uint64(s.n))
}
