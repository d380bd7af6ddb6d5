// Command go is Go as people write it today. Protocol and workloads: ../README.md.
package main

import (
	"runtime"
	"slices"

	"github.com/forkjoin/forkjoin/bench/internal/protocol"
)

type job = protocol.Job

func threads() int { return runtime.GOMAXPROCS(0) }

func once(f func() uint64) func() job {
	return func() job { return protocol.NewRepeatJob(1, f) }
}

func main() { program().Main("goroutines") }

func program() protocol.Program {
	p := protocol.Program{
		"fib":            once(func() uint64 { return fib(32) }),
		"fib/serial":     once(func() uint64 { return fibSerial(32) }),
		"nqueens":        once(func() uint64 { return queens(0, 0, 0) }),
		"nqueens/serial": once(func() uint64 { return queensSerial(0, 0, 0) }),
		"skew":           once(func() uint64 { return skew(1<<20, 1) }),
		"skew/serial":    once(func() uint64 { return skewSerial(1<<20, 1) }),
		"treesum":        func() job { return protocol.NewTreeSumJob(treeSum) },
		"treesum/serial": func() job { return protocol.NewTreeSumJob(treeSumSerial) },

		"bandwidth":         func() job { return bandwidth(1) },
		"bandwidth/streams": func() job { return bandwidth(4) },
		"group_2/errgroup":  func() job { return protocol.NewBatchesJob(protocol.GroupTasks, 1, limitedGroup(2).batch) },
		"group_64/errgroup": func() job { return protocol.NewBatchesJob(protocol.GroupTasks, 1, limitedGroup(64).batch) },
	}
	addSerialAlgorithms(p)
	addLoops(p, "", threads)
	addLoops(p, "/serial", func() int { return 0 })
	for variant, newPool := range pools {
		p["submit"+variant] = func() job { return protocol.NewBatchesJob(protocol.SubmitTasks, 1, newPool(threads()).batch) }
		p["submit_many"+variant] = func() job { return protocol.NewBatchesJob(protocol.SubmitTasks, 8, newPool(threads()).batch) }
		p["roundtrip"+variant] = func() job { return protocol.NewRepeatJob(protocol.Calls, newPool(threads()).call) }
		p["wake"+variant] = func() job { return protocol.NewWakeJob(newPool(threads()).call) }
	}
	return p
}

func bandwidth(streams int) job {
	return protocol.NewSumJob(protocol.SumLen, 1, func(a []int64) int64 { return touch(a, threads(), streams) })
}

// addLoops adds the workloads on slices, each cut into as many pieces as parts returns.
func addLoops(p protocol.Program, variant string, parts func() int) {
	p["sum"+variant] = func() job { return protocol.NewSumJob(protocol.SumLen, 1, total(parts(), sum)) }
	p["sum_small"+variant] = func() job { return protocol.NewSumJob(protocol.SumSmallLen, protocol.Calls, total(parts(), sum)) }
	p["for_small"+variant] = func() job {
		n := parts()
		return protocol.NewUpdateJob(4096, protocol.Calls, func(a []int64) { chunks(a, n, protocol.MixAll) })
	}
	p["sort"+variant] = func() job {
		return protocol.NewUpdateJob(1<<22, 1, func(a []int64) { mergeSort(a, parts(), slices.Sort, mergeInts) })
	}
	p["sort_func"+variant] = func() job {
		leaf := func(a []protocol.Record) { slices.SortStableFunc(a, protocol.CompareRecords) }
		return protocol.NewSortFuncJob(func(a []protocol.Record) { mergeSort(a, parts(), leaf, mergeRecords) })
	}
}
