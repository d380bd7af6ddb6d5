package cmpsort

import (
	"math/rand/v2"
	"time"
)

// A Strategy is a way of merging. It decides a sort's speed, never its result.
type Strategy int

const (
	// Skewed suits a cheap comparator that branches on its result, as
	// cmp.Compare does. A mispredicted branch costs as much as six such calls,
	// and merging equal halves mispredicts every other one. Merging a quarter
	// into the rest makes 23% more calls but mispredicts 38% fewer.
	Skewed Strategy = iota

	// Balanced suits the other comparators. It merges equal halves, which takes
	// the fewest calls, and adds no branches of its own.
	Balanced
)

// Split returns how many of n units, two or more, go in the left run.
func (s Strategy) Split(n int) int {
	if s == Skewed {
		return (n + 3) / 4
	}
	return n / 2
}

// getMaxInsertionLen returns the length up to which insertion beats merging.
func (s Strategy) getMaxInsertionLen() int {
	if s == Skewed {
		return 28
	}
	return 10
}

// ChooseStrategy returns the strategy that suits cmp. It times some 600 calls on pairs
// from xs, which is not empty, to see whether cmp slows down when its results
// can't be predicted.
func ChooseStrategy[E any](xs []E, cmp func(a, b E) int) Strategy {
	var pairs [128][2]*E // the lesser first
	unequal := 0
	for range pairs {
		a, b := &xs[rand.IntN(len(xs))], &xs[rand.IntN(len(xs))]
		if cmp(*a, *b) >= 0 {
			a, b = b, a
		}
		if cmp(*a, *b) < 0 {
			pairs[unequal] = [2]*E{a, b}
			unequal++
		}
	}
	if unequal < len(pairs)/4 {
		return Skewed
	}
	timeCalls := func(flips uint64) time.Duration {
		start := time.Now()
		for i, pair := range pairs[:unequal] {
			flip := flips >> (i % 64) & 1
			cmp(*pair[flip], *pair[flip^1])
		}
		return time.Since(start)
	}
	predictableTime := min(timeCalls(0), timeCalls(0))
	if randomTime := timeCalls(rand.Uint64()); randomTime < predictableTime*3/2 {
		return Balanced
	}
	return Skewed
}
