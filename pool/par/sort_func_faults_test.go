package par

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
)

func capturePanicValue(fn func()) (value any) {
	defer func() { value = recover() }()
	fn()
	return nil
}

// makeFaultyKey returns a key function that calls fault on its k-th call.
func makeFaultyKey(calls *atomic.Int64, k int64, fault func()) func(sortRecord) int {
	return func(r sortRecord) int {
		if calls.Add(1) == k {
			fault()
		}
		return r.key
	}
}

// forEachSortFault calls check for points spread over all of a sort's calls to
// the user's function, and at every one of them if there are under 50 × points.
func forEachSortFault(t *testing.T, points int64, check func(description string, p sortPool, sort func(fault func()))) {
	pools := newSortPools(t, 1, 2, 8)
	for _, input := range [][]sortRecord{
		randomRecords.makeRecords(2), randomRecords.makeRecords(10), randomRecords.makeRecords(maxKeyInsertionLen + 1),
		randomRecords.makeRecords(minParallelSort + 1), outlierRecords.makeRecords(minMergeSortLen),
		outlierRecords.makeRecords(minParallelSort + 1), clusteredRecords.makeRecords(4*minPassBlock + 1),
	} {
		n := len(input)
		for _, s := range recordSorts {
			var calls atomic.Int64
			pools[0].mustRun(t, func() { s.sort(slices.Clone(input), makeFaultyKey(&calls, 0, nil)) })
			total := calls.Load()
			step := total/(50*points) + 1
			if n >= minParallelSort {
				total -= total / 50 // Another run may make fewer calls.
				step = total/points + 1
				if n > 2*minParallelSort {
					step *= 2
				}
			}
			for i, k := 0, total; k > 0; i, k = i+1, k-step {
				p, xs := pools[i%len(pools)], slices.Clone(input)
				description := fmt.Sprintf("%s of %d on %d workers, call %d", s.name, n, p.workers, k)
				check(description, p, func(fault func()) { s.sort(xs, makeFaultyKey(new(atomic.Int64), k, fault)) })
				checkPermutation(t, description, xs, input)
			}
		}
	}
}

func TestSortsSurvivePanics(t *testing.T) {
	points := int64(10)
	if testing.Short() {
		points = 3
	}
	forEachSortFault(t, points, func(description string, p sortPool, sort func(func())) {
		var actual any
		var fired atomic.Bool
		p.mustRun(t, func() { actual = capturePanicValue(func() { sort(func() { fired.Store(true); panic("boom") }) }) })
		if pe, ok := actual.(*pool.PanicError); fired.Load() && (!ok || pe.Value != "boom") {
			t.Fatalf("%s: panicked with %#v, expected a *PanicError of boom", description, actual)
		}
	})
}

func TestSortsSurviveGoexit(t *testing.T) {
	forEachSortFault(t, 2, func(description string, p sortPool, sort func(func())) {
		var exited, returned atomic.Bool
		var wg sync.WaitGroup
		wg.Go(func() {
			_ = p.tryRunOn(func() {
				sort(func() { exited.Store(true); runtime.Goexit() })
				returned.Store(true)
			})
		})
		wg.Wait()
		if exited.Load() == returned.Load() {
			t.Fatalf("%s: Goexit called: %v, sort returned: %v", description, exited.Load(), returned.Load())
		}
	})
}

func TestSortsSurviveInconsistency(t *testing.T) {
	var calls atomic.Int64
	keys := map[string]func(sortRecord) int{
		"random":   func(sortRecord) int { return rand.IntN(2000) - 1000 },
		"least":    func(sortRecord) int { return math.MinInt },
		"greatest": func(sortRecord) int { return math.MaxInt },
		"falling":  func(sortRecord) int { return -int(calls.Add(1)) },
		"flaky":    func(r sortRecord) int { return r.key ^ rand.IntN(1000)/999<<10 },
		"rising":   func(r sortRecord) int { return r.index + rand.IntN(20000)/19999*(rand.IntN(200)-100) },
	}
	p := newSortPools(t, 8)[0]
	for name, key := range keys {
		for _, n := range []int{15, 500, 4*minPassBlock + 1} {
			input := randomRecords.makeRecords(n)
			if name == "rising" {
				input = commonRecordShapes[1].makeRecords(n)
			}
			for _, s := range recordSorts {
				description, xs := fmt.Sprintf("%s of %d with %s keys", s.name, n, name), slices.Clone(input)
				if err := p.tryRunOn(func() { s.sort(xs, key) }); err != nil {
					t.Fatalf("%s: %v", description, err)
				}
				checkPermutation(t, description, xs, input)
			}
		}
	}
}

