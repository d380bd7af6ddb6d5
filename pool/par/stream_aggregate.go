package par

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/forkjoin/forkjoin/pool/par/internal/hashtable"
	"github.com/forkjoin/forkjoin/pool/par/internal/loop"
)

// This file is the second phase of a partitioned hash aggregation. In the first,
// each worker merges entries in a table that fits its cache, and whenever that is
// full it spills them, sorted into partitions by hash. In the second, each partition
// of all spills is merged in a table of its own. No two partitions share a key, so
// that is parallel too, and its tables also fit the cache.

const (
	partitionBits  = 8
	partitionCount = 1 << partitionBits

	// minMergeLength is the fewest entries that repay a table and a task of their own.
	minMergeLength = 1024
)

func getPartition(hash uint32) uint8 { return uint8(hash >> (32 - partitionBits)) }

// A spill is entries of one run, sorted by partition and otherwise in source order.
type spill[K comparable, V any] struct {
	runStart int
	entries  *[]hashtable.Entry[K, V]
	hashes   *[]uint32               // nil for integer keys
	offsets  [partitionCount + 1]int // in entries, of each partition
}

// An aggregation is what the workers of one call share. It is immutable.
type aggregation[K comparable, V any] struct {
	merge        func(a, b V) V
	entryBuffers *bufferPool[hashtable.Entry[K, V]]
	hashBuffers  *bufferPool[uint32] // nil for integer keys
}

func newAggregation[K comparable, V any](merge func(a, b V) V) *aggregation[K, V] {
	a := &aggregation[K, V]{merge: merge, entryBuffers: getBufferPool[hashtable.Entry[K, V]]()}
	if !hashtable.IsIntegerKey[K]() {
		a.hashBuffers = getBufferPool[uint32]()
	}
	return a
}

// newSpill returns an empty spill with the given capacity.
func (a *aggregation[K, V]) newSpill(runStart, capacity int) *spill[K, V] {
	s := &spill[K, V]{runStart: runStart, entries: a.entryBuffers.getBuffer(capacity)}
	if a.hashBuffers != nil {
		s.hashes = a.hashBuffers.getBuffer(capacity)
	}
	return s
}

func (a *aggregation[K, V]) releaseSpills(spills []*spill[K, V]) {
	for _, s := range spills {
		a.entryBuffers.putBuffer(s.entries)
		if s.hashes != nil {
			a.hashBuffers.putBuffer(s.hashes)
		}
	}
}

// mergePartitions makes table the merge of the partitions from lo to hi of spills.
func mergePartitions[K comparable, V any](table *hashtable.Table[K, V], spills []*spill[K, V], lo, hi int, merge func(a, b V) V) {
	table.ResetToSameSize() // partitions have about equally many keys
	for _, s := range spills {
		start, end := s.offsets[lo], s.offsets[hi]
		if start == end {
			continue
		}
		var hashes []uint32
		if s.hashes != nil {
			hashes = (*s.hashes)[start:end]
		}
		table.Merge((*s.entries)[start:end], hashes, merge)
	}
}

// mergeWorkers follows the loop of c, and returns the result.
func (a *aggregation[K, V]) mergeWorkers(c *call, workers []*aggregator[K, V]) ([]K, []V) {
	if len(workers) == 1 && len(workers[0].spills) == 0 {
		entries := workers[0].table.Entries
		keys, values := make([]K, len(entries)), make([]V, len(entries))
		splitEntries(keys, values, entries)
		return keys, values
	}
	pass := c.getNextPass()
	pass.N, pass.Grain, pass.Near = len(workers), 1, loop.Extent{}
	pass.run(forEachIndex(func(i int) { workers[i].spillEntries() }))

	var spills []*spill[K, V]
	for _, w := range workers {
		spills = append(spills, w.spills...)
	}
	slices.SortStableFunc(spills, func(a, b *spill[K, V]) int { return cmp.Compare(a.runStart, b.runStart) })
	pass = pass.getNextPass()
	results := a.mergeSpills(&pass, spills)
	a.releaseSpills(spills)

	offsets := make([]int, len(results)+1)
	for i, entries := range results {
		offsets[i+1] = offsets[i] + len(*entries)
	}
	keys, values := makeUninitialized[K](offsets[len(results)]), makeUninitialized[V](offsets[len(results)])
	pass = pass.getNextPass()
	pass.run(forEachIndex(func(i int) {
		splitEntries(keys[offsets[i]:], values[offsets[i]:], *results[i])
		a.entryBuffers.putBuffer(results[i])
	}))
	return keys, values
}

// mergeSpills returns the merged entries of groups of partitions, and sets pass.N to their number.
func (a *aggregation[K, V]) mergeSpills(pass *call, spills []*spill[K, V]) []*[]hashtable.Entry[K, V] {
	length := 0
	for _, s := range spills {
		length += len(*s.entries)
	}
	pass.N = 1 << min(bits.Len(uint(length/minMergeLength/2)), partitionBits)
	width := partitionCount / pass.N
	results := make([]*[]hashtable.Entry[K, V], pass.N)
	evaluate(pass, func(table *hashtable.Table[K, V]) chunkFunc {
		return forEachIndex(func(i int) {
			mergePartitions(table, spills, i*width, (i+1)*width, a.merge)
			results[i] = a.entryBuffers.getBuffer(len(table.Entries))
			*results[i] = append(*results[i], table.Entries...)
		}).Run
	})
	return results
}

// forEachIndex returns a body that calls fn on each index of a chunk.
func forEachIndex(fn func(i int)) rangeBody {
	return blocksBody(1, func(i, _, _ int) { fn(i) })
}

func splitEntries[K comparable, V any](keys []K, values []V, entries []hashtable.Entry[K, V]) {
	keys, values = keys[:len(entries)], values[:len(entries)]
	for i := range entries {
		keys[i], values[i] = entries[i].Key, entries[i].Value
	}
}
