// Package pool runs fork/join work on pinned workers, partitioned by NUMA node.
//
// Enter a pool with [Invoke], [Pool.Run], [Pool.Go], [Submit] or a [Group].
// [Common] returns a pool that needs no setup. Inside a task, split work with
// [Join], [Both], [Fork] and [Worker.Do], which cost about ten nanoseconds and
// allocate nothing:
//
//	func fib(w *pool.Worker, n int) int {
//		if n < 2 {
//			return n
//		}
//		a, b := pool.Join(w, fib, n-1, n-2)
//		return a + b
//	}
//
//	result, err := pool.Invoke(ctx, pool.Common(), fib, 30)
//
// Where a call does less work than a fork costs, check [Worker.HasSurplusTasks]
// instead of tuning a cutoff. Go allocates when it makes a closure, a method value
// or the value of a generic function, so in a hot recursion make the function once
// and pass it down.
//
// A task may block anywhere: a spare worker takes over. [Future.Then] and [WhenAll]
// order dependent tasks without blocking.
//
// For loops, streams, sequences and sorts, see package par. The repository's
// docs/guarantees.md lists what a pool guarantees, and docs/architecture.md
// describes how it works.
package pool
