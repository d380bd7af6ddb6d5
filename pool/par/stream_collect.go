package par

import (
	"cmp"
	"slices"
)

// Collect returns the elements in source order, in a new slice. After a Filter or a
// FlatMap it needs temporary memory of about the size of the result, which is reused.
func (s Stream[T]) Collect() []T {
	if s.stages&^mapStage == 0 {
		return s.collectInPlace()
	}
	buffers := getBufferPool[T]()
	initWorker := func(w *collector[T]) chunkFunc {
		return s.openChain(func(p *stageChain) sink[T] {
			return newBatchedSink(func(block []T) { w.appendBlock(p.runStart, block, buffers) })
		}).runChunk
	}
	c := s.prepareCall(getCodeAddress("Collect", initWorker), true)
	collectors := evaluate(&c, initWorker)

	var segments []segment[T]
	for _, w := range collectors {
		segments = append(segments, w.segments...)
	}
	slices.SortStableFunc(segments, func(a, b segment[T]) int { return cmp.Compare(a.index, b.index) })
	length := 0
	for i := range segments {
		segments[i].offset = length
		length += len(segments[i].elements)
	}
	copier := &segmentCopier[T]{segments, makeUninitialized[T](length)}
	runCopyPass(&c, copier)
	for _, w := range collectors {
		for _, buffer := range w.buffers {
			buffers.putBuffer(buffer)
		}
	}
	return copier.dst
}

// collectInPlace is Collect for a stream with one element for each source index.
func (s Stream[T]) collectInPlace() []T {
	out := makeUninitialized[T](s.call.N)
	initWorker := func(index *int) chunkFunc {
		return s.openChain(func(p *stageChain) sink[T] {
			p.beginRun = func() { *index = p.runStart }
			return newBatchedSink(func(block []T) { *index += copy(out[*index:], block) })
		}).runChunk
	}
	c := s.prepareCall(getCodeAddress("Collect", initWorker), true)
	evaluate(&c, initWorker)
	return out
}

// A collector is one worker's output. The index of a segment is the start of its run.
type collector[T any] struct {
	buffers  []*[]T // only the last has spare capacity
	segments []segment[T]
	length   int // of all segments
}

func (w *collector[T]) appendBlock(runStart int, block []T, buffers *bufferPool[T]) {
	for len(block) > 0 {
		isFull := len(w.buffers) == 0 || len(*w.buffers[len(w.buffers)-1]) == cap(*w.buffers[len(w.buffers)-1])
		if isFull {
			// Buffers grow with the output, so there are few of them.
			w.buffers = append(w.buffers, buffers.getBuffer(max(len(block), w.length/4)))
		}
		buffer := w.buffers[len(w.buffers)-1]
		if isFull || w.segments[len(w.segments)-1].index != runStart {
			w.segments = append(w.segments, segment[T]{index: runStart, elements: (*buffer)[len(*buffer):]})
		}
		count := min(len(block), cap(*buffer)-len(*buffer))
		last := &w.segments[len(w.segments)-1]
		last.elements = append(last.elements, block[:count]...) // in buffer
		*buffer = (*buffer)[:len(*buffer)+count]
		w.length += count
		block = block[count:]
	}
}

// runCopyPass follows c with a pass that fills body.dst.
func runCopyPass[T any](c *call, body *segmentCopier[T]) {
	dst := body.dst
	// Copying less takes a few microseconds.
	const minParallelBytes = 64 << 10
	pass := c.getNextPass()
	pass.N, pass.Grain, pass.Near, pass.Concurrency = len(dst), 1, getExtent(dst), 0
	if len(dst)*pass.Near.Size < minParallelBytes {
		body.Run(nil, 0, len(dst))
	} else {
		pass.run(body)
	}
}
