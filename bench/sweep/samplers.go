package main

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/forkjoin/forkjoin/pool/par"
)

var functionNames = []string{"sort", "sortfunc", "sortstablefunc", "sortbykey", "scan"}

// A sampler times par's form of a function and the serial one, in nanoseconds a
// call. It returns an error if their results differ.
type sampler func() (parallel, serial float64, err error)

type record[Padding any] struct {
	key uint64
	_   Padding
}

// elementTypes makes, from inputs of n keys each, a sampler for each function that
// takes the type. The function literals are not generic, as a user's would not be.
var elementTypes = map[string]func(keys []uint64, n int) map[string]sampler{
	"int8": func(keys []uint64, n int) map[string]sampler {
		return makeNumberSamplers(convertKeys(keys, n, func(key uint64) int8 { return int8(key>>56 - 128) }),
			func(a, b int8) int { return cmp.Compare(a, b) }, func(x int8) int8 { return x }, func(a, b int8) int8 { return a + b })
	},
	"uint16": func(keys []uint64, n int) map[string]sampler {
		return makeNumberSamplers(convertKeys(keys, n, func(key uint64) uint16 { return uint16(key >> 48) }),
			func(a, b uint16) int { return cmp.Compare(a, b) }, func(x uint16) uint16 { return x }, func(a, b uint16) uint16 { return a + b })
	},
	"uint32": func(keys []uint64, n int) map[string]sampler {
		return makeNumberSamplers(convertKeys(keys, n, func(key uint64) uint32 { return uint32(key >> 32) }),
			func(a, b uint32) int { return cmp.Compare(a, b) }, func(x uint32) uint32 { return x }, func(a, b uint32) uint32 { return a + b })
	},
	"int64": func(keys []uint64, n int) map[string]sampler {
		return makeNumberSamplers(convertKeys(keys, n, func(key uint64) int64 { return int64(key - 1<<63) }),
			func(a, b int64) int { return cmp.Compare(a, b) }, func(x int64) int64 { return x }, func(a, b int64) int64 { return a + b })
	},
	// The values are small integers, so that sums are exact in any order.
	"float64": func(keys []uint64, n int) map[string]sampler {
		return makeNumberSamplers(convertKeys(keys, n, func(key uint64) float64 { return float64(key>>40) - 1<<23 }),
			func(a, b float64) int { return cmp.Compare(a, b) }, func(x float64) float64 { return x }, func(a, b float64) float64 { return a + b })
	},
	"string": func(keys []uint64, n int) map[string]sampler {
		return makeStringSamplers(keys, n, func(key uint64) string { return "item-" + strconv.FormatUint(1<<40|key>>24, 16) })
	},
	// Substrings that start at one address, which Go compares by their lengths alone.
	"prefix": func(keys []uint64, n int) map[string]sampler {
		text := strings.Repeat("abcdefg", 1<<12)
		return makeStringSamplers(keys, n, func(key uint64) string { return text[:key>>50] })
	},
	// Two files in each of 64 nested directories.
	"path": func(keys []uint64, n int) map[string]sampler {
		return makeStringSamplers(keys, n, func(key uint64) string {
			return strings.Repeat("/src", int(key>>58)) + "/file" + strconv.FormatUint(key>>57&1, 10)
		})
	},
	"record16": func(keys []uint64, n int) map[string]sampler {
		type E = record[uint64]
		return makeSortSamplers(convertKeys(keys, n, func(key uint64) E { return E{key: key} }),
			func(a, b E) int { return cmp.Compare(a.key, b.key) }, func(x E) uint64 { return x.key })
	},
	"record64": func(keys []uint64, n int) map[string]sampler {
		type E = record[[7]uint64]
		return makeSortSamplers(convertKeys(keys, n, func(key uint64) E { return E{key: key} }),
			func(a, b E) int { return cmp.Compare(a.key, b.key) }, func(x E) uint64 { return x.key })
	},
}

// An inputSet is one or more inputs of inputLen elements, end to end, and room for
// the results of each form.
type inputSet[E comparable] struct {
	inputLen                   int
	elements, actual, expected []E
}

func convertKeys[E comparable](keys []uint64, inputLen int, convert func(key uint64) E) inputSet[E] {
	elements := make([]E, len(keys))
	for i, key := range keys {
		elements[i] = convert(key)
	}
	return inputSet[E]{inputLen, elements, slices.Clone(elements), slices.Clone(elements)}
}

func makeSortSamplers[E comparable, K cmp.Ordered](inputs inputSet[E], compare func(a, b E) int, getKey func(E) K) map[string]sampler {
	sortStably := func(xs []E) { slices.SortStableFunc(xs, compare) }
	return map[string]sampler{
		"sortfunc":       inputs.makeSampler(func(xs []E) { par.SortFunc(xs, compare) }, func(xs []E) { slices.SortFunc(xs, compare) }),
		"sortstablefunc": inputs.makeSampler(func(xs []E) { par.SortStableFunc(xs, compare) }, sortStably),
		"sortbykey":      inputs.makeSampler(func(xs []E) { par.SortByKey(xs, getKey) }, sortStably),
	}
}

func makeOrderedSamplers[E cmp.Ordered](inputs inputSet[E], compare func(a, b E) int, getKey func(E) E) map[string]sampler {
	samplers := makeSortSamplers(inputs, compare, getKey)
	samplers["sort"] = inputs.makeSampler(par.Sort, slices.Sort)
	return samplers
}

func makeStringSamplers(keys []uint64, n int, formatKey func(key uint64) string) map[string]sampler {
	return makeOrderedSamplers(convertKeys(keys, n, formatKey), strings.Compare, func(s string) string { return s })
}

func makeNumberSamplers[E par.Number](inputs inputSet[E], compare func(a, b E) int, getKey func(E) E, add func(a, b E) E) map[string]sampler {
	samplers := makeOrderedSamplers(inputs, compare, getKey)
	samplers["scan"] = inputs.makeSampler(func(xs []E) { par.Scan(xs, add) }, func(xs []E) { scanSerially(xs, add) })
	return samplers
}

// scanSerially is not inlined, so that it calls combine as Scan must.
//
//go:noinline
func scanSerially[E any](xs []E, combine func(a, b E) E) {
	for i := 1; i < len(xs); i++ {
		xs[i] = combine(xs[i-1], xs[i])
	}
}

func (s inputSet[E]) makeSampler(parallelForm, serialForm func([]E)) sampler {
	return func() (parallel, serial float64, err error) {
		parallel, serial = s.timeCalls(parallelForm, s.actual), s.timeCalls(serialForm, s.expected)
		if !slices.Equal(s.actual, s.expected) {
			err = errors.New("the result differs from the serial one")
		}
		return parallel, serial, err
	}
}

// timeCalls copies the inputs to results, calls function on each, and returns the
// mean nanoseconds of a call.
func (s inputSet[E]) timeCalls(function func([]E), results []E) float64 {
	copy(results, s.elements)
	start := time.Now()
	for lo := 0; lo < len(results); lo += s.inputLen {
		function(results[lo : lo+s.inputLen])
	}
	return float64(max(time.Since(start), 1)) / float64(len(results)/s.inputLen)
}
