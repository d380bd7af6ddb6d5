package par

import (
	"context"

	"github.com/forkjoin/forkjoin/pool/par/internal/loop"
)

// This file has the terminal methods for which order does not matter.

// ForEach calls f on each element, in parallel and in no particular order.
func (s Stream[T]) ForEach(f func(T)) {
	c := s.prepareCall(checkFunction("ForEach", "f", f), false)
	out := newElementSink(f)
	evaluate(&c, func(*struct{}) chunkFunc {
		return s.openChain(func(*stageChain) sink[T] { return out }).runChunk
	})
}

// Count returns the number of elements. It calls every stage, Map included.
func (s Stream[T]) Count() int {
	initWorker := func(count *int) chunkFunc {
		return s.openChain(func(*stageChain) sink[T] {
			return newBatchedSink(func(block []T) { *count += len(block) })
		}).runChunk
	}
	c := s.prepareCall(getCodeAddress("Count", initWorker), true)
	total := 0
	for _, count := range evaluate(&c, initWorker) {
		total += *count
	}
	return total
}

// FoldErr is the terminal method for pipelines that can fail or be canceled. add
// adds an element to an accumulator and returns that. As in [Fold], there is about
// one accumulator per worker, made by init, and merge must be associative and
// commutative. The result for an empty stream is init().
//
// The first error, or the cancellation of ctx, skips the elements that have not
// started. FoldErr waits for the calls in progress, and then returns the zero A and
// that error, or a [*pool.PanicError] if any function of the pipeline panicked.
func (s Stream[T]) FoldErr[A any](ctx context.Context, init func() A, add func(A, T) (A, error), merge func(a, b A) A) (A, error) {
	c := s.prepareCall(checkFunction("FoldErr", "add", add), false)
	checkFunction("FoldErr", "init", init)
	mergeSite := checkFunction("FoldErr", "merge", merge)

	e := &evaluation[folder[T, A]]{initWorker: func(f *folder[T, A]) chunkFunc {
		f.acc, f.add = init(), add
		return s.openChain(func(*stageChain) sink[T] { return newElementSink(f.addElement) }).runChunk
	}}
	var result A
	err := c.runFallible(ctx, func(b *fallibleBody, r *loop.WorkerRange, lo, hi int) (int, error) {
		if err := b.own.Err(); err != nil {
			return lo, err
		}
		w := e.getWorker(r)
		w.state.body = b
		return w.runChunk(r, lo, hi), nil
	}, func(*loop.Loop) {
		if states := e.takeStates(); len(states) == 0 {
			result = init()
		} else {
			result = mergeStates(states, mergeSite, func(dst, src *folder[T, A]) { dst.acc = merge(dst.acc, src.acc) }).acc
		}
	})
	if err != nil {
		return *new(A), err
	}
	return result, nil
}

// A folder is one worker's state in Stream.FoldErr.
type folder[T, A any] struct {
	acc  A
	add  func(A, T) (A, error)
	body *fallibleBody
}

func (f *folder[T, A]) addElement(x T) {
	err := f.body.own.Err()
	if err == nil {
		f.acc, err = f.add(f.acc, x)
	}
	if err != nil {
		f.body.recordError(err) // makes the first stage's next claim fail
	}
}
