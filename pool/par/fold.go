package par

import (
	"context"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par/internal/loop"
)

// Fold calls body, in parallel, on chunks that cover 0 to n-1 once, as [Range]
// does. Each call adds its chunk to an accumulator and returns that. There is
// about one accumulator per worker, made by init and used by one call at a time,
// and merge combines them into the result. If n is 0 the result is init().
//
// Which chunks share an accumulator depends on timing. So merge must be associative
// and commutative, and floating-point results vary between runs; those of [Reduce]
// don't. merge may change and return either argument. Prefer Fold to Reduce when
// an accumulator is expensive to make or to merge, as a histogram or a map is.
func Fold[A any](n int, init func() A, body func(acc A, lo, hi int) A, merge func(a, b A) A, opts ...Option) A {
	var c call
	c.init("Fold", n, body, opts)
	getCodeAddress("Fold", init)
	mergeSite := getCodeAddress("Fold", merge)

	l := loop.Get()
	b := loop.GetState[foldBody[A]](l)
	b.init, b.body = init, body
	c.runOn(l, b)
	result := b.mergeAccumulators(l, mergeSite, merge)
	b.init, b.body = nil, nil
	l.Put()
	return result
}

// FoldErr is [Fold] with a body that can fail. The first error, or the cancellation
// of ctx, skips the chunks that have not started. FoldErr waits for the calls in
// progress, and then returns the zero A and that error, or a [*pool.PanicError] if
// init, body or merge panicked. It returns a nil error only if every index ran.
func FoldErr[A any](ctx context.Context, n int, init func() A, body func(acc A, lo, hi int) (A, error), merge func(a, b A) A, opts ...Option) (result A, err error) {
	var c call
	c.init("FoldErr", n, body, opts)
	getCodeAddress("FoldErr", init)
	mergeSite := getCodeAddress("FoldErr", merge)

	b := &foldBody[A]{init: init}
	err = c.runFallible(ctx, func(f *fallibleBody, r *loop.WorkerRange, lo, hi int) (int, error) {
		err := f.own.Err()
		if err == nil {
			acc := b.getAccumulator(r)
			*acc, err = body(*acc, lo, hi)
		}
		return hi, err
	}, func(l *loop.Loop) { result = b.mergeAccumulators(l, mergeSite, merge) })
	if err != nil {
		return *new(A), err
	}
	return result, nil
}

type foldBody[A any] struct {
	init         func() A
	body         func(acc A, lo, hi int) A
	accumulators localValues[A]

	// For the reduction of the accumulators.
	merge      func(a, b A) A
	mergeRange func(lo, hi int) A // allocated once
}

func (b *foldBody[A]) Run(r *loop.WorkerRange, lo, hi int) int {
	acc := b.getAccumulator(r)
	*acc = b.body(*acc, lo, hi)
	return hi
}

func (b *foldBody[A]) getAccumulator(r *loop.WorkerRange) *A {
	acc, isNew := b.accumulators.getValue(r)
	if isNew {
		*acc = b.init()
	}
	return acc
}

// mergeAccumulators follows the loop on l, and leaves every accumulator zero. It
// merges in parallel, since there are as many accumulators as workers.
func (b *foldBody[A]) mergeAccumulators(l *loop.Loop, mergeSite uintptr, merge func(a, b A) A) A {
	used := b.accumulators.takeValues()
	switch len(used) {
	case 0:
		return callInTask(b.init)
	case 1:
		return takeValue(used[0])
	}
	if b.mergeRange == nil {
		b.mergeRange = func(lo, hi int) A {
			acc := takeValue(b.accumulators.values[lo])
			for _, next := range b.accumulators.values[lo+1 : hi] {
				acc = b.merge(acc, takeValue(next))
			}
			return acc
		}
	}
	b.merge = merge
	// A leaf has at least two accumulators, so that a single merge wakes no worker.
	c := call{loop.Spec{N: len(used), Grain: 2, CallSite: mergeSite}}
	result := reduceOn(l, &c, b.mergeRange, merge)
	b.merge = nil
	return result
}

// takeValue returns *p and zeroes it.
func takeValue[T any](p *T) (value T) {
	value, *p = *p, value
	return value
}

// callInTask returns fn(), which runs as runTask's argument does.
func callInTask[R any](fn func() R) (result R) {
	runTask(func(*pool.Worker) { result = fn() })
	return result
}
