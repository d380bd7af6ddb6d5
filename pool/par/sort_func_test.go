package par

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par/internal/cmpsort"
	"github.com/forkjoin/forkjoin/pool/par/internal/radix"
)

// A sortRecord remembers its index in the input.
type sortRecord struct{ key, index int }

func compareRecords(a, b sortRecord) int { return cmp.Compare(a.key, b.key) }
func getRecordKey(r sortRecord) int      { return r.key }

// A recordShape gives the key of record i of n.
type recordShape struct {
	name string
	key  func(r *rand.Rand, i, n int) int
}

var (
	randomRecords = recordShape{"random", func(r *rand.Rand, _, n int) int { return r.IntN(2*n) - n }}

	// Sorted, with ties, except for about five records.
	outlierRecords = recordShape{"outliers", func(r *rand.Rand, i, n int) int {
		if r.IntN(n) < 5 {
			return r.IntN(n) / 3
		}
		return i / 3
	}}

	// Most keys share their top digits, so a radix sort needs further passes.
	clusteredRecords = recordShape{"clustered", func(r *rand.Rand, _, n int) int { return r.IntN(n) + r.IntN(8)/7*r.IntN(1<<30) }}

	commonRecordShapes = []recordShape{
		randomRecords,
		{"sorted", func(_ *rand.Rand, i, _ int) int { return i }},
		{"reversed", func(_ *rand.Rand, i, _ int) int { return -i }},
		{"organpipe", func(_ *rand.Rand, i, n int) int { return min(i, n-i) }},
		{"sawtooth", func(_ *rand.Rand, i, n int) int { return i % (n/8 + 2) }},
		{"few", func(r *rand.Rand, _, _ int) int { return r.IntN(4) }},
	}

	recordShapes = append([]recordShape{
		outlierRecords, clusteredRecords,
		{"first is greatest", func(_ *rand.Rand, i, n int) int { return (i + n - 1) % n }},
		{"reversed with outliers", func(r *rand.Rand, i, n int) int { return -outlierRecords.key(r, i, n) }},
		{"nearly equal", func(r *rand.Rand, _, n int) int { return r.IntN(n+1) / n * (r.IntN(9) - 4) }},
		{"shuffled blocks", func(_ *rand.Rand, i, n int) int { return (i*5/n*3%5*n + i*5%n) / 7 }},
		{"two interleaved runs", func(_ *rand.Rand, i, n int) int { return i % (n/2 + 1) / 2 }},
		{"equal", func(*rand.Rand, int, int) int { return 7 }},
		{"reversed with ties", func(_ *rand.Rand, i, _ int) int { return -i / 3 }},
		{"rotated", func(_ *rand.Rand, i, n int) int { return (i + n - n/2) % n }},
		{"last is least", func(_ *rand.Rand, i, n int) int { return (i + 1) % n }},
		{"nearly sorted", func(r *rand.Rand, i, n int) int { return i + r.IntN(100)/99*r.IntN(n) }},
		{"locally shuffled", func(r *rand.Rand, i, _ int) int { return (i + r.IntN(20)) / 2 }},
		{"exponential", func(r *rand.Rand, _, _ int) int { return r.Int() >> r.IntN(64) }},
	}, commonRecordShapes...)
)

func (s recordShape) makeRecords(n int) []sortRecord {
	r := rand.New(rand.NewPCG(1, uint64(n)))
	xs := make([]sortRecord, n)
	for i := range xs {
		xs[i] = sortRecord{s.key(r, i, n), i}
	}
	return xs
}

// encodeKey maps keys to strings in the same order.
func encodeKey(key int) string { return string(binary.BigEndian.AppendUint64(nil, uint64(key)^1<<63)) }

// publicSortCount is how many of recordSorts, from the first, call the public API.
const publicSortCount = 4

// recordSorts are the sorts under test. Each reads keys through the given function.
var recordSorts = []struct {
	name   string
	stable bool
	sort   func(xs []sortRecord, key func(sortRecord) int)
}{
	{"SortFunc", false, func(xs []sortRecord, key func(sortRecord) int) {
		SortFunc(xs, makeComparator(key))
	}},
	{"SortStableFunc", true, func(xs []sortRecord, key func(sortRecord) int) {
		SortStableFunc(xs, makeComparator(key))
	}},
	{"SortByKey", true, SortByKey[[]sortRecord, sortRecord, int]},
	{"SortByKey with string keys", true, func(xs []sortRecord, key func(sortRecord) int) {
		SortByKey(xs, func(r sortRecord) string { return encodeKey(key(r)) })
	}},
	{"skewed merge sort", true, makeMergeSort(cmpsort.Skewed)},
	{"balanced merge sort", true, makeMergeSort(cmpsort.Balanced)},
}

// makeMergeSort fixes the strategy, which SortStableFunc chooses by timing.
func makeMergeSort(s cmpsort.Strategy) func([]sortRecord, func(sortRecord) int) {
	return func(xs []sortRecord, key func(sortRecord) int) {
		if len(xs) > 0 {
			runTask(func(*pool.Worker) { mergeSort(xs, s, makeComparator(key)) })
		}
	}
}

