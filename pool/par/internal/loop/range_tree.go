package loop

import (
	"math/rand/v2"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// The ranges of a NUMA node form a balanced binary tree, in which every range knows
// whether its subtree has a marked one. So with W ranges, a thief finds a victim in
// O(log W) probes, and learns in one that there is none.

// A markCounter is a scalable nonzero indicator (Ellen, Lev, Luchangco and Moir):
// it counts in its parent only while it is nonzero, so most updates stop early.
// It is nonzero from the return of an increment until the matching decrement, and
// so are all its ancestors.
type markCounter struct {
	count  asm.Uint64
	parent *markCounter
}

func (c *markCounter) isNonzero() bool { return c.count.Load() != 0 }

func (c *markCounter) increment() {
	for ; c != nil; chaos.Point() {
		count := c.count.Load()
		// The parent goes first, so that whoever finds c nonzero can rely on it.
		if count == 0 {
			c.parent.increment()
		}
		if c.count.CompareAndSwap(count, count+1) {
			return
		}
		if count == 0 {
			c.parent.decrement()
		}
	}
}

func (c *markCounter) decrement() {
	for ; c != nil; chaos.Point() {
		count := c.count.Load()
		if !c.count.CompareAndSwap(count, count-1) {
			continue
		}
		if count > 1 {
			return
		}
		c = c.parent
	}
}

// A treeNode is a range's position in its tree.
type treeNode struct {
	markCount markCounter // of its own mark, and of its children that are nonzero
	children  [2]atomic.Pointer[WorkerRange]
}

// buildTree links ranges, which are filled and not yet shared, and returns the root.
func buildTree(ranges []*WorkerRange, parent *markCounter) *WorkerRange {
	if len(ranges) == 0 {
		return nil
	}
	middle := (len(ranges) - 1) / 2
	root := ranges[middle]
	count := uint64(root.isMarked.Get())
	for side, subtree := range [...][]*WorkerRange{ranges[:middle], ranges[middle+1:]} {
		child := buildTree(subtree, &root.markCount)
		if child != nil && child.markCount.isNonzero() {
			count++
		}
		if root.children[side].Load() != child {
			root.children[side].Store(child)
		}
	}
	root.markCount.parent = parent
	root.markCount.count.StoreRelease(count)
	return root
}

// insertLeaf adds an empty range below r. The bits of path choose the sides, lowest
// first, so consecutive paths keep the tree balanced. Insertions must not overlap.
func (r *WorkerRange) insertLeaf(leaf *WorkerRange, path int) {
	for ; r.children[path&1].Load() != nil; path >>= 1 {
		r = r.children[path&1].Load()
	}
	leaf.fillLocked(0, 0)
	r.children[path&1].Store(buildTree([]*WorkerRange{leaf}, &r.markCount))
}

// visitSubtree calls yield on r and its descendants, until that returns false.
func (r *WorkerRange) visitSubtree(yield func(*WorkerRange) bool) bool {
	return r == nil || yield(r) && r.children[0].Load().visitSubtree(yield) && r.children[1].Load().visitSubtree(yield)
}

// findMarkedRange follows a random path of nonzero counters from r. It returns the
// deepest marked range on it, preferably one with unclaimed indices: thieves that
// chose the first would all meet at the root. It returns nil if the marks that it
// followed were removed. probeCount is the number of ranges that it may have read.
func (r *WorkerRange) findMarkedRange(stopIndex int) (victim *WorkerRange, probeCount int) {
	hasUnclaimed := false
	var backoff spin.Backoff
	for sides := rand.Uint64(); ; {
		if r.isMarked.Peek() != 0 {
			if r.countUnclaimed(stopIndex) > 0 {
				victim, hasUnclaimed = r, true
			} else if !hasUnclaimed {
				victim = r
			}
		}
		if child := r.findNonzeroChild(int(sides & 1)); child != nil {
			r, sides, probeCount = child, sides>>1, probeCount+len(r.children)
		} else if victim != nil || !r.markCount.isNonzero() {
			return victim, probeCount + len(r.children)
		} else {
			backoff.Wait() // a mark is being added or removed just here
		}
	}
}

func (r *WorkerRange) findNonzeroChild(preferredSide int) *WorkerRange {
	for _, side := range [...]int{preferredSide, 1 - preferredSide} {
		if child := r.children[side].Load(); child != nil && child.markCount.isNonzero() {
			return child
		}
	}
	return nil
}
