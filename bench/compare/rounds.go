package main

import (
	"context"
	"math"
	"slices"

	"github.com/forkjoin/forkjoin/bench/internal/units"
)

// maxSlowdown is how many times slower than the best a rival must be in the first
// round to be left out of the others.
const maxSlowdown = 2

// times has each entry's nanoseconds, by round.
type times map[entry][]float64

// runRounds runs the comparisons, and returns what it has measured even if it fails. In each
// round a comparison's entries run back to back, so that a change in the machine's
// speed affects them alike, and in the opposite order to the round before.
func runRounds(ctx context.Context, cs []comparison, rounds int, measure func(context.Context, entry) (float64, error)) (times, error) {
	t := times{}
	for round := range rounds {
		for _, c := range cs {
			entries := t.selectEntries(c, round)
			if round%2 == 1 {
				slices.Reverse(entries)
			}
			for _, e := range entries {
				if len(t[e]) != round {
					continue // shared with an earlier comparison
				}
				ns, err := measure(ctx, e)
				if err != nil {
					return t, err
				}
				t[e] = append(t[e], ns)
			}
		}
	}
	return t, nil
}

// selectEntries returns the entries that run in a round.
func (t times) selectEntries(c comparison, round int) []entry {
	if round == 0 {
		return slices.Concat([]entry{c.ours}, c.rivals, c.others)
	}
	best := math.Inf(1)
	for _, e := range c.rivals {
		best = min(best, t[e][0])
	}
	entries := []entry{c.ours}
	for _, e := range c.rivals {
		if t[e][0] <= maxSlowdown*best {
			entries = append(entries, e)
		}
	}
	return entries
}

// A result is a comparison's result.
type result struct {
	comparison
	best   entry     // the rival with the lowest median
	ratios []float64 // its time over ours, by round; empty if no rival ran
}

// computeResults returns the results of the comparisons in which ours has run.
func (t times) computeResults(cs []comparison) (all []result) {
	for _, c := range cs {
		if len(t[c.ours]) == 0 {
			continue
		}
		o := result{comparison: c}
		for _, e := range c.rivals {
			if len(t[e]) > 0 && (len(t[o.best]) == 0 || units.Median(t[e]) < units.Median(t[o.best])) {
				o.best = e
			}
		}
		for round := range min(len(t[o.best]), len(t[c.ours])) {
			o.ratios = append(o.ratios, t[o.best][round]/t[c.ours][round])
		}
		all = append(all, o)
	}
	return all
}
