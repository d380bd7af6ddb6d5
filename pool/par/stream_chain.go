package par

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/forkjoin/forkjoin/pool/par/internal/loop"
)

// This file connects a stream to the loop engine.
//
// Each worker has its own stageChain, in which every stage pushes blocks of elements
// to the next. The first stage claims each source index before its call of the user's
// function, and passes the result on before it claims another. So whichever stage
// is slow, a thief can take every index after the one in progress.

// A block fits the L1 cache together with those of several other stages. An offset in it fits a uint8.
const (
	maxBlockLength = 256
	maxBlockBytes  = 8 << 10
)

// computeBlockLength returns the length for a buffer of one U per element of s.
func (s Stream[T]) computeBlockLength[U any]() int {
	length := min(maxBlockLength, maxBlockBytes/max(1, int(unsafe.Sizeof(*new(U)))))
	if s.stages&flatMapStage == 0 {
		length = min(length, s.call.N)
	}
	return max(1, length)
}

// A claimer claims the source indices of a block. The zero claimer is for a block
// that belongs to the worker already.
type claimer struct {
	workerRange *loop.WorkerRange
	index       int // of the block's first element
}

// claimElement reports whether the worker may process element i, the next of the block.
func (c claimer) claimElement(i int) bool {
	return c.workerRange == nil || c.workerRange.ClaimIndex(c.index+i)
}

// skipElements returns the claimer for the block without its first count elements.
func (c claimer) skipElements(count int) claimer { return claimer{c.workerRange, c.index + count} }

// An acceptFunc processes the elements of block until c refuses one, and returns
// their number. It must neither modify nor retain block.
type acceptFunc[T any] func(c claimer, block []T) int

// A sink is the input of a stage or a terminal method.
type sink[T any] struct {
	accept    acceptFunc[T]
	acceptOne func(x T) // accept for one claimed element, but faster

	// acceptSelected, if not nil, is accept for the claimed elements of block at offsets.
	// It saves a filter copying them.
	acceptSelected func(block []T, offsets []uint8)

	// acceptIf, if not nil, claims each element of block with c, which is not zero, and
	// processes it if keep accepts it. It saves a filter a call for each survivor.
	acceptIf func(c claimer, block []T, keep func(T) bool) (doneCount, keptCount int)
}

// isBatched reports whether s has no work to balance, and claims nothing. So the
// stage before it can fill whole blocks.
func (s sink[T]) isBatched() bool { return s.acceptOne == nil }

func newBatchedSink[T any](consume func(block []T)) sink[T] {
	return sink[T]{accept: func(_ claimer, block []T) int { consume(block); return len(block) }}
}

func newElementSink[T any](consume func(x T)) sink[T] {
	return sink[T]{accept: func(c claimer, block []T) int { return consumeEach(c, block, consume) }, acceptOne: consume}
}

func consumeEach[T any](c claimer, block []T, consume func(x T)) int {
	for i := range block {
		if !c.claimElement(i) {
			return i
		}
		consume(block[i])
	}
	return len(block)
}

// A stageChain is one worker's instance of a stream.
type stageChain struct {
	sourceLength   int
	hasConcurrency bool
	readSource     func(c claimer, hi int) int // pushes a block that begins at c.index, and returns as accept does
	flushFuncs     []func()                    // of the stages that buffer elements, the last stage first
	endChunkFuncs  []func()                    // of the stages that adapt to what a chunk contained

	// A run is a sequence of consecutive indices on one worker. Runs are disjoint, and
	// there is one for each steal, so their starts order a stream's output cheaply.
	runStart, runEnd int
	beginRun         func() // if not nil, is called when runStart has changed
}

// openChain returns a new chain that ends in the result of openSink.
func (s Stream[T]) openChain(openSink func(p *stageChain) sink[T]) *stageChain {
	p := &stageChain{sourceLength: s.call.N, hasConcurrency: s.call.Concurrency != 0, runEnd: -1}
	s.open(p, openSink(p))
	return p
}

