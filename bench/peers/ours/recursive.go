package main

import (
	"github.com/forkjoin/forkjoin/bench/internal/protocol"
	"github.com/forkjoin/forkjoin/pool"
)

func fib(w *pool.Worker, n int) uint64 {
	if n < 2 {
		return uint64(n)
	}
	a, b := pool.Join(w, fib, n-2, n-1)
	return a + b
}

// A board has the squares of the next row that are still to be tried, and those under attack.
type board struct{ free, cols, left, right uint32 }

// queens forks once for each legal placement.
func queens(w *pool.Worker, b board) uint64 {
	if b.free == 0 {
		if b.cols == protocol.FullRow {
			return 1
		}
		return 0
	}
	bit := b.free & -b.free
	cols, left, right := b.cols|bit, (b.left|bit)<<1, (b.right|bit)>>1
	b.free ^= bit
	without, with := pool.Join(w, queens, b, board{protocol.FullRow &^ (cols | left | right), cols, left, right})
	return without + with
}

func treeSum(w *pool.Worker, n *protocol.Node) uint64 {
	if n.Left == nil {
		return n.Value
	}
	l, r := pool.Join(w, treeSum, n.Left, n.Right)
	return n.Value + l + r
}

type span struct{ n, seed uint64 }

func skew(w *pool.Worker, s span) uint64 {
	a := protocol.Mix(s.seed)
	if s.n <= 1 {
		return a
	}
	b := protocol.Mix(a)
	k := 1 + min(a%(s.n-1), b%(s.n-1))
	l, r := pool.Join(w, skew, span{k, a + 1}, span{s.n - k, b + 1})
	return l ^ r
}
