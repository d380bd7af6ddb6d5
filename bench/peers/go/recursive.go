package main

import (
	"sync"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/bench/internal/protocol"
)

func fib(n int) uint64 {
	if n < 2 {
		return uint64(n)
	}
	var a uint64
	var wg sync.WaitGroup
	wg.Add(1)
	go func() { a = fib(n - 1); wg.Done() }()
	b := fib(n - 2)
	wg.Wait()
	return a + b
}

func fibSerial(n int) uint64 {
	if n < 2 {
		return uint64(n)
	}
	return fibSerial(n-1) + fibSerial(n-2)
}

func queens(cols, left, right uint32) uint64 {
	if cols == protocol.FullRow {
		return 1
	}
	free := protocol.FullRow &^ (cols | left | right)
	if free == 0 {
		return 0
	}
	var count atomic.Uint64
	var wg sync.WaitGroup
	for ; free != 0; free &= free - 1 {
		bit := free & -free
		wg.Add(1)
		go func() { count.Add(queens(cols|bit, (left|bit)<<1, (right|bit)>>1)); wg.Done() }()
	}
	wg.Wait()
	return count.Load()
}

func queensSerial(cols, left, right uint32) (count uint64) {
	if cols == protocol.FullRow {
		return 1
	}
	for free := protocol.FullRow &^ (cols | left | right); free != 0; free &= free - 1 {
		bit := free & -free
		count += queensSerial(cols|bit, (left|bit)<<1, (right|bit)>>1)
	}
	return count
}

func treeSum(n *protocol.Node) uint64 {
	if n.Left == nil {
		return n.Value
	}
	var r uint64
	var wg sync.WaitGroup
	wg.Add(1)
	go func() { r = treeSum(n.Right); wg.Done() }()
	l := treeSum(n.Left)
	wg.Wait()
	return n.Value + l + r
}

func treeSumSerial(n *protocol.Node) uint64 {
	if n.Left == nil {
		return n.Value
	}
	return n.Value + treeSumSerial(n.Left) + treeSumSerial(n.Right)
}

func skew(n, seed uint64) uint64 {
	a := protocol.Mix(seed)
	if n <= 1 {
		return a
	}
	b := protocol.Mix(a)
	k := 1 + min(a%(n-1), b%(n-1))
	var r uint64
	var wg sync.WaitGroup
	wg.Add(1)
	go func() { r = skew(n-k, b+1); wg.Done() }()
	l := skew(k, a+1)
	wg.Wait()
	return l ^ r
}

func skewSerial(n, seed uint64) uint64 {
	a := protocol.Mix(seed)
	if n <= 1 {
		return a
	}
	b := protocol.Mix(a)
	k := 1 + min(a%(n-1), b%(n-1))
	return skewSerial(k, a+1) ^ skewSerial(n-k, b+1)
}
