package cmpsort

import (
	"slices"
	"sort"
)

// FindOutliers divides xs into runs that together are sorted, and the outliers
// between them, whose indices it returns in ascending order. descents lists, in
// ascending order, each index whose element is less than the one before. ok is
// false if there are more than limit outliers.
//
// Of two neighbors that are out of order, either may be the misplaced one, so
// both count as outliers. That finds at most twice the least possible number.
func FindOutliers[E any](xs []E, descents []int, limit int, order Order[E]) (runs []Run, outliers []int, ok bool) {
	runs, outliers = make([]Run, 0, len(descents)+1), make([]int, 0, 2*len(descents))
	next := 0 // the first index that is neither in runs nor in outliers
	for _, descent := range descents {
		if descent <= next {
			continue
		}
		runs = append(runs, Run{next, descent})
		for next = descent; len(runs) > 0 && next < len(xs); next++ {
			last := &runs[len(runs)-1]
			if !order.IsLess(xs[next], xs[last.Hi-1]) {
				break
			}
			if len(outliers) >= limit {
				return nil, nil, false
			}
			last.Hi--
			outliers = append(outliers, last.Hi, next)
			if last.Len() == 0 {
				runs = runs[:len(runs)-1]
			}
		}
	}
	if next < len(xs) {
		runs = append(runs, Run{next, len(xs)})
	}
	slices.Sort(outliers)
	return runs, outliers, true
}

// FindSuccessor returns the first index in runs whose element a stable sort puts
// after xs[outlier], or len(xs) if there is none.
func FindSuccessor[E any](xs []E, runs []Run, outlier int, order Order[E]) int {
	isSuccessor := func(i int) bool {
		if i > outlier {
			return !order.IsLess(xs[i], xs[outlier])
		}
		return order.IsLess(xs[outlier], xs[i])
	}
	runIndex := sort.Search(len(runs), func(r int) bool { return isSuccessor(runs[r].Hi - 1) })
	if runIndex == len(runs) {
		return len(xs)
	}
	run := runs[runIndex]
	return run.Lo + sort.Search(run.Len(), func(i int) bool { return isSuccessor(run.Lo + i) })
}

// A Move fills the indices [lo, hi) of a slice with the elements that were
// offset indices further on.
type Move struct {
	lo, hi, offset int
	isOutlier      bool // The other moves keep their elements in order.
}

// PlanMoves returns the moves, by ascending destination, that put each
// outliers[i] before the element at successors[i]. They permute the whole slice,
// even if an inconsistent order has left successors unsorted.
func PlanMoves(runs []Run, outliers, successors []int) []Move {
	moves := make([]Move, 0, len(runs)+2*len(outliers))
	destination := 0
	appendMove := func(source, length int, isOutlier bool) {
		moves = append(moves, Move{destination, destination + length, source - destination, isOutlier})
		destination += length
	}
	for _, run := range runs {
		for ; len(outliers) > 0 && successors[0] < run.Hi; outliers, successors = outliers[1:], successors[1:] {
			if successors[0] > run.Lo {
				appendMove(run.Lo, successors[0]-run.Lo, false)
				run.Lo = successors[0]
			}
			appendMove(outliers[0], 1, true)
		}
		appendMove(run.Lo, run.Len(), false)
	}
	for _, outlier := range outliers {
		appendMove(outlier, 1, true)
	}
	return moves
}

// BlockMoves holds the moves into one block of a slice. Once every block has its
// BlockMoves, they can all be applied concurrently.
type BlockMoves[E any] struct {
	block  Run
	moves  []Move
	buffer []E // the outliers and the elements from other blocks, by destination
}

// split returns the destinations of move within block, as three consecutive ranges.
// Only the sources of local are in the block and in order; the others are buffered.
func (move Move) split(block Run) (head, local, tail Run) {
	start, end := max(move.lo, block.Lo), min(move.hi, block.Hi)
	local = Run{end, end}
	if !move.isOutlier {
		local.Lo = min(max(start, block.Lo-move.offset), end)
		local.Hi = max(min(end, block.Hi-move.offset), local.Lo)
	}
	return Run{start, local.Lo}, local, Run{local.Hi, end}
}

// PrepareMoves selects the moves into one block of xs. It only reads xs.
func PrepareMoves[E any](xs []E, moves []Move, block Run) BlockMoves[E] {
	first := sort.Search(len(moves), func(i int) bool { return moves[i].hi > block.Lo })
	end := sort.Search(len(moves), func(i int) bool { return moves[i].lo >= block.Hi })
	b := BlockMoves[E]{block: block, moves: moves[first:end]}
	bufferLen := 0
	for _, move := range b.moves {
		head, _, tail := move.split(block)
		bufferLen += head.Len() + tail.Len()
	}
	b.buffer = make([]E, 0, bufferLen)
	for _, move := range b.moves {
		head, _, tail := move.split(block)
		b.buffer = append(b.buffer, xs[head.Lo+move.offset:head.Hi+move.offset]...)
		b.buffer = append(b.buffer, xs[tail.Lo+move.offset:tail.Hi+move.offset]...)
	}
	return b
}

// Apply performs the moves. It reads and writes only its own block of xs.
func (b *BlockMoves[E]) Apply(xs []E) {
	// In these orders no move overwrites the source of a later one.
	for _, move := range b.moves {
		if _, local, _ := move.split(b.block); move.offset > 0 {
			copy(xs[local.Lo:local.Hi], xs[local.Lo+move.offset:])
		}
	}
	for _, move := range slices.Backward(b.moves) {
		if _, local, _ := move.split(b.block); move.offset < 0 {
			copy(xs[local.Lo:local.Hi], xs[local.Lo+move.offset:])
		}
	}
	buffer := b.buffer
	for _, move := range b.moves {
		head, _, tail := move.split(b.block)
		buffer = buffer[copy(xs[head.Lo:head.Hi], buffer):]
		buffer = buffer[copy(xs[tail.Lo:tail.Hi], buffer):]
	}
}
