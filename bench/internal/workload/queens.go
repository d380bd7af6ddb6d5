package workload

import (
	"math/bits"

	"github.com/forkjoin/forkjoin/pool"
)

// queensSolutions counts the solutions for 1, 2, 3... queens.
var queensSolutions = [...]uint64{1, 0, 0, 2, 10, 4, 40, 92, 352, 724, 2680, 14200, 73712, 365596, 2279184, 14772512}

func newQueens(n int) Instance {
	row := uint32(1)<<n - 1
	empty := board{untried: row, open: row}
	return (&problem[uint64]{
		serial:   func() uint64 { return queensSerial(empty) },
		coarse:   func(f spawner) uint64 { return queensCoarse(f, empty) },
		task:     func(w *pool.Worker) uint64 { return countQueens(w, empty) },
		expected: queensSolutions[n-1],
	}).computeExpected()
}

// A board has a bit for each square of the next row.
type board struct {
	untried     uint32 // safe, and still to be tried
	open        uint32 // in a column without a queen
	left, right uint32 // attacked along a diagonal
}

// placeQueen returns b without its first untried square, and with a queen on it.
func (b board) placeQueen() (without, with board) {
	bit := b.untried & -b.untried
	open, left, right := b.open^bit, (b.left|bit)<<1, (b.right|bit)>>1
	b.untried ^= bit
	return b, board{open &^ (left | right), open, left, right}
}

func queensSerial(b board) (count uint64) {
	if b.open == 0 {
		return 1
	}
	for b.untried != 0 {
		var with board
		b, with = b.placeQueen()
		count += queensSerial(with)
	}
	return count
}

func queensCoarse(f spawner, b board) uint64 {
	if bits.OnesCount32(b.open) <= 9 {
		return queensSerial(b)
	}
	next := make([]board, bits.OnesCount32(b.untried))
	for i := range next {
		b, next[i] = b.placeQueen()
	}
	return f.sumParts(len(next), func(f spawner, i int) uint64 { return queensCoarse(f, next[i]) })
}

func countQueens(w *pool.Worker, b board) (count uint64) {
	if b.open == 0 {
		return 1
	}
	for b.untried != 0 {
		var with board
		b, with = b.placeQueen()
		if b.untried != 0 && !w.HasSurplusTasks() {
			withCount, withoutCount := pool.Join(w, countQueens, with, b)
			return count + withCount + withoutCount
		}
		count += countQueens(w, with)
	}
	return count
}