func TestSortsRejectNilFunctions(t *testing.T) {
	for name, sort := range map[string]func([]int){
		"par.SortFunc":       func(xs []int) { SortFunc(xs, nil) },
		"par.SortStableFunc": func(xs []int) { SortStableFunc(xs, nil) },
		"par.SortByKey":      func(xs []int) { SortByKey(xs, (func(int) int)(nil)) },
	} {
		if actual := fmt.Sprint(capturePanicValue(func() { sort(nil) })); !strings.HasPrefix(actual, name+": nil") {
			t.Errorf("%s panicked with %q", name, actual)
		}
	}
}

// TestSortFuncAgainstAdversary plays McIlroy's "A Killer Adversary for
// Quicksort", which fixes values as late as it can, to make every pivot bad.
func TestSortFuncAgainstAdversary(t *testing.T) {
	const n, undecided = 4 * minPassBlock, math.MaxInt
	for _, p := range newSortPools(t, 1, 8) {
		xs, values := make([]int, n), make([]int, n)
		for i := range xs {
			xs[i], values[i] = i, undecided
		}
		// Disorder at intervals keeps the adversary from settling on sorted input.
		decided := 0
		for i := 1; i < n; i += 16 {
			values[i] = -i
		}
		var mu sync.Mutex
		candidate, calls := 0, 0
		p.mustRun(t, func() {
			SortFunc(xs, func(a, b int) int {
				mu.Lock()
				defer mu.Unlock()
				calls++
				if values[a] == undecided && values[b] == undecided {
					if a != candidate {
						candidate = b
					}
					values[candidate] = decided
					decided++
				}
				if values[a] == undecided {
					candidate = a
				} else if values[b] == undecided {
					candidate = b
				}
				return cmp.Compare(values[a], values[b])
			})
		})
		if !slices.IsSortedFunc(xs, func(a, b int) int { return cmp.Compare(values[a], values[b]) }) {
			t.Errorf("%d workers: not sorted", p.workers)
		}
		t.Logf("%d workers: %.2f n log n comparisons", p.workers, float64(calls)/(n*math.Log2(n)))
		if limit := int(3 * n * math.Log2(n)); calls > limit {
			t.Errorf("%d workers: %d comparisons, expected at most %d", p.workers, calls, limit)
		}
	}
}

func TestSortsAllocateAtMostOneCopy(t *testing.T) {
	type wide [32]int64 // large, so that a second copy would dwarf the scratch space
	const n, size = 4 * minPassBlock, 4 * minPassBlock * 256
	compare := func(a, b wide) int { return cmp.Compare(a[0], b[0]) }
	p, xs := newSortPools(t, 2)[0], make([]wide, n)
	for _, c := range []struct {
		name  string
		limit uint64
		sort  func()
	}{
		{"SortFunc", size / 16, func() { SortFunc(xs, compare) }},
		{"SortStableFunc", size + size/16, func() { SortStableFunc(xs, compare) }},
		{"SortByKey", size + size/4, func() { SortByKey(xs, func(x wide) int64 { return x[0] }) }},
	} {
		for i, r := range randomRecords.makeRecords(n) {
			xs[i][0] = int64(r.key)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		p.mustRun(t, c.sort)
		runtime.ReadMemStats(&after)
		if actual := after.TotalAlloc - before.TotalAlloc; actual > c.limit {
			t.Errorf("%s of %d bytes allocated %d, expected at most %d", c.name, size, actual, c.limit)
		}
	}
}

func TestSortFunctionsRunInATask(t *testing.T) {
	for _, n := range []int{2, 100, 4*minPassBlock + 1} {
		for _, shape := range []recordShape{randomRecords, outlierRecords} {
			for _, s := range recordSorts[:publicSortCount] {
				var externalCalls atomic.Int64
				s.sort(shape.makeRecords(n), func(r sortRecord) int {
					if pool.Current() == nil {
						externalCalls.Add(1)
					}
					return r.key
				})
				if count := externalCalls.Load(); count > 0 {
					t.Errorf("%s of %d %s records: pool.Current was nil in %d calls", s.name, n, shape.name, count)
				}
			}
		}
	}
}
