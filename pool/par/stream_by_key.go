package par

import "github.com/forkjoin/forkjoin/pool/par/internal/hashtable"

// ReduceBy returns each distinct key of the elements, and at the same index the
// merge of that key's values. pair returns an element's key and value. Keys are
// equal as a map's are, so each NaN is distinct, and come in no particular order.
//
// Each key's values are merged in source order, so merge must be associative but
// need not be commutative. It may change and return either argument. The grouping
// of its calls depends on timing, so floating-point results vary between runs.
//
// Each worker needs temporary memory for up to several times the number of distinct
// keys, or 256K entries if that is more, and at most one entry per element.
func (s Stream[T]) ReduceBy[K comparable, V any](pair func(T) (K, V), merge func(a, b V) V) ([]K, []V) {
	c := s.prepareCall(checkFunction("ReduceBy", "pair", pair), false)
	checkFunction("ReduceBy", "merge", merge)
	return s.aggregate(&c, pair, merge, nil)
}

// DistinctBy returns the first element with each key, in source order. Keys are
// equal as a map's are. It needs memory as [Stream.ReduceBy] does.
func (s Stream[T]) DistinctBy[K comparable](key func(T) K) []T {
	c := s.prepareCall(checkFunction("DistinctBy", "key", key), false)
	pair := func(x T) (K, positioned[T]) { return key(x), positioned[T]{value: x} }
	_, firsts := s.aggregate(&c, pair, nil, func(entries []hashtable.Entry[K, positioned[T]], next position) {
		for i := range entries {
			entries[i].Value.position = next
			next.ordinal++
		}
	})
	order := makeUninitialized[positioned[int]](len(firsts))
	Range(len(order), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			order[i] = positioned[int]{i, firsts[i].position}
		}
	})
	sortByPosition(order, s.stages&flatMapStage != 0)
	return Map(order, func(index positioned[int]) T { return firsts[index.value].value })
}

// sortByPosition is not generic, for the reason that sortIndices is not.
func sortByPosition(indices []positioned[int], hasFlatMap bool) {
	if hasFlatMap {
		SortFunc(indices, func(a, b positioned[int]) int { return a.position.compareTo(b.position) })
		return
	}
	// A run has no more elements than indices, so this sum is below the next run's start.
	SortByKey(indices, func(x positioned[int]) int { return x.position.runStart + x.position.ordinal })
}

// aggregate is ReduceBy. If merge is nil, each key keeps its first value. Unless
// setPositions is nil, it gets each block of entries and the position of the first.
func (s Stream[T]) aggregate[K comparable, V any](c *call, pair func(T) (K, V), merge func(a, b V) V, setPositions func([]hashtable.Entry[K, V], position)) ([]K, []V) {
	a := newAggregation[K](merge)
	fill := func(c claimer, dst []hashtable.Entry[K, V], src []T) int { return pairBlock(c, dst, src, pair) }
	return a.mergeWorkers(c, evaluate(c, func(w *aggregator[K, V]) chunkFunc {
		w.aggregation = a
		return s.openChain(func(p *stageChain) sink[T] {
			var next position
			p.beginRun = func() {
				next = position{runStart: p.runStart}
				w.beginRun(p.runStart)
			}
			b := newBatch(p, s.computeBlockLength[hashtable.Entry[K, V]](), newBatchedSink(func(entries []hashtable.Entry[K, V]) {
				if setPositions != nil {
					setPositions(entries, next)
					next.ordinal += len(entries)
				}
				w.addEntries(entries)
			}))
			return sink[T]{
				accept: func(c claimer, block []T) int { return b.addBlock(c, block, fill) },
				acceptOne: func(x T) {
					key, value := pair(x)
					b.addElement(hashtable.Entry[K, V]{Key: key, Value: value})
				},
			}
		}).runChunk
	}))
}

// pairBlock is mapBlock for a function with two results.
func pairBlock[T any, K comparable, V any](c claimer, dst []hashtable.Entry[K, V], src []T, pair func(T) (K, V)) int {
	dst = dst[:len(src)]
	for i := range src {
		if !c.claimElement(i) {
			return i
		}
		dst[i].Key, dst[i].Value = pair(src[i])
	}
	return len(src)
}
