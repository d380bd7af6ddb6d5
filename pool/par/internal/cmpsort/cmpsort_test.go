package cmpsort

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPartitionOfEveryLength(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for n := range 4*batchLen + 2 {
		for _, ties := range []Ties{WithoutTies, WithTies} {
			xs, pivot, callCount := r.Perm(n), r.IntN(n+1), 0
			boundary := Partition(xs, pivot, ties, func(a, b int) int { callCount++; return min(cmp.Compare(a, b), 0) })
			expected := pivot
			if ties == WithTies {
				expected = min(pivot+1, n)
			}
			if boundary != expected || callCount != n {
				t.Fatalf("length %d: boundary %d after %d calls, expected %d after %d", n, boundary, callCount, expected, n)
			}
			slices.Sort(xs[:boundary])
			slices.Sort(xs[boundary:])
			for i, x := range xs {
				if x != i {
					t.Fatalf("length %d, pivot %d, ties %v: %d is misplaced or lost", n, pivot, ties, i)
				}
			}
		}
	}
}

// The steps accept any number of outliers and any block length.
func TestOutlierStepsSortStably(t *testing.T) {
	type record struct{ key, index int }
	compare := func(a, b record) int { return cmp.Compare(a.key, b.key) }
	order, r := FuncOrder[record](compare), rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		xs, outlierPercent := make([]record, 1+r.IntN(60)), r.IntN(100)
		var descents []int
		for i := range xs {
			xs[i] = record{i / 3, i}
			if r.IntN(100) < outlierPercent {
				xs[i].key = r.IntN(20)
			}
			if i > 0 && xs[i].key < xs[i-1].key {
				descents = append(descents, i)
			}
		}
		input, expected := slices.Clone(xs), slices.Clone(xs)
		slices.SortStableFunc(expected, compare)

		runs, outliers, _ := FindOutliers(xs, descents, len(xs), order)
		slices.SortStableFunc(outliers, func(i, j int) int { return compare(xs[i], xs[j]) })
		var successors []int
		for _, outlier := range outliers {
			successors = append(successors, FindSuccessor(xs, runs, outlier, order))
		}
		moves, blockLen := PlanMoves(runs, outliers, successors), 1+r.IntN(len(xs))
		var blocks []BlockMoves[record]
		for lo := 0; lo < len(xs); lo += blockLen {
			blocks = append(blocks, PrepareMoves(xs, moves, Run{lo, min(lo+blockLen, len(xs))}))
		}
		for _, b := range r.Perm(len(blocks)) {
			blocks[b].Apply(xs)
		}
		if !slices.Equal(xs, expected) {
			t.Fatalf("%v in blocks of %d became %v, expected %v", input, blockLen, xs, expected)
		}
	}
}

func TestQuicksortFallsBackAtItsDepthLimit(t *testing.T) {
	for depthLimit := range 3 {
		xs := rand.New(rand.NewPCG(3, 3)).Perm(500)
		quicksort(xs, depthLimit, cmp.Compare[int])
		if !slices.IsSorted(xs) {
			t.Errorf("depthLimit %d: not sorted", depthLimit)
		}
	}
}
