package protocol

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// The number of tasks in one repetition.
const (
	SubmitTasks = 1_000_000
	GroupTasks  = 100_000
)

// The lengths of the inputs of sum, sum_small and prefix_sum.
const (
	SumLen       = 1 << 24
	SumSmallLen  = 1 << 16
	PrefixSumLen = 1 << 23
)

// NewRepeatJob makes a repetition of back-to-back calls. The checksum is the sum of their results.
func NewRepeatJob(calls int, f func() uint64) Job {
	var sum uint64
	return Job{
		Calls: calls,
		Body: func() {
			sum = 0
			for range calls {
				sum += f()
			}
		},
		Check: func() uint64 { return sum },
	}
}

// NewTreeSumJob is the treesum workload.
func NewTreeSumJob(sum func(*Node) uint64) Job {
	root := makeTree(22, 0)
	runtime.GC()
	return NewRepeatJob(1, func() uint64 { return sum(root) })
}

// NewSumJob makes calls calls of sum on n numbers.
func NewSumJob(n, calls int, sum func([]int64) int64) Job {
	xs := MakeData(n)
	return NewRepeatJob(calls, func() uint64 { return uint64(sum(xs)) })
}

// NewUpdateJob makes calls calls of f on n numbers, which are restored between repetitions.
func NewUpdateJob(n, calls int, f func([]int64)) Job {
	input, xs := MakeData(n), MakeData(n)
	return Job{
		Calls:   calls,
		Prepare: func() { copy(xs, input) },
		Body: func() {
			for range calls {
				f(xs)
			}
		},
		Check: func() uint64 { return Hash(xs) },
	}
}

// MixAll is the body of for_small.
func MixAll(xs []int64) {
	for i, x := range xs {
		xs[i] = int64(Mix(uint64(x)))
	}
}

var counters [64]struct {
	atomic.Uint64
	_ [120]byte
}

// Count is the body of task i of a batch.
func Count(i int) { counters[i&63].Add(1) }

// NewBatchesJob divides tasks among producers goroutines. Each calls batch, which is
// to run Count(0) to Count(n-1) as tasks and wait for them.
func NewBatchesJob(tasks, producers int, batch func(n int)) Job {
	return Job{
		Body: func() {
			var wg sync.WaitGroup
			for range producers {
				wg.Go(func() { batch(tasks / producers) })
			}
			wg.Wait()
		},
		Check: func() (total uint64) {
			for i := range counters {
				total += counters[i].Swap(0)
			}
			return total
		},
	}
}

// NewWakeJob times call after a pause that lets workers go to sleep.
func NewWakeJob(call func() uint64) Job {
	job := NewRepeatJob(1, call)
	job.Prepare = func() { time.Sleep(2 * time.Millisecond) }
	return job
}
