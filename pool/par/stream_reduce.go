package par

import (
	"cmp"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par/internal/loop"
)

// maxLeafSize bounds the values that a worker buffers when it steals part of a leaf.
const maxLeafSize = 1024

// Reduce merges identity and the elements, in source order, into one value. merge
// must be associative but need not be commutative. It gets identity once, and must
// not modify an element that anything else refers to.
//
// As in [Reduce], the grouping of the calls does not depend on timing or the
// machine, so floats round alike on every run. Reduce buffers up to 1024 values
// for each steal.
func (s Stream[T]) Reduce(identity T, merge func(a, b T) T) T {
	c := s.prepareCall(checkFunction("Reduce", "merge", merge), true)
	t := &mergeTree[T]{merge: merge, foldBlock: func(acc T, block []T) T {
		for _, x := range block {
			acc = merge(acc, x)
		}
		return acc
	}}
	// merge may be slow, so a short stream has short leaves.
	t.leafSize = min(computeBlockSize(max(c.N, 1), 1), maxLeafSize)
	total := t.reduceStream(s, &c)
	if !total.isPresent {
		return identity
	}
	return callInTask(func() T { return merge(identity, total.value) })
}

// SumBy returns the sum of value of each element. Integers wrap around. Floats are
// added in an order that does not depend on timing or the machine, as in
// [Stream.Reduce], so the result may round differently from a plain loop's.
func (s Stream[T]) SumBy[N Number](value func(T) N) N {
	checkFunction("SumBy", "value", value)
	values := s.Map(value)
	t := &mergeTree[N]{leafSize: maxLeafSize, merge: func(a, b N) N { return a + b }, foldBlock: func(sum N, block []N) N {
		for _, x := range block {
			sum += x
		}
		return sum
	}}
	c := values.prepareCall(getCodeAddress("SumBy", t.foldBlock), true)
	return addNumbers(0, t.reduceStream(values, &c).value)
}

// An optional is a value, or the result of merging no elements.
type optional[T any] struct {
	value     T
	isPresent bool
}

// A mergeTree fixes the grouping of a reduction. The elements of leafSize source
// indices are a leaf, and are merged from left to right. The leaves form a binary
// tree, in which each subtree has a power of two of them and begins at a multiple
// of that.
//
// Unlike par.Reduce's, a leaf can be split between workers, so that slow stages
// balance. A worker that begins in the middle of one buffers the values until the
// loop has ended.
type mergeTree[T any] struct {
	leafSize  int
	merge     func(a, b T) T
	foldBlock func(acc T, block []T) T // merges from left to right
}

// A treeNode is a finished subtree, or the part of a leaf that is in one run.
type treeNode[T any] struct {
	index     int // the first source index
	leafCount int // 0 for a part of a leaf
	total     optional[T]

	isDeferred bool // index is in the middle of a leaf
	deferred   []T  // if so, in place of total
}

func (t *mergeTree[T]) reduceStream(s Stream[T], c *call) optional[T] {
	workers := evaluate(c, func(w *treeWorker[T]) chunkFunc {
		w.tree, w.hasFlatMap = t, s.stages&flatMapStage != 0
		w.chain = s.openChain(func(*stageChain) sink[T] { return newBatchedSink(w.addBlock) })
		return w.runChunk
	})
	if len(workers) == 0 {
		return optional[T]{}
	}
	nodes := workers[0].nodes
	for _, w := range workers[1:] {
		nodes = append(nodes, w.nodes...)
	}
	if len(nodes) == 1 {
		return nodes[0].total
	}
	slices.SortFunc(nodes, func(a, b treeNode[T]) int { return cmp.Compare(a.index, b.index) })
	return callInTask(func() optional[T] {
		if len(workers) == 1 || c.Concurrency != 0 {
			return t.mergeNodes(nil, nodes)
		}
		return t.mergeNodes(pool.Current(), nodes)
	})
}

