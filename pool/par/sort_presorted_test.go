package par

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
)

func TestComparisonSortsRepairLocalDisorderInOnePass(t *testing.T) {
	const n = 12*minPassBlock + 5
	input := recordShape{"late arrivals", func(r *rand.Rand, i, _ int) int { return 8*i - r.IntN(8)/7*(8*r.IntN(6)+1+i%7) }}.makeRecords(n)
	p := newSortPools(t, 8)[0]
	for _, s := range recordSorts[:2] {
		var callCount atomic.Int64
		actual := slices.Clone(input)
		p.mustRun(t, func() { s.sort(actual, makeFaultyKey(&callCount, 0, nil)) })
		if !slices.IsSortedFunc(actual, compareRecords) {
			t.Errorf("%s: not sorted", s.name)
		}
		if limit := int64(n + n/2); callCount.Load() > limit {
			t.Errorf("%s made %d calls, expected at most %d", s.name, callCount.Load(), limit)
		}
	}
}

func TestSortsOfNearlySortedInputTakeLinearTime(t *testing.T) {
	const n = 12*minPassBlock + 5
	p := newSortPools(t, 8)[0]
	var blockLen int
	p.mustRun(t, func() { blockLen = splitSortBlocks(make([]bool, n), 4*minPassBlock).size })
	for _, shape := range []recordShape{
		outlierRecords,
		{"reversed", func(_ *rand.Rand, i, _ int) int { return -i }},
		{"last is least", func(_ *rand.Rand, i, n int) int { return (i + 1) % n }},
		{"first is greatest", func(_ *rand.Rand, i, n int) int { return (i + n - 1) % n }},
		{"descent between blocks", func(_ *rand.Rand, i, _ int) int { return i - 3*(i/blockLen) }},
		{"descent between parts of a block", func(_ *rand.Rand, i, _ int) int { return i - 3*(i/(minPassBlock-1)) }},
		{"rotated", func(_ *rand.Rand, i, n int) int { return (i + n/3) % n }},
		{"random tail", func(r *rand.Rand, i, n int) int { return i - i/(n-50)*r.IntN(n) }},
	} {
		input := shape.makeRecords(n)
		expected := slices.Clone(input)
		slices.SortStableFunc(expected, compareRecords)
		for _, s := range recordSorts[:publicSortCount-1] {
			var callCount atomic.Int64
			actual := slices.Clone(input)
			p.mustRun(t, func() { s.sort(actual, makeFaultyKey(&callCount, 0, nil)) })
			description := fmt.Sprintf("%s of %s records", s.name, shape.name)
			if !slices.Equal(actual, expected) {
				t.Errorf("%s differs from slices.SortStableFunc", description)
			}
			if limit := int64(2*n + n/10); callCount.Load() > limit {
				t.Errorf("%s made %d calls, expected at most %d", description, callCount.Load(), limit)
			}
		}
	}
}
