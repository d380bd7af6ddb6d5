package par

import "github.com/forkjoin/forkjoin/pool/par/internal/hashtable"

const (
	// Below minParallelKeys elements, only computing their keys is worth parallelizing.
	// An index among so many fits a uint16.
	minParallelKeys = 1 << 15

	// Below minTableKeys elements, setting up a table costs more than it saves over a map.
	minTableKeys = 1 << 10
)

// countKeys returns the distinct keys, how often each occurs, and for each of keys
// its index among them. There are fewer than minParallelKeys.
func countKeys[K comparable](keys []K) (distinct []hashtable.Entry[K, struct{}], counts []int, ids []uint16) {
	var table hashtable.Table[K, struct{}]
	ids = make([]uint16, len(keys))
	numberKeys(&table, ids, keys)
	counts = make([]int, len(table.Entries))
	for _, id := range ids {
		counts[id]++
	}
	return table.Entries, counts, ids
}

// CountBy returns how many elements of xs have each key. It calls key once for
// each element, balances as [For] does, and implies [Near](xs).
//
// Below 32,768 elements only the calls of key are parallel, and it needs a key and
// two bytes per element. From there on it is [Stream.ReduceBy], and needs memory as
// that does, followed by filling the map, which only one goroutine can do. If few keys
// repeat, that takes most of the time, and ReduceBy alone is several times as fast.
func CountBy[E any, K comparable](xs []E, key func(E) K, opts ...Option) map[K]int {
	var c call
	c.Near = getExtent(xs)
	c.init("CountBy", len(xs), key, opts)
	if len(xs) < minTableKeys {
		counts := make(map[K]int)
		for _, k := range runMap(&c, xs, key) {
			counts[k]++
		}
		return counts
	}
	if len(xs) < minParallelKeys {
		distinct, totals, _ := countKeys(runMap(&c, xs, key))
		counts := make(map[K]int, len(distinct))
		for i := range distinct {
			counts[distinct[i].Key] = totals[i]
		}
		return counts
	}
	c.Preemptible = true
	s := Stream[E]{call: c, open: openSlice(xs)}
	keys, totals := s.aggregate(&c, func(x E) (K, int) { return key(x), 1 }, func(a, b int) int { return a + b }, nil)
	counts := make(map[K]int, len(keys))
	for i, k := range keys {
		counts[k] = totals[i]
	}
	return counts
}
