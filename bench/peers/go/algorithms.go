package main

import (
	"iter"
	"maps"
	"slices"

	"github.com/forkjoin/forkjoin/bench/internal/protocol"
)

// addSerialAlgorithms adds the workloads that have only a serial form in plain Go.
func addSerialAlgorithms(p protocol.Program) {
	p["sort_f64/serial"] = func() job { return protocol.NewSortFloatsJob(slices.Sort) }
	p["sort_words/serial"] = func() job { return protocol.NewSortStringsJob(protocol.MakeWord, slices.Sort) }
	p["sort_urls/serial"] = func() job { return protocol.NewSortStringsJob(protocol.MakeURL, slices.Sort) }
	p["sort16/serial"] = func() job {
		return protocol.NewSort16Job(func(xs []protocol.Record) { slices.SortFunc(xs, protocol.CompareRecords) })
	}
	p["count/serial"] = func() job { return protocol.NewCountJob(countKeys) }
	p["prefix_sum/serial"] = func() job { return protocol.NewUpdateJob(protocol.PrefixSumLen, 1, computePrefixSum) }
	p["map/serial"] = func() job { return protocol.NewMapJob(mapMix) }
}

func countKeys(xs []uint64) iter.Seq2[uint64, int] {
	counts := map[uint64]int{}
	for _, x := range xs {
		counts[protocol.GetCountKey(x)]++
	}
	return maps.All(counts)
}

func computePrefixSum(xs []int64) {
	var sum int64
	for i, x := range xs {
		sum += x
		xs[i] = sum
	}
}

func mapMix(xs []uint64) []uint64 {
	results := make([]uint64, len(xs))
	for i, x := range xs {
		results[i] = protocol.Mix(x)
	}
	return results
}
