package workload

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/forkjoin/forkjoin/bench/internal/protocol"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// This file has the programs that aggregate by key.

func addInts(a, b int) int { return a + b }

// mergeCounts adds b to a, and returns a.
func mergeCounts[K comparable](a, b map[K]int) map[K]int {
	for key, count := range b {
		a[key] += count
	}
	return a
}

// countInParts has one part for each CPU count its share of 0 to n-1, and merges the maps as a tree.
func countInParts[K comparable](f spawner, n int, countRange func(indexRange) map[K]int) map[K]int {
	return reduceHalves(f, indexRange{0, n}, runtime.GOMAXPROCS(0), countRange, mergeCounts)
}

func newWordCount(lineCount int) Instance {
	lines := slices.Collect(strings.Lines(makeText(lineCount)))
	countWords := func(r indexRange) map[string]int {
		counts := map[string]int{}
		for _, line := range lines[r.lo:r.hi] {
			for word := range strings.FieldsSeq(line) {
				counts[word]++
			}
		}
		return counts
	}
	// The library returns parallel slices, and the other forms a map.
	var countByWord map[string]int
	var words []string
	var counts []int
	return (&problem[uint64]{
		reset:  func() { countByWord, words, counts = nil, nil, nil },
		serial: func() uint64 { countByWord = countWords(indexRange{0, lineCount}); return 0 },
		coarse: func(f spawner) uint64 { countByWord = countInParts(f, lineCount, countWords); return 0 },
		task: func(*pool.Worker) uint64 {
			words, counts = par.FromSlice(lines).
				FlatMap(func(out []string, line string) []string { return slices.AppendSeq(out, strings.FieldsSeq(line)) }).
				ReduceBy(func(word string) (string, int) { return word, 1 }, addInts)
			return 0
		},
		computeDigest: func() (digest uint64) {
			addWord := func(word string, count int) { digest += protocol.Mix(hashString(word) + uint64(count)) }
			for word, count := range countByWord {
				addWord(word, count)
			}
			for index, word := range words {
				addWord(word, counts[index])
			}
			return digest
		},
	}).computeExpected()
}

type customerTotal struct {
	customer uint64
	cents    int
}

func compareTotals(a, b customerTotal) int {
	return cmp.Or(cmp.Compare(b.cents, a.cents), cmp.Compare(a.customer, b.customer))
}

const topCount = 100

// selectTop returns the topCount largest totals, in order. Few entries pass the first comparison.
func selectTop(totals map[uint64]int) (top []customerTotal) {
	for customer, cents := range totals {
		total := customerTotal{customer, cents}
		if len(top) < topCount || compareTotals(total, top[topCount-1]) < 0 {
			index, _ := slices.BinarySearchFunc(top, total, compareTotals)
			top = slices.Insert(top, index, total)
			top = top[:min(len(top), topCount)]
		}
	}
	return top
}

// newQuery finds the customers who spent the most in the second half of a year.
func newQuery(rowCount int) Instance {
	random := newRandom()
	customers, days, cents := make([]uint64, rowCount), make([]uint16, rowCount), make([]int32, rowCount)
	for row := range rowCount {
		customers[row] = protocol.Mix(random.Uint64N(uint64(1 + rowCount/16)))
		days[row], cents[row] = uint16(364-row%365), 1+random.Int32N(100_000)
	}
	random.Shuffle(rowCount, func(i, j int) { days[i], days[j] = days[j], days[i] })
	const firstDay = 182
	sumRows := func(r indexRange) map[uint64]int {
		totals := map[uint64]int{}
		for row := r.lo; row < r.hi; row++ {
			if days[row] >= firstDay {
				totals[customers[row]] += int(cents[row])
			}
		}
		return totals
	}
	hashTop := func(top []customerTotal) (digest uint64) {
		for _, total := range top {
			digest = protocol.Mix(digest + total.customer + uint64(total.cents))
		}
		return digest
	}
	return (&problem[uint64]{
		serial: func() uint64 { return hashTop(selectTop(sumRows(indexRange{0, rowCount}))) },
		coarse: func(f spawner) uint64 { return hashTop(selectTop(countInParts(f, rowCount, sumRows))) },
		task: func(*pool.Worker) uint64 {
			keys, totals := par.FromRange(rowCount).
				Filter(func(row int) bool { return days[row] >= firstDay }).
				ReduceBy(func(row int) (uint64, int) { return customers[row], int(cents[row]) }, addInts)
			return hashTop(par.FromRange(len(keys)).
				Map(func(index int) customerTotal { return customerTotal{keys[index], totals[index]} }).
				SmallestK(topCount, compareTotals))
		},
	}).computeExpected()
}