// mergeNodes returns the total of nodes, which make up a subtree. It forks unless w is nil.
func (t *mergeTree[T]) mergeNodes(w *pool.Worker, nodes []treeNode[T]) optional[T] {
	firstLeaf, lastLeaf := nodes[0].index/t.leafSize, nodes[len(nodes)-1].index/t.leafSize
	if firstLeaf == lastLeaf {
		total := nodes[0].total
		for _, node := range nodes[1:] {
			t.foldInto(&total, node.deferred)
		}
		return total
	}
	// The right subtree begins where the highest differing bit of the leaf numbers is set.
	width := 1 << (bits.Len(uint(firstLeaf^lastLeaf)) - 1)
	split, _ := slices.BinarySearchFunc(nodes, lastLeaf&^(width-1)*t.leafSize, func(node treeNode[T], index int) int {
		return cmp.Compare(node.index, index)
	})
	if w == nil || split == 1 || split == len(nodes)-1 {
		return t.mergeTotals(t.mergeNodes(w, nodes[:split]), t.mergeNodes(w, nodes[split:]))
	}
	return t.mergeTotals(pool.Join(w, t.mergeNodes, nodes[:split], nodes[split:]))
}

func (t *mergeTree[T]) mergeTotals(a, b optional[T]) optional[T] {
	switch {
	case !a.isPresent:
		return b
	case !b.isPresent:
		return a
	}
	return optional[T]{t.merge(a.value, b.value), true}
}

func (t *mergeTree[T]) foldInto(total *optional[T], block []T) {
	if !total.isPresent && len(block) > 0 {
		*total, block = optional[T]{block[0], true}, block[1:]
	}
	total.value = t.foldBlock(total.value, block)
}

// A treeWorker reduces one worker's runs to as few nodes as the tree allows.
type treeWorker[T any] struct {
	tree  *mergeTree[T]
	chain *stageChain
	nodes []treeNode[T] // the last one is being added to

	// With a FlatMap, the elements of each source index are merged first. So a
	// node defers at most one value for an index.
	hasFlatMap bool
	indexTotal optional[T]
}

func (w *treeWorker[T]) runChunk(r *loop.WorkerRange, lo, hi int) int {
	leafSize := w.tree.leafSize
	for lo < hi {
		offset := lo % leafSize
		isNewNode := lo != w.chain.runEnd || offset == 0
		if isNewNode {
			w.nodes = append(w.nodes, treeNode[T]{index: lo, isDeferred: offset != 0})
		}
		start, end := lo, lo+min(leafSize-offset, hi-lo)
		lo = w.runLeaf(r, lo, end)
		if lo == start && isNewNode {
			w.nodes = w.nodes[:len(w.nodes)-1] // another worker may begin at this index
		}
		if lo < end {
			break
		}
		if lo-w.nodes[len(w.nodes)-1].index == leafSize {
			w.finishLeaf()
		}
	}
	w.chain.endChunk()
	return lo
}

// runLeaf is runChunk within one leaf.
func (w *treeWorker[T]) runLeaf(r *loop.WorkerRange, lo, hi int) int {
	if !w.hasFlatMap {
		return w.chain.runIndices(r, lo, hi)
	}
	for lo < hi && w.chain.runIndices(r, lo, lo+1) > lo {
		if w.indexTotal.isPresent {
			w.addToNode(unsafe.Slice(&w.indexTotal.value, 1))
			w.indexTotal.isPresent = false
		}
		lo++
	}
	return lo
}

func (w *treeWorker[T]) addBlock(block []T) {
	if w.hasFlatMap {
		w.tree.foldInto(&w.indexTotal, block)
	} else {
		w.addToNode(block)
	}
}

func (w *treeWorker[T]) addToNode(block []T) {
	if node := &w.nodes[len(w.nodes)-1]; node.isDeferred {
		node.deferred = append(node.deferred, block...)
	} else {
		w.tree.foldInto(&node.total, block)
	}
}

// finishLeaf merges the last node, a whole leaf, with its finished left siblings.
func (w *treeWorker[T]) finishLeaf() {
	w.nodes[len(w.nodes)-1].leafCount = 1
	for len(w.nodes) >= 2 {
		left, right := &w.nodes[len(w.nodes)-2], &w.nodes[len(w.nodes)-1]
		leftLeaf, rightLeaf := left.index/w.tree.leafSize, right.index/w.tree.leafSize
		if left.leafCount != right.leafCount || leftLeaf+left.leafCount != rightLeaf || leftLeaf&left.leafCount != 0 {
			return
		}
		left.total = w.tree.mergeTotals(left.total, takeValue(&right.total))
		left.leafCount *= 2
		w.nodes = w.nodes[:len(w.nodes)-1]
	}
}
