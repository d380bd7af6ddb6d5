package par

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/forkjoin/forkjoin/pool/par/internal/loop"
)

// AppendRange calls body, in parallel, on chunks that cover 0 to n-1 once, as
// [Range] does. It appends to dst, in index order, what each call appends to out,
// and returns the extended slice. out is empty on entry, and body must return it
// and not retain it.
//
// AppendRange needs temporary memory of up to a few times the size of the output.
// That is reused, so if dst has the capacity, repeated calls allocate next to nothing.
func AppendRange[S ~[]E, E any](dst S, n int, body func(out S, lo, hi int) S, opts ...Option) S {
	var c call
	c.init("AppendRange", n, body, opts)

	l := loop.Get()
	b := loop.GetState[appendBody[S, E]](l)
	if b.buffers == nil {
		b.buffers = getBufferPool[E]()
	}
	if b.callSite != c.CallSite {
		b.callSite, b.maxChunkLength = c.CallSite, 0
	}
	b.dst, b.body, b.grain = dst, body, c.Grain
	c.runOn(l, b)
	outputs := b.outputs.takeValues()
	b.concatenateSegments(l, &c, outputs)
	b.releaseBuffers(outputs)
	dst, b.dst, b.body = b.dst, nil, nil
	l.Put()
	return dst
}

// commonBufferBytes is the size of most buffers of a large call.
const commonBufferBytes = 256 << 10

// An appendBody has each worker append to buffers of its own, which a second pass
// copies into place. The worker that starts at index 0 knows where its output
// belongs, so it appends to dst for as long as its chunks are consecutive.
type appendBody[S ~[]E, E any] struct {
	dst     S // during the first pass, only the output with isDirect uses it
	body    func(out S, lo, hi int) S
	grain   int
	outputs localValues[workerOutput[E]]
	buffers *bufferPool[E]
	copier  segmentCopier[E]

	// The longest output of a chunk in the previous call from callSite. It sizes
	// the buffers, so that body's appends seldom allocate.
	callSite       uintptr
	maxChunkLength int
}

// A workerOutput is what the chunks of one worker have appended.
type workerOutput[E any] struct {
	isDirect       bool
	nextIndex      int // the end of the last chunk
	maxGrainCount  int // in one call of body
	length         int // of all segments
	maxChunkLength int
	buffers        []*[]E // only the last has spare capacity
	segments       []segment[E]
}

// A segment is the output of one chunk.
type segment[E any] struct {
	index    int // the chunk's first
	offset   int // in the concatenation of all segments
	elements []E
}

func (b *appendBody[S, E]) Run(r *loop.WorkerRange, lo, hi int) int {
	o, isNew := b.outputs.getValue(r)
	// Divide the chunk so that each call's output is small beside a buffer.
	targetLength := max(1, countElements[E](commonBufferBytes/8))
	if isNew {
		o.maxGrainCount = countBlocks(targetLength, b.grain)
	}
	for lo < hi {
		end, isFull := hi, countBlocks(hi-lo, b.grain) > o.maxGrainCount
		if isFull {
			end = lo + o.maxGrainCount*b.grain
		}
		if length := b.appendChunk(o, lo, end); length > targetLength {
			o.maxGrainCount = max(1, o.maxGrainCount/2)
		} else if isFull && length <= targetLength/2 {
			o.maxGrainCount = 2 * min(o.maxGrainCount, math.MaxInt/2)
		}
		lo = end
	}
	return hi
}

// appendChunk makes one call of body, and returns the length of its output.
func (b *appendBody[S, E]) appendChunk(o *workerOutput[E], lo, hi int) int {
	o.isDirect = lo == 0 || o.isDirect && lo == o.nextIndex
	o.isDirect = o.isDirect && len(b.dst) < cap(b.dst)
	o.nextIndex = hi

	var out []E
	if o.isDirect {
		out = b.dst[len(b.dst):]
	} else {
		buffer := b.reserveBuffer(o, 2*max(o.maxChunkLength, b.maxChunkLength))
		out = (*buffer)[len(*buffer):]
	}
	elements := b.body(out, lo, hi)
	o.maxChunkLength = max(o.maxChunkLength, len(elements))

	// Unless body outgrew out, these appends find the elements already in place.
	// Its result is never adopted as a buffer, since it may not be ours to overwrite.
	o.isDirect = o.isDirect && len(elements) <= cap(out)
	if o.isDirect {
		b.dst = append(b.dst, elements...)
	} else if len(elements) > 0 {
		buffer := b.reserveBuffer(o, len(elements))
		start := len(*buffer)
		*buffer = append(*buffer, elements...)
		o.length += len(elements)
		o.segments = append(o.segments, segment[E]{index: lo, elements: (*buffer)[start:]})
	}
	return len(elements)
}

// reserveBuffer returns o's last buffer, which has capacity for at least length more
// elements. Buffers grow with the output, but only to a common size, so that the
// next call can reuse them however it divides the work.
func (b *appendBody[S, E]) reserveBuffer(o *workerOutput[E], length int) *[]E {
	if len(o.buffers) > 0 {
		if last := o.buffers[len(o.buffers)-1]; cap(*last)-len(*last) >= length {
			return last
		}
	}
	buffer := b.buffers.getBuffer(max(length, min(o.length, max(2*length, countElements[E](commonBufferBytes)))))
	o.buffers = append(o.buffers, buffer)
	return buffer
}

// concatenateSegments appends the segments of outputs to b.dst in index order.
func (b *appendBody[S, E]) concatenateSegments(l *loop.Loop, c *call, outputs []*workerOutput[E]) {
	segments := b.copier.segments
	for _, o := range outputs {
		segments = append(segments, o.segments...)
	}
	if len(segments) == 0 {
		return
	}
	slices.SortFunc(segments, func(a, b segment[E]) int { return cmp.Compare(a.index, b.index) })
	length := 0
	for i := range segments {
		segments[i].offset = length
		length += len(segments[i].elements)
	}
	start := len(b.dst)
	b.dst = slices.Grow(b.dst, length)[:start+length]
	b.copier = segmentCopier[E]{segments, b.dst[start:]}

	// Copying less takes a few microseconds.
	const minParallelBytes = 64 << 10
	if length < countElements[E](minParallelBytes) {
		b.copier.Run(nil, 0, length)
	} else {
		pass := c.getNextPass()
		pass.N, pass.Grain, pass.Near = length, 1, getExtent(b.copier.dst)
		pass.runOn(l, &b.copier)
	}
	clear(segments)
	b.copier = segmentCopier[E]{segments: segments[:0]}
}

// releaseBuffers resets outputs for the next call.
func (b *appendBody[S, E]) releaseBuffers(outputs []*workerOutput[E]) {
	b.maxChunkLength = 0
	for _, o := range outputs {
		b.maxChunkLength = max(b.maxChunkLength, o.maxChunkLength)
		for _, buffer := range o.buffers {
			b.buffers.putBuffer(buffer)
		}
		clear(o.buffers)
		clear(o.segments)
		*o = workerOutput[E]{buffers: o.buffers[:0], segments: o.segments[:0]}
	}
}

// A segmentCopier is the body of a loop over the indices of dst.
type segmentCopier[E any] struct {
	segments []segment[E] // by offset
	dst      []E
}

func (c *segmentCopier[E]) Run(_ *loop.WorkerRange, lo, hi int) int {
	i := sort.Search(len(c.segments), func(i int) bool { return c.segments[i].offset > lo }) - 1
	for ; lo < hi; i++ {
		s := &c.segments[i]
		lo += copy(c.dst[lo:hi], s.elements[lo-s.offset:])
	}
	return hi
}
