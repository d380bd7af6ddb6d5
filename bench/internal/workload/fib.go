package workload

import "github.com/forkjoin/forkjoin/pool"

func newFib(n int) Instance {
	expected, next := uint64(0), uint64(1)
	for range n {
		expected, next = next, expected+next
	}
	return (&problem[uint64]{
		serial:   func() uint64 { return fibSerial(n) },
		coarse:   func(f spawner) uint64 { return fibCoarse(f, n) },
		task:     func(w *pool.Worker) uint64 { return fib(w, n) },
		expected: expected,
	}).computeExpected()
}

func fibSerial(n int) uint64 {
	if n < 2 {
		return uint64(n)
	}
	return fibSerial(n-1) + fibSerial(n-2)
}

func fibCoarse(f spawner, n int) uint64 {
	if n <= 20 {
		return fibSerial(n)
	}
	return f.sumParts(2, func(f spawner, i int) uint64 { return fibCoarse(f, n-1-i) })
}

func fib(w *pool.Worker, n int) uint64 {
	if n < 2 {
		return uint64(n)
	}
	a, b := pool.Join(w, fib, n-1, n-2)
	return a + b
}
