package par

import (
	"slices"

	"github.com/forkjoin/forkjoin/pool/par/internal/hashtable"
)

const (
	// spillLength is the most entries in a worker's table. With their slots, they take
	// about an L2 cache.
	spillLength = 1 << 14

	// A table that merged under 1/minHitDivisor of its input is bypassed for the next
	// bypassSpillCount spills, since merging so little does not repay the probes.
	minHitDivisor    = 4
	bypassSpillCount = 31

	// One worker merges each partition. So if one has 1/maxShareDivisor of a spill that
	// bypassed the table, its frequent keys must not bypass it again.
	maxShareDivisor = 16

	// The spills of a run are merged into one when they have compactionRatio entries
	// per key, and at least minCompactionLength in all.
	compactionRatio     = 4
	minCompactionLength = 1 << 18
)

// An aggregator is one worker's part in the first phase of an aggregation.
type aggregator[K comparable, V any] struct {
	*aggregation[K, V]
	table       hashtable.Table[K, V]
	inputCount  int  // of entries since the last spill
	bypassCount int  // while positive, table.Entries is a plain buffer that repeats keys
	isSkewed    bool // see maxShareDivisor
	spills      []*spill[K, V]

	// Of the current run.
	runStart     int
	firstSpill   int // index into spills
	spilledCount int // of entries in all its spills
	checkLength  int // the spilledCount at which to consider compaction
}

// beginRun spills the previous run, since its values must not be merged with this one's yet.
func (w *aggregator[K, V]) beginRun(runStart int) {
	w.spillEntries()
	w.runStart, w.firstSpill, w.spilledCount, w.checkLength = runStart, len(w.spills), 0, minCompactionLength
}

// addEntries adds at most a block of entries.
func (w *aggregator[K, V]) addEntries(entries []hashtable.Entry[K, V]) {
	t := &w.table
	if len(t.Entries)+len(entries) > spillLength {
		hasFewHits := w.inputCount-len(t.Entries) < w.inputCount/minHitDivisor
		w.spillEntries()
		switch {
		case w.isSkewed:
			w.bypassCount = 0
		case w.bypassCount > 0:
			w.bypassCount--
		case hasFewHits:
			w.bypassCount = bypassSpillCount
		}
		w.compactIfDue()
		if w.bypassCount == 0 {
			t.Reserve(spillLength)
		}
	}
	w.inputCount += len(entries)
	if w.bypassCount == 0 {
		t.Merge(entries, nil, w.merge)
		return
	}
	start := len(t.Entries)
	t.Entries = append(t.Entries, entries...)
	t.Hashes = slices.Grow(t.Hashes, len(entries))[:len(t.Entries)]
	hashtable.HashKeys(t.Hashes[start:], entries)
}

// spillEntries empties the table into a new spill, by a counting sort.
func (w *aggregator[K, V]) spillEntries() {
	entries, hashes := w.table.Entries, w.table.Hashes[:len(w.table.Entries)]
	w.inputCount = 0
	if len(entries) == 0 {
		return
	}
	s := w.newSpill(w.runStart, len(entries))
	var next [partitionCount]int
	for _, hash := range hashes {
		next[getPartition(hash)]++
	}
	w.isSkewed = w.isSkewed || slices.Max(next[:]) > spillLength/maxShareDivisor
	for partition, count := range next {
		s.offsets[partition+1] = s.offsets[partition] + count
	}
	*s.entries = (*s.entries)[:len(entries)]
	scatterByPartition(*s.entries, entries, hashes, [partitionCount]int(s.offsets[:]))
	if s.hashes != nil {
		*s.hashes = (*s.hashes)[:len(entries)]
		scatterByPartition(*s.hashes, hashes, hashes, [partitionCount]int(s.offsets[:]))
	}
	w.spills = append(w.spills, s)
	w.spilledCount += len(entries)
	w.table.Reset()
}

func scatterByPartition[E any](dst, src []E, hashes []uint32, next [partitionCount]int) {
	for i, hash := range hashes[:len(src)] {
		partition := getPartition(hash)
		dst[next[partition]] = src[i]
		next[partition]++
	}
}

// compactIfDue keeps memory in proportion to the keys rather than to the elements.
// The table must be empty.
func (w *aggregator[K, V]) compactIfDue() {
	if w.spilledCount < w.checkLength {
		return
	}
	t, spills := &w.table, w.spills[w.firstSpill:]
	defer t.Reset()
	// One partition is a uniform sample of the keys.
	mergePartitions(t, spills, 0, 1, nil)
	keyCount := len(t.Entries) * partitionCount
	if w.spilledCount/compactionRatio < keyCount {
		w.checkLength = max(compactionRatio*keyCount, w.spilledCount+w.spilledCount/4)
		return
	}

	// The result is several spills of the usual size, each with some of the partitions.
	var compacted []*spill[K, V]
	var s *spill[K, V]
	w.spilledCount = 0
	for partition := range partitionCount {
		mergePartitions(t, spills, partition, partition+1, w.merge)
		if s == nil || !s.hasRoom(len(t.Entries)) {
			s = w.newSpill(w.runStart, max(len(t.Entries), spillLength))
			compacted = append(compacted, s)
		}
		s.appendPartition(partition, t)
		w.spilledCount += len(t.Entries)
	}
	w.releaseSpills(spills)
	clear(spills)
	w.spills = append(w.spills[:w.firstSpill], compacted...)
	w.checkLength = max(compactionRatio*w.spilledCount, minCompactionLength)
}

func (s *spill[K, V]) hasRoom(count int) bool {
	length := len(*s.entries) + count
	return length <= cap(*s.entries) && (s.hashes == nil || length <= cap(*s.hashes))
}

// appendPartition adds the entries of t as a partition after all that s has.
func (s *spill[K, V]) appendPartition(partition int, t *hashtable.Table[K, V]) {
	*s.entries = append(*s.entries, t.Entries...)
	if s.hashes != nil {
		*s.hashes = append(*s.hashes, t.Hashes...)
	}
	for i := partition + 1; i <= partitionCount; i++ {
		s.offsets[i] = len(*s.entries)
	}
}