// makeLog returns lineCount lines of the form "address method path status bytes".
func makeLog(lineCount int) string {
	random := newRandom()
	getPath := newWordSource(random, 2000)
	var log []byte
	for range lineCount {
		status := [...]int{200, 200, 200, 200, 200, 304, 404, 500}[random.IntN(8)]
		log = fmt.Appendf(log, "10.0.%d.%d GET /%s %d %d\n", random.IntN(256), random.IntN(256), getPath(), status, 1+random.IntN(50_000))
	}
	return string(log)
}

// A logKey is a path and a status.
type logKey struct {
	path   string
	status int
}

// addLogChunk adds the response sizes of chunk's lines to byteCounts.
func addLogChunk(byteCounts map[logKey]int, chunk string) (map[logKey]int, error) {
	for line := range strings.Lines(chunk) {
		var fields [5]string
		rest := line[:len(line)-1]
		for index := range fields {
			fields[index], rest, _ = strings.Cut(rest, " ")
		}
		status, statusErr := strconv.Atoi(fields[3])
		byteCount, countErr := strconv.Atoi(fields[4])
		if err := cmp.Or(statusErr, countErr); err != nil {
			return nil, err
		}
		byteCounts[logKey{fields[2], status}] += byteCount
	}
	return byteCounts, nil
}

func newLogParser(lineCount int) Instance {
	chunks := splitChunks(makeLog(lineCount))
	newCounts := func() map[logKey]int { return map[logKey]int{} }
	// The log is valid, so an error is a bug, and gives a wrong answer.
	hashCounts := func(byteCounts map[logKey]int, err error) (digest uint64) {
		if err != nil {
			return 0
		}
		for key, byteCount := range byteCounts {
			digest += protocol.Mix(hashString(key.path) + uint64(key.status)<<48 + uint64(byteCount))
		}
		return digest
	}
	addChunks := func(chunks func(func(string) bool)) (byteCounts map[logKey]int, err error) {
		byteCounts = newCounts()
		for chunk := range chunks {
			if err == nil {
				byteCounts, err = addLogChunk(byteCounts, chunk)
			}
		}
		return byteCounts, err
	}
	return (&problem[uint64]{
		serial: func() uint64 { return hashCounts(addChunks(chunks)) },
		goroutines: func() uint64 {
			var group sync.WaitGroup
			var mu sync.Mutex
			var firstErr error
			total, queue := newCounts(), make(chan string, 4*runtime.GOMAXPROCS(0))
			for range runtime.GOMAXPROCS(0) {
				group.Go(func() {
					byteCounts, err := addChunks(func(yield func(string) bool) {
						for chunk := range queue {
							yield(chunk)
						}
					})
					mu.Lock()
					defer mu.Unlock()
					total, firstErr = mergeCounts(total, byteCounts), cmp.Or(firstErr, err)
				})
			}
			for chunk := range chunks {
				queue <- chunk
			}
			close(queue)
			group.Wait()
			return hashCounts(total, firstErr)
		},
		task: func(*pool.Worker) uint64 {
			return hashCounts(par.FoldSeq(context.Background(), par.ToSeq2(chunks), newCounts, addLogChunk, mergeCounts))
		},
	}).computeExpected()
}
