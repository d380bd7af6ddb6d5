package main

import (
	"math"
	"math/rand/v2"
)

const (
	maxSize = 1 << 30

	// minSampleLen is the fewest elements in a sample. A short input is one of many
	// in it, or the processor would memorize its branches.
	minSampleLen = 1 << 14
)

// A shape gives the rank, from 0 to n-1, of element i of n.
type shape func(r *rand.Rand, i, n int) int

var shapes = map[string]shape{
	"random":    func(r *rand.Rand, _, n int) int { return r.IntN(n) },
	"sorted":    func(_ *rand.Rand, i, _ int) int { return i },
	"reversed":  func(_ *rand.Rand, i, n int) int { return n - 1 - i },
	"equal":     func(_ *rand.Rand, _, n int) int { return n / 2 },
	"appended":  func(_ *rand.Rand, i, n int) int { return (i + 1) % n },
	"prepended": func(_ *rand.Rand, i, n int) int { return (i + n - 1) % n },
	"rotated":   func(_ *rand.Rand, i, n int) int { return (i + n/3) % n },
	"organpipe": func(_ *rand.Rand, i, n int) int { return 2 * min(i, n-1-i) },
	"sawtooth":  func(_ *rand.Rand, i, n int) int { return i % (n/8 + 1) * 8 % n },
	"few":       func(r *rand.Rand, _, n int) int { return r.IntN(3) * n / 3 },
	"dozen":     func(r *rand.Rand, _, n int) int { return r.IntN(12) * n / 12 },
	"skewed":    func(r *rand.Rand, _, n int) int { return r.IntN(n) >> r.IntN(20) },
	"jittered":  func(r *rand.Rand, i, n int) int { return min(i+r.IntN(8), n-1) },
	"outliers":  replaceOneIn(1000),
	"noisy":     replaceOneIn(50),
}

// replaceOneIn returns the shape that is sorted but for one random element in period.
func replaceOneIn(period int) shape {
	return func(r *rand.Rand, i, n int) int {
		if r.IntN(period) == 0 {
			return r.IntN(n)
		}
		return i
	}
}

// makeKeys returns one or more inputs of n keys, end to end. The ranks are scaled
// to the range of uint64, so that a narrower type can take the top bits.
func makeKeys(getRank shape, n int) []uint64 {
	r, keys := rand.New(rand.NewPCG(1, uint64(n))), make([]uint64, max(minSampleLen/n, 1)*n)
	for i := range keys {
		keys[i] = uint64(getRank(r, i%n, n)) * (math.MaxUint64 / uint64(n))
	}
	return keys
}
