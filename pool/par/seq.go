package par

import (
	"context"
	"iter"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
	"github.com/forkjoin/forkjoin/pool/par/internal/pipeline"
)

// The compiler instantiates generic code in the user's package, where it can inline
// a function of an indirect import only if this package has inlined it too. These
// instantiations do that, which halves the overhead for each element.
var _, _, _ = ForSeq[int], ForSeqErr[int], MapSeq[int, int]

// ForSeq calls body, in parallel, on each element of seq. It advances seq on the
// calling goroutine alone, and offers each element to the pool as it comes, unless
// body is too quick to be worth that. Elements must stay valid after seq moves
// on: copy those that share a buffer.
//
// Memory is bounded. ForSeq buffers at most four elements for each worker, or a
// millisecond of work if that is more, up to 512 for each worker; under
// [Concurrency](n), 2n elements. Calls that must wait for later elements' calls need
// that option, because by default the caller runs short calls itself, and cannot
// advance seq meanwhile.
//
// [Progress] gets a total of -1 until the whole sequence is done. With [Grain](n),
// an element waits until its group of n is complete, and the buffer holds as many
// groups as it otherwise would elements. [Near] has no effect.
func ForSeq[T any](seq iter.Seq[T], body func(T), opts ...Option) {
	getCodeAddress("ForSeq", seq)
	spec := newSeqSpec[T, struct{}]("ForSeq", body, opts)
	err := taskapi.Run(func(w taskapi.Worker) error { return pipeline.ForEach(w, &spec, seq, body) })
	if err != nil {
		panic(err)
	}
}

// ForSeqErr is [ForSeq] for a sequence and a function that can fail. As in [ForErr],
// the first error of f, or the cancellation of ctx, skips the elements that have not
// started and cancels f's context, and a panic is returned as a [*pool.PanicError].
// An error of in is returned after the elements before it have run.
//
// ForSeqErr cannot interrupt in, which should itself return when ctx is canceled.
func ForSeqErr[T any](ctx context.Context, in iter.Seq2[T, error], f func(context.Context, T) error, opts ...Option) error {
	getCodeAddress("ForSeqErr", in)
	spec := newSeqSpec[T, struct{}]("ForSeqErr", f, opts)
	return forEachErr(ctx, in, &spec, func(ctx context.Context) func(T) (struct{}, error) {
		return func(x T) (struct{}, error) {
			if ctx.Err() != nil {
				return struct{}{}, pipeline.GetContextError(ctx)
			}
			return struct{}{}, f(ctx, x)
		}
	})
}

// FoldSeq adds the elements of in to about one accumulator for each worker, and
// merges those. init makes an accumulator, which one call of add uses at a time.
// Any accumulator may get any element, so merge must be associative and commutative.
// For an empty sequence the result is init(). FoldSeq buffers and fails as
// [ForSeqErr] does, and returns the zero A with an error.
func FoldSeq[T, A any](ctx context.Context, in iter.Seq2[T, error], init func() A, add func(A, T) (A, error), merge func(a, b A) A, opts ...Option) (A, error) {
	getCodeAddress("FoldSeq", in)
	getCodeAddress("FoldSeq", init)
	getCodeAddress("FoldSeq", merge)
	spec := newSeqSpec[T, struct{}]("FoldSeq", add, opts)
	var accumulators []*seqAccumulator[A]
	err := forEachErr(ctx, in, &spec, func(ctx context.Context) func(T) (struct{}, error) {
		accumulator := new(seqAccumulator[A])
		accumulators = append(accumulators, accumulator)
		return func(x T) (_ struct{}, err error) {
			if ctx.Err() != nil {
				return struct{}{}, pipeline.GetContextError(ctx)
			}
			if !accumulator.isInitialized {
				accumulator.value, accumulator.isInitialized = init(), true
			}
			accumulator.value, err = add(accumulator.value, x)
			return struct{}{}, err
		}
	})
	var total A
	if err == nil {
		err = taskapi.Run(func(taskapi.Worker) error {
			total = mergeSeqAccumulators(accumulators, init, merge)
			return nil
		})
	}
	return total, err
}

type seqAccumulator[A any] struct {
	value         A
	isInitialized bool
	_             asm.Pad
}

