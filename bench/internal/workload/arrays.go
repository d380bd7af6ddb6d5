package workload

import (
	"math"

	"github.com/forkjoin/forkjoin/bench/internal/protocol"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// blockLength is how many elements a goroutine takes of a loop that does little with each.
const blockLength = 1 << 16

func newSum(n int) Instance { return Sum(make([]uint64, n)) }

// Sum is the sum workload in the given memory, which it overwrites.
func Sum(xs []uint64) Instance {
	for i := range xs {
		xs[i] = 2*uint64(i) + 1
	}
	add := func(s indexRange) (total uint64) {
		for _, x := range xs[s.lo:s.hi] {
			total += x
		}
		return total
	}
	return (&problem[uint64]{
		serial:   func() uint64 { return add(indexRange{0, len(xs)}) },
		coarse:   func(f spawner) uint64 { return f.sumBlocks(len(xs), blockLength, add) },
		task:     func(*pool.Worker) uint64 { return par.Sum(xs) },
		expected: uint64(len(xs)) * uint64(len(xs)),
	}).computeExpected()
}

func newStencil(n int) Instance { return Stencil(make([]float64, n), make([]float64, n), 100) }

// Stencil is the stencil workload in the given memory, two slices of one length, which it
// overwrites. Each of roundCount rounds is a sweep from a to b and one back.
func Stencil(a, b []float64, roundCount int) Instance {
	runRounds := func(sweep func(dst, src []float64)) uint64 {
		for range roundCount {
			sweep(b, a)
			sweep(a, b)
		}
		return 0
	}
	return (&problem[uint64]{
		reset: func() {
			for i := range a {
				a[i], b[i] = float64(i*i&1023), 0
			}
		},
		serial: func() uint64 {
			return runRounds(func(dst, src []float64) { smoothRange(dst, src, indexRange{0, len(dst)}) })
		},
		coarse: func(f spawner) uint64 {
			return runRounds(func(dst, src []float64) {
				f.sumBlocks(len(dst), blockLength/4, func(s indexRange) uint64 { smoothRange(dst, src, s); return 0 })
			})
		},
		task: func(*pool.Worker) uint64 {
			return runRounds(func(dst, src []float64) {
				par.Chunks(dst, func(lo int, chunk []float64) { smoothRange(dst, src, indexRange{lo, lo + len(chunk)}) })
			})
		},
		computeDigest: func() uint64 { return hashFloats(a) },
	}).computeExpected()
}

// smoothRange sets the elements s of dst, except its first and last.
func smoothRange(dst, src []float64, s indexRange) {
	for i := max(s.lo, 1); i < min(s.hi, len(src)-1); i++ {
		dst[i] = (src[i-1] + 2*src[i] + src[i+1]) / 4
	}
}

func hashFloats(xs []float64) (h uint64) {
	for i, x := range xs {
		h += protocol.Mix(math.Float64bits(x) + uint64(i))
	}
	return h
}
