package main

import (
	"iter"

	"github.com/forkjoin/forkjoin/bench/internal/protocol"
	"github.com/forkjoin/forkjoin/pool/par"
)

type record = protocol.Record

func sortRecordsByKey(xs []record) {
	par.SortByKey(xs, func(r record) uint64 { return r.Key })
}

func sortWideRecordsByKey(xs []protocol.WideRecord) {
	par.SortByKey(xs, func(r protocol.WideRecord) uint64 { return r.Key })
}

// compareBranchless is [protocol.CompareRecords] in a form that compiles to no branch.
func compareBranchless(a, b record) int {
	return convertToInt(a.Key > b.Key) - convertToInt(a.Key < b.Key)
}

func convertToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

func countKeys(xs []uint64) iter.Seq2[uint64, int] {
	keys, counts := par.FromSlice(xs).ReduceBy(
		func(x uint64) (uint64, int) { return protocol.GetCountKey(x), 1 },
		func(a, b int) int { return a + b })
	return func(yield func(uint64, int) bool) {
		for i, key := range keys {
			if !yield(key, counts[i]) {
				return
			}
		}
	}
}