func mergeSeqAccumulators[A any](accumulators []*seqAccumulator[A], init func() A, merge func(a, b A) A) A {
	var values []A
	for _, accumulator := range accumulators {
		if accumulator.isInitialized {
			values = append(values, accumulator.value)
		}
	}
	if len(values) == 0 {
		return init()
	}
	return Reduce(len(values), func(lo, hi int) A {
		total := values[lo]
		for _, value := range values[lo+1 : hi] {
			total = merge(total, value)
		}
		return total
	}, merge, Grain(2))
}

// MapSeq is an ordered pipeline: it yields f's result for each element of in, in
// order, and runs the calls of f in parallel. A result is yielded as soon as it is
// next, even while in is blocked. Each iteration advances in anew, on a goroutine
// that is not a task. Buffering and options are as for [ForSeq].
//
// The first error, of in, f or ctx, follows the results before it and is the last
// thing yielded. A panic of in or f is yielded as a [*pool.PanicError], or, if the
// loop has already ended, is raised as one.
//
// A break or an error cancels f's context. The loop ends only after every call of
// f has returned. It also waits for in, unless in stays blocked for 100 ms; in then
// stops at its next element.
func MapSeq[T, U any](ctx context.Context, in iter.Seq2[T, error], f func(context.Context, T) (U, error), opts ...Option) iter.Seq2[U, error] {
	getCodeAddress("MapSeq", in)
	template := newSeqSpec[T, U]("MapSeq", f, opts)
	newFunc := func(ctx context.Context) func(T) (U, error) {
		return func(x T) (value U, err error) {
			if ctx.Err() != nil {
				return value, pipeline.GetContextError(ctx)
			}
			return f(ctx, x)
		}
	}
	return func(yield func(U, error) bool) {
		spec, hasStarted := template, false
		// The loop body runs in the task, so the task must not recover its panic.
		options := taskapi.Options{Context: ctx, PropagatesPanic: true}
		err := runSeqErr(options, &spec, newFunc, func(ctx context.Context, w taskapi.Worker) error {
			hasStarted = true
			return pipeline.Map(ctx, w, &spec, in, yield)
		})
		switch {
		case !hasStarted:
			yield(*new(U), err)
		case err != nil:
			panic(err)
		}
	}
}

// ToSeq2 pairs each element of seq with a nil error, for [MapSeq], [ForSeqErr] and [FoldSeq].
func ToSeq2[T any](seq iter.Seq[T]) iter.Seq2[T, error] {
	getCodeAddress("ToSeq2", seq)
	return func(yield func(T, error) bool) {
		seq(func(x T) bool { return yield(x, nil) })
	}
}

// newSeqSpec checks the arguments of the named function, whose work is done by fn.
func newSeqSpec[T, U any](name string, fn any, opts []Option) pipeline.Spec[T, U] {
	var c call
	c.init(name, 0, fn, opts)
	return pipeline.Spec[T, U]{Grain: c.Grain, Concurrency: c.Concurrency, CallSite: c.CallSite, Progress: c.Progress}
}

// forEachErr runs an unordered pipeline over in.
func forEachErr[T any](ctx context.Context, in iter.Seq2[T, error], spec *pipeline.Spec[T, struct{}], newFunc func(context.Context) func(T) (struct{}, error)) error {
	return runSeqErr(taskapi.Options{Context: ctx}, spec, newFunc, func(ctx context.Context, w taskapi.Worker) error {
		return pipeline.ForEachErr(ctx, w, spec, in)
	})
}

// runSeqErr completes spec for a function that takes a context, and calls run in a task with that context.
func runSeqErr[T, U any](options taskapi.Options, spec *pipeline.Spec[T, U], newFunc func(context.Context) func(T) (U, error), run func(context.Context, taskapi.Worker) error) error {
	if options.Context == nil {
		return errNilContext
	}
	if err := options.Context.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(options.Context)
	defer cancel(nil)
	options.Context, spec.Cancel = ctx, cancel
	isInTask := pool.Current() != nil
	return taskapi.RunWith(options, func(w taskapi.Worker) error {
		defer cancel(nil) // before the task ends, which would arrange to do it later
		if isInTask {
			ctx = pool.Current().Context() // also canceled when the pool stops, as the common one never does
		}
		spec.NewFunc = func() func(T) (U, error) { return newFunc(ctx) }
		return run(ctx, w)
	})
}
