package protocol

import (
	"iter"
	"math"
	"runtime"
	"slices"
	"strconv"
)

// A WideRecord is an element of sort64's input.
type WideRecord struct {
	Key, Index uint64
	_          [6]uint64
}

// makeInput returns makeElement(d[i], i) for each i below n.
func makeInput[E any](n int, makeElement func(datum, index uint64) E) []E {
	xs := make([]E, n)
	for i := range xs {
		xs[i] = makeElement(getDatum(i), uint64(i))
	}
	return xs
}

// computeHash returns a checksum of a field of each element, which depends on their order.
func computeHash[E any](xs []E, getField func(E) uint64) (hash uint64) {
	for _, x := range xs {
		hash = hash*prime + getField(x)
	}
	return hash
}

// newSortJob times sort on a copy of input. Its garbage is collected between
// repetitions, just as freeing is not timed in the other languages.
func newSortJob[E any](input []E, sort func([]E), getField func(E) uint64) Job {
	xs := slices.Clone(input)
	return Job{
		Prepare: func() { runtime.GC(); copy(xs, input) },
		Body:    func() { sort(xs) },
		Check:   func() uint64 { return computeHash(xs, getField) },
	}
}

// NewSortFuncJob is the sort_func workload.
func NewSortFuncJob(sort func([]Record)) Job {
	input := makeInput(1<<20, func(datum, index uint64) Record { return Record{datum >> 44, index} })
	return newSortJob(input, sort, func(r Record) uint64 { return r.Key })
}

// NewSort16Job is the sort16 workload.
func NewSort16Job(sort func([]Record)) Job {
	input := makeInput(1<<21, func(datum, index uint64) Record { return Record{datum, index} })
	return newSortJob(input, sort, func(r Record) uint64 { return r.Index })
}

// NewSort64Job is the sort64 workload.
func NewSort64Job(sort func([]WideRecord)) Job {
	input := makeInput(1<<20, func(datum, index uint64) WideRecord { return WideRecord{Key: datum, Index: index} })
	return newSortJob(input, sort, func(r WideRecord) uint64 { return r.Index })
}

// NewSortFloatsJob is the sort_f64 workload.
func NewSortFloatsJob(sort func([]float64)) Job {
	input := makeInput(1<<22, func(datum, _ uint64) float64 { return float64(int64(datum)>>11) / (1 << 30) })
	return newSortJob(input, sort, math.Float64bits)
}

// NewSortStringsJob is sort_words with [MakeWord], and sort_urls with [MakeURL].
func NewSortStringsJob(makeString func(seed uint64) string, sort func([]string)) Job {
	var bytes []byte
	ends := makeInput(1<<20, func(datum, _ uint64) int {
		bytes = append(bytes, makeString(datum)...)
		return len(bytes)
	})
	text, start := string(bytes), 0
	input := makeInput(len(ends), func(_, index uint64) (s string) {
		s, start = text[start:ends[index]], ends[index]
		return s
	})
	return newSortJob(input, sort, func(s string) uint64 {
		return uint64(len(s)) + uint64(s[len(s)/2])<<8 + uint64(s[len(s)-1])<<16
	})
}

// MakeWord returns 3 to 12 letters, of which the early ones in the alphabet are likelier.
func MakeWord(seed uint64) string {
	word := make([]byte, 3+seed%10)
	for i := range word {
		seed = Mix(seed)
		word[i] = 'a' + byte(min(seed%26, seed>>32%26))
	}
	return string(word)
}

// MakeURL returns a URL in one of 16 directories of one of 64 hosts.
func MakeURL(seed uint64) string {
	return "https://www." + MakeWord(Mix(min(seed&63, seed>>6&63))) + ".example.com/catalog/" +
		MakeWord(Mix(64+seed>>12&15)) + "/" + MakeWord(Mix(seed)) + "?id=" + strconv.FormatUint(seed>>44, 10)
}

// newResultJob times compute on d[0..n), but not the collection of its result.
func newResultJob[R any](n int, compute func([]uint64) R, getChecksum func(R) uint64) Job {
	input := makeInput(n, func(datum, _ uint64) uint64 { return datum })
	var result R
	return Job{
		Prepare: func() { result = *new(R); runtime.GC() },
		Body:    func() { result = compute(input) },
		Check:   func() uint64 { return getChecksum(result) },
	}
}

// NewMapJob is the map workload. mapMix returns [Mix] of each element.
func NewMapJob(mapMix func([]uint64) []uint64) Job {
	return newResultJob(1<<23, mapMix, func(xs []uint64) uint64 { return computeHash(xs, func(x uint64) uint64 { return x }) })
}

// GetCountKey is the key by which the count workload counts.
func GetCountKey(x uint64) uint64 { return Mix(x & (1<<22 - 1)) }

// NewCountJob is the count workload. countKeys yields each [GetCountKey] of its
// input and how often that occurs. Iterating over its result is not timed.
func NewCountJob(countKeys func([]uint64) iter.Seq2[uint64, int]) Job {
	return newResultJob(1<<22, countKeys, func(counts iter.Seq2[uint64, int]) (sum uint64) {
		for key, count := range counts {
			sum += Mix(key + uint64(count))
		}
		return sum
	})
}
