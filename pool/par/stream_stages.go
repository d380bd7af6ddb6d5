package par

// A batch buffers the output of a stage for a batched sink, until it is full or the chunk ends.
type batch[U any] struct {
	buffer []U
	count  int // in buffer; below its length between calls
	out    sink[U]
}

func newBatch[U any](p *stageChain, length int, out sink[U]) *batch[U] {
	b := &batch[U]{buffer: make([]U, length), out: out}
	p.flushFuncs = append(p.flushFuncs, b.forwardBuffer)
	return b
}

func (b *batch[U]) forwardBuffer() {
	if b.count > 0 {
		b.out.accept(claimer{}, b.buffer[:b.count])
		b.count = 0
	}
}

func (b *batch[U]) addElement(x U) {
	b.buffer[b.count] = x
	b.count++
	if b.count == len(b.buffer) {
		b.forwardBuffer()
	}
}

// addBlock is an acceptFunc for a stage with one output per element. fill is as mapBlock.
func (b *batch[U]) addBlock[T any](c claimer, block []T, fill func(c claimer, dst []U, src []T) int) int {
	doneCount := 0
	for doneCount < len(block) {
		part := block[doneCount:min(doneCount+len(b.buffer)-b.count, len(block))]
		count := fill(c.skipElements(doneCount), b.buffer[b.count:], part)
		doneCount += count
		b.count += count
		if count < len(part) {
			break
		}
		if b.count == len(b.buffer) {
			b.forwardBuffer()
		}
	}
	return doneCount
}

// addSelected adds f of the elements of block at offsets.
func (b *batch[U]) addSelected[T any](block []T, offsets []uint8, f func(T) U) {
	for len(offsets) > 0 {
		count := min(len(offsets), len(b.buffer)-b.count)
		mapSelected(b.buffer[b.count:], block, offsets[:count], f)
		offsets = offsets[count:]
		b.count += count
		if b.count == len(b.buffer) {
			b.forwardBuffer()
		}
	}
}

// mapSelected is not inlined for the reason that mapBlock is not.
//
//go:noinline
func mapSelected[T, U any](dst []U, src []T, offsets []uint8, f func(T) U) {
	dst = dst[:len(offsets)]
	for i, offset := range offsets {
		dst[i] = f(src[offset])
	}
}

// addIf is [sink.acceptIf] for a stage that adds f of each element.
func (b *batch[U]) addIf[T any](c claimer, block []T, keep func(T) bool, f func(T) U) (doneCount, keptCount int) {
	for i := range block {
		if !c.workerRange.ClaimIndex(c.index + i) {
			return i, keptCount
		}
		if keep(block[i]) {
			keptCount++
			b.addElement(f(block[i]))
		}
	}
	return len(block), keptCount
}

func openMap[T, U any](p *stageChain, f func(T) U, out sink[U], bufferLength int) sink[T] {
	b := newBatch(p, bufferLength, out)
	fill := func(c claimer, dst []U, src []T) int { return mapBlock(c, dst, src, f) }
	if out.isBatched() {
		return sink[T]{
			accept:         func(c claimer, block []T) int { return b.addBlock(c, block, fill) },
			acceptOne:      func(x T) { b.addElement(f(x)) },
			acceptSelected: func(block []T, offsets []uint8) { b.addSelected(block, offsets, f) },
			acceptIf:       func(c claimer, block []T, keep func(T) bool) (int, int) { return b.addIf(c, block, keep, f) },
		}
	}
	return sink[T]{
		accept: func(c claimer, block []T) int {
			if c.workerRange != nil {
				return mapEach(c, block, f, out.acceptOne)
			}
			b.addBlock(c, block, fill)
			b.forwardBuffer()
			return len(block)
		},
		acceptOne: func(x T) { out.acceptOne(f(x)) },
	}
}

// mapEach passes each result on before it claims the next element.
func mapEach[T, U any](c claimer, block []T, f func(T) U, acceptOne func(U)) int {
	for i := range block {
		if !c.claimElement(i) {
			return i
		}
		acceptOne(f(block[i]))
	}
	return len(block)
}

func openFlatMap[T, U any](appendTo func([]U, T) []U, out sink[U]) sink[T] {
	var buffer []U
	return newElementSink(func(x T) {
		elements := appendTo(buffer, x)
		if len(elements) > cap(buffer) {
			// elements is not adopted as the buffer, since it may not be ours to overwrite.
			buffer = make([]U, 0, 2*len(elements))
		}
		if len(elements) > 0 {
			out.accept(claimer{}, elements)
		}
	})
}
