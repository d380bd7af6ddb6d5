package par

// A filter is the stage of Stream.Filter.
//
// Calling the next stage for each survivor is a branch on keep's result, and if that
// is unpredictable it costs more than a cheap pipeline does. So the filter looks
// ahead by up to limit elements, and selects the survivors without a branch. No thief
// can take those, so the limit is 1 unless the previous chunk both kept and dropped
// many elements. A chunk lasts microseconds, so that also shows the later stages to be fast.
type filter[T any] struct {
	keep      func(T) bool
	out       sink[T]
	limit     int
	maxLength int // of a block for out

	offsets [maxBlockLength]uint8 // of the survivors of a block
	buffer  []T                   // allocated on first use, which a short stream never reaches
	count   int                   // in buffer; below limit between calls

	inputCount, outputCount int // in this chunk
}

const (
	minFilterLimit     = 16 // a shorter lookahead costs more than the mispredictions that it avoids
	maxFilterLimit     = 128
	filterLimitDivisor = 2
)

func openFilter[T any](p *stageChain, keep func(T) bool, out sink[T], maxLength int) sink[T] {
	f := &filter[T]{keep: keep, out: out, limit: 1, maxLength: maxLength}
	p.flushFuncs = append(p.flushFuncs, f.forwardBuffer)
	if out.isBatched() {
		f.limit = maxLength
	} else if !p.hasConcurrency {
		p.endChunkFuncs = append(p.endChunkFuncs, f.updateLimit)
	}
	return sink[T]{accept: f.acceptBlock, acceptOne: func(x T) {
		f.inputCount++
		if !f.isLookingAhead() {
			if keep(x) {
				f.outputCount++
				f.out.acceptOne(x)
			}
			return
		}
		f.getBuffer()[f.count] = x
		f.count += convertToInt(keep(x))
		if f.count == f.limit {
			f.forwardBuffer()
		}
	}}
}

func (f *filter[T]) isLookingAhead() bool { return f.limit > 1 || f.out.acceptOne == nil }

// updateLimit follows a chunk.
func (f *filter[T]) updateLimit() {
	maxMispredictionCount := min(f.outputCount, f.inputCount-f.outputCount)
	f.inputCount, f.outputCount, f.limit = 0, 0, 1
	if limit := maxMispredictionCount / filterLimitDivisor; limit >= minFilterLimit {
		f.limit = min(limit, maxFilterLimit, f.maxLength)
	}
}

func (f *filter[T]) getBuffer() []T {
	if f.buffer == nil {
		f.buffer = make([]T, f.maxLength)
	}
	return f.buffer
}

func (f *filter[T]) acceptBlock(c claimer, block []T) (doneCount int) {
	keptCount := 0
	switch {
	case c.workerRange == nil: // no thief can take the rest of block either
		doneCount, keptCount = f.selectBatches(c, block, f.maxLength)
	case f.isLookingAhead():
		doneCount, keptCount = f.selectBatches(c, block, f.limit)
	case f.out.acceptIf != nil:
		doneCount, keptCount = f.out.acceptIf(c, block, f.keep)
	default:
		doneCount, keptCount = forwardIf(c, block, f.keep, f.out.acceptOne)
	}
	f.inputCount += doneCount
	f.outputCount += keptCount
	return doneCount
}

// forwardIf is [sink.acceptIf] for a sink that has none.
//
//go:noinline
func forwardIf[T any](c claimer, block []T, keep func(T) bool, acceptOne func(T)) (doneCount, keptCount int) {
	for i := range block {
		if !c.workerRange.ClaimIndex(c.index + i) {
			return i, keptCount
		}
		if keep(block[i]) {
			keptCount++
			acceptOne(block[i])
		}
	}
	return len(block), keptCount
}

// selectBatches calls keep on up to batchLength elements before it forwards the survivors.
func (f *filter[T]) selectBatches(c claimer, block []T, batchLength int) (doneCount, keptCount int) {
	f.forwardBuffer()
	for doneCount < len(block) {
		part := block[doneCount:min(doneCount+batchLength, len(block))]
		partClaimer := c.skipElements(doneCount)
		if !f.out.isBatched() {
			// The survivors will be this worker's anyway, so one claim takes all of part.
			if !partClaimer.claimElement(len(part) - 1) {
				break
			}
			partClaimer = claimer{}
		}
		count, selectedCount := selectOffsets(partClaimer, &f.offsets, part, f.keep)
		f.forwardSelected(part, f.offsets[:selectedCount])
		doneCount += count
		keptCount += selectedCount
		if count < len(part) {
			break
		}
	}
	return doneCount, keptCount
}

// selectOffsets stores the offsets of the elements of src that keep accepts, until c
// refuses one. It is not inlined for the reason that mapBlock is not.
//
//go:noinline
func selectOffsets[T any](c claimer, offsets *[maxBlockLength]uint8, src []T, keep func(T) bool) (doneCount, keptCount int) {
	if c.workerRange == nil {
		for i := range src {
			offsets[uint8(keptCount)] = uint8(i)
			keptCount += convertToInt(keep(src[i]))
		}
		return len(src), keptCount
	}
	for i := range src {
		if !c.workerRange.ClaimIndex(c.index + i) {
			return i, keptCount
		}
		offsets[uint8(keptCount)] = uint8(i)
		keptCount += convertToInt(keep(src[i]))
	}
	return len(src), keptCount
}

func (f *filter[T]) forwardSelected(block []T, offsets []uint8) {
	switch {
	case len(offsets) == 0:
	case len(offsets) == len(block):
		f.out.accept(claimer{}, block)
	case f.out.acceptSelected != nil:
		f.out.acceptSelected(block, offsets)
	default:
		survivors := f.getBuffer()[:len(offsets)]
		for i, offset := range offsets {
			survivors[i] = block[offset]
		}
		f.out.accept(claimer{}, survivors)
	}
}

func (f *filter[T]) forwardBuffer() {
	if f.count > 0 {
		f.out.accept(claimer{}, f.buffer[:f.count])
		f.outputCount += f.count
		f.count = 0
	}
}

// convertToInt compiles without a branch.
func convertToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}