// runChunk is [loop.Body.Run].
func (p *stageChain) runChunk(r *loop.WorkerRange, lo, hi int) int {
	lo = p.runIndices(r, lo, hi)
	p.endChunk()
	return lo
}

func (p *stageChain) endChunk() {
	for _, endChunk := range p.endChunkFuncs {
		endChunk()
	}
}

// runIndices is runChunk for a part of a chunk. It leaves no element in a stage's buffer.
func (p *stageChain) runIndices(r *loop.WorkerRange, lo, hi int) int {
	if lo != p.runEnd {
		p.runStart = lo
		if p.beginRun != nil {
			p.beginRun()
		}
	}
	for lo < hi {
		count := p.readSource(claimer{r, lo}, hi)
		if count == 0 {
			break
		}
		lo += count
	}
	for _, flush := range slices.Backward(p.flushFuncs) {
		flush()
	}
	p.runEnd = lo
	if lo == p.runStart {
		p.runEnd = -1 // an empty run does not continue
	}
	return lo
}

// A position orders the elements that reach a terminal method.
type position struct {
	runStart int
	ordinal  int // among the elements of the run
}

func (p position) compareTo(q position) int {
	return cmp.Or(cmp.Compare(p.runStart, q.runStart), cmp.Compare(p.ordinal, q.ordinal))
}

// A chunkFunc is [loop.Body.Run].
type chunkFunc func(r *loop.WorkerRange, lo, hi int) int

// An evaluation is the body of a stream's loop. Each worker has a state of type W.
type evaluation[W any] struct {
	initWorker func(state *W) chunkFunc
	workers    localValues[streamWorker[W]]
}

type streamWorker[W any] struct {
	state    W
	runChunk chunkFunc
}

func (e *evaluation[W]) Run(r *loop.WorkerRange, lo, hi int) int {
	return e.getWorker(r).runChunk(r, lo, hi)
}

func (e *evaluation[W]) getWorker(r *loop.WorkerRange) *streamWorker[W] {
	w, isNew := e.workers.getValue(r)
	if isNew {
		w.runChunk = e.initWorker(&w.state)
	}
	return w
}

// takeStates follows the loop.
func (e *evaluation[W]) takeStates() []*W {
	workers := e.workers.takeValues()
	states := make([]*W, len(workers))
	for i, w := range workers {
		states[i] = &w.state
	}
	return states
}

// evaluate runs c, and returns the states of the workers that took part.
func evaluate[W any](c *call, initWorker func(state *W) chunkFunc) []*W {
	e := &evaluation[W]{initWorker: initWorker}
	c.run(e)
	return e.takeStates()
}

// checkFunction returns the address of fn's code, and panics if fn is nil.
func checkFunction(method, parameter string, fn any) uintptr {
	address := reflect.ValueOf(fn).Pointer()
	if address == 0 {
		panic(fmt.Sprintf("par.Stream.%s: %s is nil, expected a function", method, parameter))
	}
	return address
}

// prepareCall returns the call for a terminal method. callSite is the address of
// the function that does its work, and isBatched is that of its sink.
func (s Stream[T]) prepareCall(callSite uintptr, isBatched bool) call {
	c := s.call
	c.CallSite ^= callSite
	c.Preemptible = s.stages != 0 || !isBatched
	return c
}

// mergeStates merges one state or more, in parallel, and returns the one that has the result.
func mergeStates[W any](states []*W, mergeSite uintptr, mergeInto func(dst, src *W)) *W {
	if len(states) == 1 {
		return states[0]
	}
	merge := func(a, b *W) *W { mergeInto(a, b); return a }
	// A leaf has at least two states, so that a single merge wakes no worker.
	c := call{loop.Spec{N: len(states), Grain: 2, CallSite: mergeSite}}
	l := loop.Get()
	result := reduceOn(l, &c, func(lo, hi int) *W {
		for _, state := range states[lo+1 : hi] {
			mergeInto(states[lo], state)
		}
		return states[lo]
	}, merge)
	l.Put()
	return result
}
