package par

import (
	"math"
	"sort"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/forkjoin/forkjoin/csrc"
	"github.com/forkjoin/forkjoin/pool/par/internal/loop"
)

// prefixBlockBytes lets a few blocks stay in the L2 cache between two visits.
// Changing it, or getMinParallelLength, changes how floats round.
const prefixBlockBytes = 64 << 10

// PrefixSum replaces each element of xs by the sum of all up to and including it:
// [1 2 3] becomes [1 3 6]. Integers wrap around. Floats are added in an order fixed
// by len(xs), so the results may round differently from a plain loop's. Their bits
// are the same on every machine and for any number of workers, and they never
// decrease if no element is negative. It needs a few words per 64 KiB of xs.
func PrefixSum[T Number](xs []T) {
	if len(xs) == 0 {
		return
	}
	if len(xs) < getMinParallelLength[T]() {
		scanNumbers(xs)
	} else {
		runChainedScan(xs)
	}
	if last := xs[len(xs)-1]; last != last {
		// Which NaN an addition yields depends on the processor. Every sum after one is one too.
		nans := xs[sort.Search(len(xs), func(i int) bool { return xs[i] != xs[i] }):]
		for i := range nans {
			nans[i] = T(math.NaN())
		}
	}
}

// A chainedScan reads memory once. Workers take blocks from the front and publish
// their totals. A block's carry, the sum of those before it, is usually known by the
// time that its worker has the total of its next block, so the second visit hits the
// cache. No worker waits for a carry: a second pass finishes the blocks left over.
type chainedScan[T Number] struct {
	xs          []T
	blockLength int

	mu         sync.Mutex   // guards hasTotal, and the sums from carryCount on
	sums       []T          // sums[b] is the total of block b-1, and then the carry of block b
	hasTotal   []bool       // by index into sums
	carryCount atomic.Int64 // its store publishes the carries below it
}

func runChainedScan[T Number](xs []T) {
	s := &chainedScan[T]{xs: xs, blockLength: prefixBlockBytes / int(unsafe.Sizeof(xs[0]))}
	blockCount := countBlocks(len(xs), s.blockLength)
	s.sums, s.hasTotal = make([]T, blockCount+1), make([]bool, blockCount+1)
	s.sums[0] = T(math.Copysign(0, -1)) // adding +0 would change a -0
	s.carryCount.Store(1)

	initWorker := func(pending *[]int) chunkFunc {
		return blocksBody(s.blockLength, func(block, _, _ int) {
			s.publishTotal(block, beginBlock(s.getBlock(block)))
			*pending = s.finishReadyBlocks(append(*pending, block))
		}).Run
	}
	c := call{loop.Spec{N: len(xs), Grain: s.blockLength, CallSite: getCodeAddress("PrefixSum", initWorker), InOrder: true}}
	var leftovers []int
	for _, pending := range evaluate(&c, initWorker) {
		leftovers = append(leftovers, *pending...)
	}
	For(len(leftovers), func(i int) { finishBlock(s.getBlock(leftovers[i]), s.sums[leftovers[i]]) })
}

func (s *chainedScan[T]) getBlock(block int) []T {
	rest := s.xs[block*s.blockLength:]
	return rest[:min(s.blockLength, len(rest))]
}

// publishTotal also computes every carry that was waiting for this total.
func (s *chainedScan[T]) publishTotal(block int, total T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sums[block+1], s.hasTotal[block+1] = total, true
	next := int(s.carryCount.Load())
	for ; next < len(s.sums) && s.hasTotal[next]; next++ {
		s.sums[next] += s.sums[next-1]
	}
	s.carryCount.Store(int64(next))
}

// finishReadyBlocks finishes the first blocks of pending, as far as their carries
// are known, and returns the others.
func (s *chainedScan[T]) finishReadyBlocks(pending []int) []int {
	readyCount := 0
	for readyCount < len(pending) && pending[readyCount] < int(s.carryCount.Load()) {
		finishBlock(s.getBlock(pending[readyCount]), s.sums[pending[readyCount]])
		readyCount++
	}
	if readyCount == 0 {
		return pending
	}
	return append(pending[:0], pending[readyCount:]...)
}

func isFloat[T Number]() bool { return T(1)/2 != 0 }

// beginBlock is the first visit of a block, and returns its total. A float's result
// is the carry plus the running sum within the block, so the last of one block is
// exactly the carry of the next.
func beginBlock[T Number](xs []T) T {
	if !isFloat[T]() {
		return csrc.Sum(xs)
	}
	scanNumbers(xs)
	return xs[len(xs)-1]
}

// finishBlock is the second visit.
func finishBlock[T Number](xs []T, carry T) {
	if !isFloat[T]() {
		xs[0] += carry
		scanNumbers(xs)
		return
	}
	for i := range xs {
		xs[i] += carry
	}
}

// scanNumbers is the plain loop, unrolled. xs is not empty.
func scanNumbers[T Number](xs []T) {
	sum, i := xs[0], 1
	for ; i+4 <= len(xs); i += 4 {
		x := (*[4]T)(xs[i : i+4])
		sum += x[0]
		x[0] = sum
		sum += x[1]
		x[1] = sum
		sum += x[2]
		x[2] = sum
		sum += x[3]
		x[3] = sum
	}
	for ; i < len(xs); i++ {
		sum += xs[i]
		xs[i] = sum
	}
}
