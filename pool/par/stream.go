package par

// A Stream is an immutable description of a pipeline: a source, and the stages that
// its elements pass through. Each terminal method evaluates it in one pass, with no
// intermediate slice, and may be called again, or from several goroutines. The
// zero Stream is empty.
//
// Evaluation is a loop over the indices of the source, with the source's options.
// It balances as [For] does, so ten slow elements use every worker. What FlatMap
// makes of one element stays on one worker. And a Filter that has just kept and
// dropped many elements within microseconds takes up to 128 at a time, unless there
// is a [Concurrency].
//
// A stage needs a buffer of a few kilobytes per worker.
type Stream[T any] struct {
	call   call                             // CallSite combines those of all stages
	open   func(p *stageChain, out sink[T]) // adds the stages to p, the last one first
	stages stageSet
}

// A stageSet has a bit for each kind of stage in a stream.
type stageSet uint8

const (
	mapStage stageSet = 1 << iota
	filterStage
	flatMapStage
)

// FromSlice returns a stream of the elements of xs, which it never modifies, and
// reads only during a terminal method. It implies [Near](xs).
func FromSlice[T any](xs []T, opts ...Option) Stream[T] {
	var s Stream[T]
	s.call.Near = getExtent(xs)
	s.open = openSlice(xs)
	s.call.init("FromSlice", len(xs), s.open, opts)
	return s
}

func openSlice[T any](xs []T) func(*stageChain, sink[T]) {
	return func(p *stageChain, out sink[T]) {
		p.readSource = func(c claimer, hi int) int { return out.accept(c, xs[c.index:hi]) }
	}
}

// FromRange returns a stream of the integers from 0 to n-1, such as the rows of
// columnar data. It panics if n is negative.
func FromRange(n int, opts ...Option) Stream[int] {
	var s Stream[int]
	s.call.init("FromRange", n, openRange, opts)
	s.open = openRange
	return s
}

func openRange(p *stageChain, out sink[int]) {
	buffer := make([]int, min(p.sourceLength, maxBlockLength))
	p.readSource = func(c claimer, hi int) int {
		block := buffer[:min(len(buffer), hi-c.index)]
		for i := range block {
			block[i] = c.index + i
		}
		return out.accept(c, block)
	}
}

// Map returns a stream of f of each element.
func (s Stream[T]) Map[U any](f func(T) U) Stream[U] {
	length := s.computeBlockLength[U]()
	return s.addStage(mapStage, checkFunction("Map", "f", f), func(p *stageChain, out sink[U]) sink[T] {
		return openMap(p, f, out, length)
	})
}

// Filter returns a stream of the elements that keep accepts.
func (s Stream[T]) Filter(keep func(T) bool) Stream[T] {
	length := s.computeBlockLength[T]()
	return s.addStage(filterStage, checkFunction("Filter", "keep", keep), func(p *stageChain, out sink[T]) sink[T] {
		return openFilter(p, keep, out, length)
	})
}

// FlatMap returns a stream of what appendTo appends to out for each element. out is
// empty on entry, and appendTo must return it and not retain it. Each worker needs
// a buffer of up to twice the longest result.
func (s Stream[T]) FlatMap[U any](appendTo func(out []U, x T) []U) Stream[U] {
	return s.addStage(flatMapStage, checkFunction("FlatMap", "appendTo", appendTo), func(_ *stageChain, out sink[U]) sink[T] {
		return openFlatMap(appendTo, out)
	})
}

// addStage returns s followed by a stage, which openStage makes for each worker.
func (s Stream[T]) addStage[U any](kind stageSet, callSite uintptr, openStage func(*stageChain, sink[U]) sink[T]) Stream[U] {
	openPrevious := s.open
	s.call.CallSite ^= callSite
	return Stream[U]{s.call, func(p *stageChain, out sink[U]) {
		openPrevious(p, openStage(p, out))
	}, s.stages | kind}
}
