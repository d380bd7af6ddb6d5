package workload

import (
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/forkjoin/forkjoin/pool"
)

// The sizes at which the trees are the published ones.
const (
	t1Depth    = 10
	t3Children = 2000
)

// A utsTree is an input of Unbalanced Tree Search, in which a node's hash decides how many children it has.
type utsTree struct {
	seed     uint32
	children func(depth int, random float64) int
	spawns   func(depth int) bool // whether the coarse form runs in parallel there
}

// newT1 makes a bushy tree: the number of children is geometric, with a mean of four.
func newT1(maxDepth int) Instance {
	var expected utsCount
	if maxDepth == t1Depth {
		expected = utsCount{nodes: 4_130_071, leaves: 3_305_118, depth: 10}
	}
	logQ := math.Log(1 - 1/(1+4.0))
	return newUTS(expected, &utsTree{
		seed: 19,
		children: func(depth int, random float64) int {
			if depth >= maxDepth {
				return 0
			}
			return min(100, int(math.Log(1-random)/logQ))
		},
		spawns: func(depth int) bool { return depth < maxDepth-4 },
	})
}

// newT3 makes a deep, thin tree, in which nothing tells a large subtree from a small one.
func newT3(rootChildren int) Instance {
	var expected utsCount
	if rootChildren == t3Children {
		expected = utsCount{nodes: 4_112_897, leaves: 3_599_034, depth: 1572}
	}
	return newUTS(expected, &utsTree{
		seed: 42,
		children: func(depth int, random float64) int {
			switch {
			case depth == 0:
				return rootChildren
			case random < 0.124875:
				return 8
			}
			return 0
		},
		spawns: func(depth int) bool { return depth%16 == 0 },
	})
}

func newUTS(expected utsCount, t *utsTree) Instance {
	root := t.node(make([]byte, 16), t.seed, 0)
	return (&problem[utsCount]{
		serial:   func() utsCount { return utsSerial(root) },
		coarse:   func(f spawner) utsCount { return utsCoarse(f, root) },
		task:     func(w *pool.Worker) utsCount { return root.countSelf().addCounts(uts(w, root)) },
		expected: expected,
	}).computeExpected()
}

type utsCount struct{ nodes, leaves, depth int }

func (c utsCount) addCounts(d utsCount) utsCount {
	return utsCount{c.nodes + d.nodes, c.leaves + d.leaves, max(c.depth, d.depth)}
}

func (c utsCount) String() string {
	return fmt.Sprintf("%d nodes, %d leaves, depth %d", c.nodes, c.leaves, c.depth)
}

type utsNode struct {
	tree     *utsTree
	hash     [sha1.Size]byte
	depth    int
	children indexRange
}

func (t *utsTree) node(parent []byte, index uint32, depth int) utsNode {
	var buf [sha1.Size + 4]byte
	hash := sha1.Sum(binary.BigEndian.AppendUint32(append(buf[:0], parent...), index))
	random := float64(binary.BigEndian.Uint32(hash[16:])&math.MaxInt32) / (1 << 31)
	return utsNode{t, hash, depth, indexRange{0, t.children(depth, random)}}
}

func (n *utsNode) getChild(i int) utsNode { return n.tree.node(n.hash[:], uint32(i), n.depth+1) }

// countSelf counts n without its descendants.
func (n *utsNode) countSelf() utsCount {
	if n.children.len() == 0 {
		return utsCount{1, 1, n.depth}
	}
	return utsCount{1, 0, n.depth}
}

func utsSerial(n utsNode) utsCount {
	count := n.countSelf()
	for i := range n.children.hi {
		count = count.addCounts(utsSerial(n.getChild(i)))
	}
	return count
}

func utsCoarse(f spawner, n utsNode) utsCount {
	count, spawns := n.countSelf(), n.tree.spawns(n.depth)
	var inner []utsNode
	for i := range n.children.hi {
		switch c := n.getChild(i); {
		case c.children.len() == 0:
			count = count.addCounts(c.countSelf())
		case spawns:
			inner = append(inner, c)
		default:
			count = count.addCounts(utsCoarse(f, c))
		}
	}
	if len(inner) > 0 {
		subtrees := inner // a copy, so that only this branch allocates for the closure
		for _, c := range collectResults(f, len(subtrees), func(f spawner, i int) utsCount { return utsCoarse(f, subtrees[i]) }) {
			count = count.addCounts(c)
		}
	}
	return count
}

// uts counts the subtrees of n.children, with a Join between any two.
func uts(w *pool.Worker, n utsNode) utsCount {
	switch n.children.len() {
	case 0:
		return utsCount{}
	case 1:
		c := n.getChild(n.children.lo)
		return c.countSelf().addCounts(uts(w, c))
	}
	left, right := n, n
	left.children, right.children = n.children.left(), n.children.right()
	a, b := pool.Join(w, uts, left, right)
	return a.addCounts(b)
}
