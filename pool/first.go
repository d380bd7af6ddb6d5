package pool

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
)

var (
	errNoTasks          = errors.New("pool: First of no tasks (expected at least one)")
	errAnotherSucceeded = errors.New("pool: another task of First has succeeded")
)

// First runs fns on e, all at once, and returns the result of the first to succeed.
// It then skips those that have not started, cancels the context of the others, and
// waits for them to return. Parallelism does not bound them; an explicit
// Config.MaxSpares does.
//
// If none succeeds, the error joins theirs, in order, and the reason why any
// were skipped. If any panics, the error is its [*PanicError], whoever succeeded.
func First[R any](ctx context.Context, e Executor, fns ...func(*Worker) (R, error)) (R, error) {
	var winner, zero R
	if len(fns) == 0 {
		return zero, errNoTasks
	}
	if err := checkCall(ctx, slices.ContainsFunc(fns, func(fn func(*Worker) (R, error)) bool { return fn == nil })); err != nil {
		return zero, err
	}
	var hasWinner atomic.Bool
	errs := make([]error, len(fns))
	g, groupCtx := NewGroup(ctx, e)
	for i, fn := range fns {
		g.Go(func(w *Worker) error {
			if groupCtx.Err() != nil {
				return cmp.Or(ctx.Err(), context.Cause(groupCtx))
			}
			if i < len(fns)-1 && w.sched.TransitionToUnbounded() { // the next function needs the permit
				defer w.sched.LeaveUnbounded()
			}
			r, err := fn(w)
			errs[i] = err
			if err != nil || !hasWinner.CompareAndSwap(false, true) {
				return nil
			}
			winner = r
			return errAnotherSucceeded
		})
	}
	err := g.Wait()
	if _, isPanic := err.(*PanicError); isPanic { //nolint:errorlint // the group's own
		return zero, err
	}
	if hasWinner.Load() {
		return winner, nil
	}
	return zero, errors.Join(append(errs, err)...)
}
