package par

import "github.com/forkjoin/forkjoin/pool/par/internal/hashtable"

// GroupBy returns the elements of xs by their keys, each group in the order of xs.
// It calls key once for each element, balances as [For] does, implies [Near](xs),
// and gains as [CountBy] does. Besides the result it needs a key and two bytes per
// element, and if few keys repeat, a few more keys and words.
//
// The groups may be parts of one new array. Appending to one is safe; clone it to
// keep it alive without the others.
func GroupBy[S ~[]E, E any, K comparable](xs S, key func(E) K, opts ...Option) map[K]S {
	var c call
	c.Near = getExtent(xs)
	c.init("GroupBy", len(xs), key, opts)
	elementKeys := runMap(&c, xs, key)
	if len(xs) < minTableKeys {
		groups := make(map[K]S)
		for i, k := range elementKeys {
			groups[k] = append(groups[k], xs[i])
		}
		return groups
	}
	if len(xs) < minParallelKeys {
		return groupSerially(xs, elementKeys)
	}

	c = c.getNextPass()
	c.Grain, c.Concurrency = min(max(len(xs)/(4*getParallelism()), minTableKeys), spillLength), 0
	g := splitIntoSubgroups(&c, elementKeys)
	keys, lists := g.linkSubgroups(elementKeys)
	ends := g.assignOffsets(lists)

	sorted := S(makeUninitialized[E](len(xs)))
	c = c.getNextPass()
	c.run(blocksBody(c.Grain, func(block, lo, hi int) {
		subgroups := g.subgroups[g.starts[block]:]
		for i, id := range g.ids[lo:hi] {
			sorted[subgroups[id].offset] = xs[lo+i]
			subgroups[id].offset++
		}
	}))
	groups, start := make(map[K]S, len(keys)), 0
	for i, k := range keys {
		groups[k], start = sorted[start:ends[i]:ends[i]], ends[i]
	}
	return groups
}

// groupSerially is a stable counting sort of xs by their keys.
func groupSerially[S ~[]E, E any, K comparable](xs S, keys []K) map[K]S {
	distinct, offsets, ids := countKeys(keys)
	groups, sorted, start := make(map[K]S, len(distinct)), make(S, len(xs)), 0
	for i, count := range offsets {
		groups[distinct[i].Key] = sorted[start : start+count : start+count]
		offsets[i], start = start, start+count
	}
	for i, id := range ids {
		sorted[offsets[id]] = xs[i]
		offsets[id]++
	}
	return groups
}

// A grouping is a stable counting sort by key. It divides the elements into blocks,
// and each block into subgroups with one key. So a frequent key is spread over all
// workers, and there are no more counters than elements.
type grouping struct {
	ids       []uint16 // by element, the index of its subgroup within its block
	starts    []int    // by block, the index of its first subgroup
	subgroups []subgroup
}

type subgroup struct {
	offset int // at first the number of elements; then where the next one belongs
	next   int // at first the index of an element; then of the key's next subgroup
}

// A subgroupList is a linked list of the subgroups with one key, in source order.
type subgroupList struct{ head, tail, elementCount int }

// splitIntoSubgroups makes a block of each grain of c, which must fit a uint16.
func splitIntoSubgroups[K comparable](c *call, keys []K) *grouping {
	g := &grouping{ids: makeUninitialized[uint16](len(keys)), starts: make([]int, countBlocks(len(keys), c.Grain)+1)}
	evaluate(c, func(table *hashtable.Table[K, struct{}]) chunkFunc {
		return blocksBody(c.Grain, func(block, lo, hi int) {
			numberKeys(table, g.ids[lo:hi], keys[lo:hi])
			g.starts[block+1] = len(table.Entries)
		}).Run
	})
	PrefixSum(g.starts)

	g.subgroups = makeUninitialized[subgroup](g.starts[len(g.starts)-1])
	*c = c.getNextPass()
	c.run(blocksBody(c.Grain, func(block, lo, hi int) {
		subgroups := g.subgroups[g.starts[block]:g.starts[block+1]]
		clear(subgroups)
		for i, id := range g.ids[lo:hi] {
			subgroups[id] = subgroup{subgroups[id].offset + 1, lo + i}
		}
	}))
	return g
}

// numberKeys makes table the set of keys, and sets ids[i] to the index in it of keys[i].
func numberKeys[K comparable](table *hashtable.Table[K, struct{}], ids []uint16, keys []K) {
	table.ResetToSameSize()
	entries := make([]hashtable.Entry[K, struct{}], hashtable.BlockLength)
	for len(keys) > 0 {
		entries = entries[:min(len(entries), len(keys))]
		for i := range entries {
			entries[i].Key = keys[i]
		}
		for i, index := range table.InsertBlock(entries, nil) {
			ids[i] = uint16(index)
		}
		ids, keys = ids[len(entries):], keys[len(entries):]
	}
}

// linkSubgroups returns the distinct keys and their lists.
func (g *grouping) linkSubgroups[K comparable](elementKeys []K) ([]K, []subgroupList) {
	return FromRange(len(g.subgroups)).ReduceBy(func(i int) (K, subgroupList) {
		return elementKeys[g.subgroups[i].next], subgroupList{i, i, g.subgroups[i].offset}
	}, func(a, b subgroupList) subgroupList {
		g.subgroups[a.tail].next = b.head
		return subgroupList{a.head, b.tail, a.elementCount + b.elementCount}
	})
}

// assignOffsets lays the groups out in the order of lists, and returns where each ends.
func (g *grouping) assignOffsets(lists []subgroupList) (ends []int) {
	ends = Map(lists, func(list subgroupList) int { return list.elementCount })
	PrefixSum(ends)
	Range(len(lists), func(lo, hi int) {
		for group := lo; group < hi; group++ {
			offset := ends[group] - lists[group].elementCount
			for i := lists[group].head; offset < ends[group]; i = g.subgroups[i].next {
				g.subgroups[i].offset, offset = offset, offset+g.subgroups[i].offset
			}
		}
	})
	return ends
}