// makeComparator returns a comparator that is never positive, as package slices allows.
func makeComparator(key func(sortRecord) int) func(a, b sortRecord) int {
	return func(a, b sortRecord) int { return min(cmp.Compare(key(a), b.key), 0) }
}

// A sortPool runs a test's function as a task.
type sortPool struct {
	*pool.Pool
	workers int
}

func newSortPools(t *testing.T, workers ...int) (pools []sortPool) {
	for _, n := range workers {
		p, err := pool.New(pool.Config{Parallelism: n})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { p.Close() })
		pools = append(pools, sortPool{p, n})
	}
	return pools
}

func (p sortPool) tryRunOn(fn func()) error {
	return p.Run(context.Background(), func(*pool.Worker) error { fn(); return nil })
}

func (p sortPool) mustRun(t *testing.T, fn func()) {
	t.Helper()
	if err := p.tryRunOn(fn); err != nil {
		t.Fatal(err)
	}
}

// checkPermutation fails unless actual has each record of input once.
func checkPermutation(t *testing.T, description string, actual, input []sortRecord) {
	t.Helper()
	seen := make([]bool, len(input))
	for i, r := range actual {
		if seen[r.index] || r != input[r.index] {
			t.Fatalf("%s: %v at %d is repeated or damaged", description, r, i)
		}
		seen[r.index] = true
	}
}

// checkRecordSorts compares every sort of input with package slices.
func checkRecordSorts(t *testing.T, pools []sortPool, shape string, input []sortRecord) {
	t.Helper()
	expected := slices.Clone(input)
	slices.SortStableFunc(expected, compareRecords)
	for _, p := range pools {
		for _, s := range recordSorts {
			description := fmt.Sprintf("%s of %d %s records on %d workers", s.name, len(input), shape, p.workers)
			actual := slices.Clone(input)
			p.mustRun(t, func() { s.sort(actual, getRecordKey) })
			checkPermutation(t, description, actual, input)
			for i := range actual {
				if actual[i].key != expected[i].key || s.stable && actual[i] != expected[i] {
					t.Fatalf("%s: element %d is %v, expected %v", description, i, actual[i], expected[i])
				}
			}
		}
	}
}

func TestSortsOfShortInputs(t *testing.T) {
	pools := newSortPools(t, 2)
	for _, shape := range recordShapes {
		for n := 0; n < 140; n += 1 + n/32 {
			checkRecordSorts(t, pools, shape.name, shape.makeRecords(n))
		}
	}
}

func TestSortsAroundCutoffs(t *testing.T) {
	pools := newSortPools(t, 1, 2, 8)
	cutoffs := slices.Compact([]int{minOutlierSearchLen, minParallelSort, radix.MaxLeafLen, 2 * minPassBlock})
	if testing.Short() {
		cutoffs = cutoffs[:2]
	}
	for i, cutoff := range cutoffs {
		for j, shape := range recordShapes {
			for k := range 3 {
				// Pools take turns, and at the longer lengths so do shapes.
				if i < 2 || (i+j)%3 == k {
					checkRecordSorts(t, pools[(j/3+k)%3:][:1], shape.name, shape.makeRecords(cutoff-1+k))
				}
			}
		}
	}
}

func TestSortsOfManyBlocks(t *testing.T) {
	pools := newSortPools(t, 8)
	const n = 16*minPassBlock + 3
	for _, shape := range append([]recordShape{clusteredRecords}, commonRecordShapes[:3]...) {
		checkRecordSorts(t, pools, shape.name, shape.makeRecords(n))
	}
}

// runDuringCollections runs fn while the garbage collector runs continuously.
func runDuringCollections(fn func()) {
	var isDone atomic.Bool
	var wg sync.WaitGroup
	wg.Go(func() {
		for !isDone.Load() {
			runtime.GC()
		}
	})
	fn()
	isDone.Store(true)
	wg.Wait()
	runtime.GC()
}

func TestSortsOfElementsWithPointers(t *testing.T) {
	type big struct {
		key *int
		pad [40]int
		tag string
	}
	type bigs []big
	compare := func(a, b big) int { return cmp.Compare(*a.key, *b.key) }
	for name, sort := range map[string]func(bigs){
		"SortFunc":                   func(xs bigs) { SortFunc(xs, compare) },
		"SortStableFunc":             func(xs bigs) { SortStableFunc(xs, compare) },
		"SortByKey":                  func(xs bigs) { SortByKey(xs, func(x big) int { return *x.key }) },
		"SortByKey with string keys": func(xs bigs) { SortByKey(xs, func(x big) string { return encodeKey(*x.key) }) },
	} {
		xs := make(bigs, radix.MaxLeafLen+1)
		for i, k := range rand.New(rand.NewPCG(2, 2)).Perm(len(xs)) {
			xs[i] = big{key: &k, pad: [40]int{39: k}, tag: fmt.Sprint(k)}
		}
		runDuringCollections(func() { sort(xs) })
		for i, x := range xs {
			if *x.key != i || x.pad[39] != i || x.tag != fmt.Sprint(i) {
				t.Fatalf("%s: element %d is %d, %d, %q", name, i, *x.key, x.pad[39], x.tag)
			}
		}
	}
}
