package par

import (
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
	"github.com/forkjoin/forkjoin/pool/par/internal/loop"
)

const (
	// maxSerialScanLength is the longest slice that workers cannot share: its blocks
	// would have one element each, and combining their totals is serial.
	maxSerialScanLength = 64

	// maxProbedScanLength is the longest slice that may be too quick to share.
	maxProbedScanLength = 32 << 10
)

// Scan replaces each element of xs by the combination of all up to and including
// it: with addition, [1 2 3] becomes [1 3 6]. combine must be associative, need not
// be commutative, and must not change its arguments. Scan implies [Near](xs).
//
// An element is combined twice unless those before it are finished by the time
// that it is reached, so p workers are at best (p+1)/2 times as fast as one. How
// the calls are grouped then depends on timing. If T is a float or complex type,
// or there is a [Grain], it depends on len(xs) and the grain alone, and nearly
// every element of a long slice is combined twice. To add numbers, [PrefixSum] is much faster.
//
// Scan needs memory for at most 4096 elements.
func Scan[T any](xs []T, combine func(a, b T) T, opts ...Option) {
	var c call
	c.Near = getExtent(xs)
	c.init("Scan", len(xs), combine, opts)
	if len(xs) == 0 {
		c.run(nil)
		return
	}
	l := loop.Get()
	s := loop.GetState[scanner[T]](l)
	s.xs, s.combine, s.isFixed = xs, combine, hasGrain(opts)
	if k := reflect.TypeFor[T]().Kind(); !s.isFixed && k >= reflect.Float32 && k <= reflect.Complex128 {
		// A fixed grouping doubles the calls even if no other worker takes part, so
		// a slice that takes only about 100 µs is one block.
		const minFloatBlock, maxOneBlockLength = 4096, 64 << 10
		s.isFixed, c.Grain = true, minFloatBlock
		if len(xs) <= maxOneBlockLength {
			c.Grain = len(xs)
		}
	}
	if len(opts) == 0 && (c.Grain == len(xs) || !s.isFixed && len(xs) <= maxProbedScanLength) {
		if s.probeFunc == nil {
			s.probeFunc = s.probe
		}
		mustRunTask(s.probeFunc)
	}
	if len(s.xs) > 0 {
		s.scanInParallel(l, &c)
	}
	*s = scanner[T]{probeFunc: s.probeFunc}
	l.Put()
}

// probe scans serially for as long as that is too quick to repay a loop, and leaves
// in s.xs what remains, after the last finished element. Like a loop's chunks, each
// step is at most probeGrowth times what has been timed.
func (s *scanner[T]) probe(taskapi.Worker) error {
	const probeGrowth, maxFirstStep, maxElapsed = 8, 32, 4 * time.Microsecond
	xs, finishedCount := s.xs, 1
	if !s.isFixed && len(xs) > maxSerialScanLength {
		divisor := probeGrowth
		for len(xs) > divisor*maxFirstStep {
			divisor *= probeGrowth
		}
		for start := goruntime.Now(); divisor > 1; divisor /= probeGrowth {
			end := len(xs) / divisor
			scanBlock(xs[finishedCount-1], xs[finishedCount:end], s.combine)
			if finishedCount = end; goruntime.Now()-start > maxElapsed {
				s.xs = xs[end-1:]
				return nil
			}
		}
	}
	scanBlock(xs[finishedCount-1], xs[finishedCount:], s.combine)
	s.xs = nil
	return nil
}

func (s *scanner[T]) scanInParallel(l *loop.Loop, c *call) {
	if skippedCount := c.N - len(s.xs); skippedCount > 0 {
		c.N, c.Near = len(s.xs), c.Near.From(skippedCount)
	}
	c.Grain = computeBlockSize(c.N, c.Grain)
	s.blockSize = c.Grain
	c.runOn(l, s)
	if int(s.prefixLength.Load()) < len(s.xs) {
		*c = c.getNextPass()
		s.finishBlocks(l, c)
	}
}

// A scanner's first pass finishes a prefix of the elements, and computes the total
// of each block from there to the tail. The second finishes those blocks, while one
// worker finishes the tail. So only the elements between are combined twice.
type scanner[T any] struct {
	xs        []T
	combine   func(a, b T) T
	blockSize int
	isFixed   bool // the prefix is the first block, and the tail is the last

	prefixLength atomic.Int64 // its store publishes the finished elements

	once   sync.Once
	totals []T // by block, up to the tail

	probeFunc func(taskapi.Worker) error // probe, allocated once
}

func (s *scanner[T]) Run(_ *loop.WorkerRange, lo, hi int) int {
	switch {
	case lo == 0:
		lo = hi
		if s.isFixed {
			lo = min(s.blockSize, hi)
		}
		scanBlock(s.xs[0], s.xs[1:lo], s.combine)
		s.prefixLength.Store(int64(lo))
	case !s.isFixed && int(s.prefixLength.Load()) == lo:
		scanBlock(s.xs[lo-1], s.xs[lo:hi], s.combine)
		s.prefixLength.Store(int64(hi))
		return hi
	}
	if lo < hi {
		s.once.Do(s.allocateTotals)
		for block := lo / s.blockSize; block < min(countBlocks(hi, s.blockSize), len(s.totals)); block++ {
			s.totals[block] = combineBlock(s.xs[block*s.blockSize:][:s.blockSize], s.combine)
		}
	}
	return hi
}

// allocateTotals chooses the tail. With p workers, both passes are balanced if the
// prefix and the tail each have 1/(p+1) of the elements.
func (s *scanner[T]) allocateTotals() {
	blockCount, tailCount := countBlocks(len(s.xs), s.blockSize), 1
	if !s.isFixed {
		tailCount = max(1, blockCount/(getParallelism()+1))
	}
	s.totals = make([]T, blockCount-tailCount)
}

// finishBlocks is the second pass. Its first grain stands for the tail, which is the
// longest part, and each other for the block of that index after the prefix's last.
func (s *scanner[T]) finishBlocks(l *loop.Loop, c *call) {
	prefixLength := int(s.prefixLength.Load())
	lastBlock := prefixLength/s.blockSize - 1 // of the prefix
	if lastBlock+1 >= len(s.totals) {
		runTask(func(*pool.Worker) { scanBlock(s.xs[prefixLength-1], s.xs[prefixLength:], s.combine) })
		return
	}
	// carries[i] becomes the combination of all elements up to the end of block lastBlock+i.
	carries := s.totals[lastBlock:]
	carries[0] = s.xs[prefixLength-1]
	runTask(func(*pool.Worker) { scanBlock(carries[0], carries[1:], s.combine) })

	rest := s.xs[lastBlock*s.blockSize:]
	c.N, c.Near = len(carries)*s.blockSize, getExtent(rest)
	c.runOn(l, blocksBody(s.blockSize, func(block, lo, hi int) {
		if block == 0 {
			block, lo, hi = len(carries), len(carries)*s.blockSize, len(rest)
		}
		scanBlock(carries[block-1], rest[lo:hi], s.combine)
	}))
}

// scanBlock and combineBlock are not inlined for the reason that mapBlock is not.
//
//go:noinline
func scanBlock[T any](carry T, xs []T, combine func(a, b T) T) {
	for i, x := range xs {
		carry = combine(carry, x)
		xs[i] = carry
	}
}

//go:noinline
func combineBlock[T any](xs []T, combine func(a, b T) T) T {
	total := xs[0]
	for _, x := range xs[1:] {
		total = combine(total, x)
	}
	return total
}
