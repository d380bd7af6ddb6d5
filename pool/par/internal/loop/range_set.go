package loop

import (
	"slices"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// A rangeSet is the ranges of a loop.
type rangeSet struct {
	// Set by the caller before any helper arrives.
	groups    []rangeGroup // one, unless the loop is placed on NUMA nodes
	markCount *markCounter // nonzero while any range is marked

	_          asm.Pad
	groupCount markCounter // the parent of the groups' roots, if there are several
	_          asm.Pad

	mu        spin.Mutex     // guards the fields below, the free lists and ownership
	allocated []*WorkerRange // kept between calls
	usedCount int            // of allocated
}

// A rangeGroup is the ranges whose indices are best run on one NUMA node.
type rangeGroup struct {
	node     int
	root     *WorkerRange
	initial  []*WorkerRange // those that had no owner at the start
	freeList []*WorkerRange // includes every range without an owner, but a mailbox's
}

// rangeOwnership is the fields of a range that rangeSet.mu guards.
type rangeOwnership struct {
	hasOwner     asm.Owned // 0 or 1; thieves read it without the lock
	isInFreeList bool
	groupIndex   int
}

// allocateRanges returns count ranges that the loop does not use yet. The caller
// holds mu, or the loop has yet to start.
func (s *rangeSet) allocateRanges(count int) []*WorkerRange {
	s.usedCount += count
	for len(s.allocated) < s.usedCount {
		s.allocated = append(s.allocated, new(WorkerRange))
	}
	return s.allocated[s.usedCount-count : s.usedCount]
}

// reset empties s. The ranges of the previous loop remain until then, for tryReuseOnlyRange.
func (s *rangeSet) reset() { s.groups, s.usedCount = s.groups[:0], 0 }

// tryReuseOnlyRange is a faster way to set up a loop with one range, of n indices,
// for the caller. It returns nil unless the previous loop had no other range either.
func (s *rangeSet) tryReuseOnlyRange(n int) *WorkerRange {
	if s.usedCount != 1 {
		return nil
	}
	r := s.allocated[0]
	if r.children[0].Load() != nil || r.children[1].Load() != nil || s.groups[0].root != r {
		return nil // the others were mailboxes
	}
	r.fillLocked(0, n)
	r.markCount.count.StoreRelease(uint64(r.isMarked.Get()))
	return r
}

// addGroup adds ranges, which are filled. The first ownedCount have owners already.
func (s *rangeSet) addGroup(node int, ranges []*WorkerRange, ownedCount int) {
	index := len(s.groups)
	s.groups = slices.Grow(s.groups, 1)[:index+1]
	g := &s.groups[index]
	g.node, g.initial, g.freeList = node, ranges[ownedCount:], g.freeList[:0]
	for i, r := range slices.Backward(ranges) {
		isOwned := i < ownedCount
		if !isOwned {
			r.hasOwner.Set(0)
			r.groupIndex, r.isInFreeList, g.freeList = index, true, append(g.freeList, r)
		} else if r.hasOwner.Get() == 0 || r.groupIndex != index {
			r.hasOwner.Set(1)
			r.groupIndex = index
		}
	}
	g.root = buildTree(ranges, nil)
}

// linkGroups follows the last addGroup.
func (s *rangeSet) linkGroups() {
	if len(s.groups) == 1 {
		s.markCount = &s.groups[0].root.markCount
		return
	}
	s.markCount = &s.groupCount
	s.groupCount.count.StoreRelease(0)
	for _, g := range s.groups {
		g.root.markCount.parent = s.markCount
		if g.root.markCount.isNonzero() {
			s.markCount.increment()
		}
	}
}

// clear follows the loop, and drops what the body and the watchdog have left in the ranges.
func (s *rangeSet) clear() {
	for r := range s.visitAll {
		if r.Local != nil {
			r.Local = nil
		}
		if r.sample.goroutine != 0 {
			r.sample = progressSample{}
		}
	}
}

func (s *rangeSet) hasMarkedRange() bool { return s.markCount.isNonzero() }

// visitAll is an iterator over the ranges. It may miss those added meanwhile.
func (s *rangeSet) visitAll(yield func(*WorkerRange) bool) {
	for i := range s.groups {
		if !s.groups[i].root.visitSubtree(yield) {
			return
		}
	}
}

// acquireRange gives a helper on node a range to own. A worker tends to get the
// same indices in every call, and so a warm cache.
func (s *rangeSet) acquireRange(workerIndex, node int) *WorkerRange {
	s.mu.Lock()
	defer s.mu.Unlock()
	groupIndex := max(0, slices.IndexFunc(s.groups, func(g rangeGroup) bool { return g.node == node }))
	g := &s.groups[groupIndex]
	var r *WorkerRange
	if len(g.initial) > 0 {
		r = g.initial[uint(workerIndex)%uint(len(g.initial))]
	}
	for r == nil || r.hasOwner.Get() != 0 {
		if last := len(g.freeList) - 1; last >= 0 {
			r, g.freeList = g.freeList[last], g.freeList[:last]
		} else {
			r = s.allocateRanges(1)[0]
			r.groupIndex = groupIndex
			r.hasOwner.Set(0)
			g.root.insertLeaf(r, s.usedCount)
		}
		r.isInFreeList = false
	}
	r.hasOwner.Set(1)
	return r
}

// releaseRange makes a result of acquireRange available to later helpers.
func (s *rangeSet) releaseRange(r *WorkerRange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.hasOwner.Set(0)
	if !r.isInFreeList {
		g := &s.groups[r.groupIndex]
		r.isInFreeList, g.freeList = true, append(g.freeList, r)
	}
}

// findVictim returns a marked range, of thief's group if that has one. It may
// return nil in a race.
func (s *rangeSet) findVictim(thief *WorkerRange, stopIndex int) (victim *WorkerRange, probeCount int) {
	for i := range s.groups {
		if root := s.groups[(thief.groupIndex+i)%len(s.groups)].root; root.markCount.isNonzero() {
			victim, probeCount = root.findMarkedRange(stopIndex)
			return victim, probeCount + i + 1
		}
	}
	return nil, len(s.groups)
}
