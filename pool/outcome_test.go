package pool_test

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool"
)

type errTask = func(*pool.Worker) error

// An entryPoint is one way to start a task and wait for it.
type entryPoint struct {
	name            string
	skipsIfCanceled bool // it skips a task whose context is canceled
	call            func(ctx context.Context, e pool.Executor, fn errTask) error
}

// entryPoints are those that need no spare, even from a task on a pool of one.
var entryPoints = []entryPoint{
	{"Run", true, func(ctx context.Context, e pool.Executor, fn errTask) error { return e.Run(ctx, fn) }},
	{"Submit", true, func(ctx context.Context, e pool.Executor, fn errTask) error {
		return waitForError(bg, pool.Submit(ctx, e, toFutureTask(fn)))
	}},
	{"Submit with a cancelable wait", true, func(ctx context.Context, e pool.Executor, fn errTask) error {
		wait, cancel := context.WithCancel(bg)
		defer cancel()
		return waitForError(wait, pool.Submit(ctx, e, toFutureTask(fn)))
	}},
	{"SubmitWait", true, func(ctx context.Context, e pool.Executor, fn errTask) error {
		return waitForError(bg, pool.SubmitWait(ctx, e, toFutureTask(fn)))
	}},
	{"Group", false, func(ctx context.Context, e pool.Executor, fn errTask) error {
		g, _ := pool.NewGroup(ctx, e)
		g.Go(fn)
		return g.Wait()
	}},
	{"Group with a limit", false, func(ctx context.Context, e pool.Executor, fn errTask) error {
		g, _ := pool.NewGroup(ctx, e)
		g.SetLimit(1)
		g.Go(func(*pool.Worker) error { return nil })
		g.Go(fn)
		return g.Wait()
	}},
}

// doneEntryPoint blocks its caller outside Block, so from a task it may need a spare.
var doneEntryPoint = entryPoint{"Done", true, func(ctx context.Context, e pool.Executor, fn errTask) error {
	f := pool.Submit(ctx, e, toFutureTask(fn))
	<-f.Done()
	return waitForError(newCanceledContext(), f)
}}

func toFutureTask(fn errTask) func(*pool.Worker) (struct{}, error) {
	if fn == nil {
		return nil
	}
	return func(w *pool.Worker) (struct{}, error) { return struct{}{}, fn(w) }
}

func waitForError[R any](ctx context.Context, f *pool.Future[R]) error {
	_, err := f.Wait(ctx)
	return err
}

func forEachEntryPoint(t *testing.T, test func(*testing.T, entryPoint)) {
	for _, entry := range entryPoints {
		t.Run(entry.name, func(t *testing.T) { test(t, entry) })
	}
}

// getExecutors returns the executors of p, by name.
func getExecutors(p *pool.Pool) map[string]pool.Executor {
	return map[string]pool.Executor{"pool": p, "urgent": p.Urgent(), "partition": p.Partitions()[0]}
}

// panicWith panics with v from a frame that tests can find in a stack trace.
//
//go:noinline
func panicWith(v any) { panic(v) }

// expectPanicError checks that err is that of a task that called panicWith(v).
func expectPanicError(tb testing.TB, err error, v any) {
	tb.Helper()
	var pe *pool.PanicError
	if !errors.As(err, &pe) || pe.Value != v {
		tb.Errorf("error is %v, expected a PanicError with %v", err, v)
		return
	}
	expectContains(tb, string(pe.Stack), "pool_test.panicWith")
}

// A taskOutcome is one way for a task to finish. body may cancel the task's context.
type taskOutcome struct {
	name  string
	body  func(w *pool.Worker, cancel func()) error
	check func(testing.TB, error)
}

func makeErrorCheck(expected error) func(testing.TB, error) {
	return func(tb testing.TB, err error) { expectError(tb, "the wait", err, expected) }
}

var taskOutcomes = []taskOutcome{
	{"success", func(*pool.Worker, func()) error { return nil }, makeErrorCheck(nil)},
	{"error", func(*pool.Worker, func()) error { return errInjected }, makeErrorCheck(errInjected)},
	{"panic", func(*pool.Worker, func()) error { panicWith(42); return nil },
		func(tb testing.TB, err error) { expectPanicError(tb, err, 42) }},
	{"panic with an error", func(*pool.Worker, func()) error { panicWith(errInjected); return nil },
		func(tb testing.TB, err error) {
			expectPanicError(tb, err, errInjected)
			makeErrorCheck(errInjected)(tb, err)
		}},
	{"Goexit", func(*pool.Worker, func()) error { runtime.Goexit(); return nil }, makeErrorCheck(pool.ErrGoexit)},
	{"cancellation observed", func(w *pool.Worker, cancel func()) error {
		cancel()
		<-w.Context().Done()
		return w.Context().Err()
	}, makeErrorCheck(context.Canceled)},
	{"cancellation ignored", func(_ *pool.Worker, cancel func()) error { cancel(); return nil }, makeErrorCheck(nil)},
}

// getCallers returns the kinds of goroutine that can call into p. Each runs fn and waits
// until that has returned or exited its goroutine.
func getCallers(t *testing.T, p *pool.Pool) map[string]func(fn func()) {
	other := openPool(t, pool.Config{Parallelism: 1})
	from := func(start func(func(*pool.Worker)), wrap func(*pool.Worker, func())) func(func()) {
		return func(fn func()) {
			done := make(chan struct{})
			start(func(w *pool.Worker) { defer close(done); wrap(w, fn) })
			receiveValue(t, "the caller", done)
		}
	}
	on := func(p *pool.Pool) func(func(*pool.Worker)) {
		return func(task func(*pool.Worker)) { expectNoError(t, p.Go(task)) }
	}
	directly := func(_ *pool.Worker, fn func()) { fn() }
	return map[string]func(func()){
		"external":     from(func(task func(*pool.Worker)) { go task(nil) }, directly),
		"task":         from(on(p), directly),
		"Block":        from(on(p), (*pool.Worker).Block),
		"another pool": from(on(other), directly),
		"Run": from(func(task func(*pool.Worker)) {
			go p.Run(bg, func(w *pool.Worker) error { task(w); return nil }) //nolint:errcheck // the task may exit
		}, directly),
	}
}

// forEachWait crosses every entry point with every executor and caller.
func forEachWait(t *testing.T, test func(t *testing.T, entry entryPoint, e pool.Executor, from func(func()))) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for caller, from := range getCallers(t, p) {
			for name, e := range getExecutors(p) {
				for _, entry := range append([]entryPoint{doneEntryPoint}, entryPoints...) {
					t.Run(caller+","+name+","+entry.name, func(t *testing.T) { test(t, entry, e, from) })
				}
			}
		}
		waitForQuiescence(t, p)
		s := p.Stats()
		expectEqual(t, "Active, Blocked and Queued", [3]int{s.Active, s.Blocked, s.Queued}, [3]int{})
	})
}

func TestEveryTaskOutcomeReachesEveryWait(t *testing.T) {
	forEachWait(t, func(t *testing.T, entry entryPoint, e pool.Executor, from func(func())) {
		for _, outcome := range taskOutcomes {
			var runs, forks atomic.Int32
			var waiter, runner uint64
			returned := false
			ctx, cancel := context.WithCancel(bg)
			from(func() {
				waiter = asm.GoroutineID()
				defer func() { expectEqual(t, outcome.name+": forks finished when the wait returns", forks.Load(), 1) }()
				outcome.check(t, entry.call(ctx, e, func(w *pool.Worker) error {
					runs.Add(1)
					runner = asm.GoroutineID()
					pool.Fork(w, func(*pool.Worker, int) int32 { return forks.Add(1) }, 0)
					return outcome.body(w, cancel)
				}))
				returned = true
			})
			cancel()
			expectEqual(t, outcome.name+": runs", runs.Load(), 1)
			// Goexit on the waiter's own goroutine propagates, and only then.
			expectEqual(t, outcome.name+": whether the wait returned", returned, outcome.name != "Goexit" || waiter != runner)
		}
	})
}

func TestCanceledContextSkipsTaskOnlyWhereReported(t *testing.T) {
	forEachWait(t, func(t *testing.T, entry entryPoint, e pool.Executor, from func(func())) {
		from(func() {
			ran := false
			err := entry.call(newCanceledContext(), e, func(w *pool.Worker) error {
				ran = true
				return w.Context().Err()
			})
			expectError(t, "the wait", err, context.Canceled)
			expectEqual(t, "whether the task ran", ran, !entry.skipsIfCanceled)
		})
	})
}

func TestContextFollowsStolenWork(t *testing.T) {
	type key struct{}
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		forEachEntryPoint(t, func(t *testing.T, entry entryPoint) {
			ctx, cancel := context.WithCancel(context.WithValue(bg, key{}, "mine"))
			defer cancel()
			expectNoError(t, entry.call(ctx, p, func(w *pool.Worker) error {
				runOnThief(t, w, func(thief *pool.Worker) {
					expectEqual(t, "the thief's value", thief.Context().Value(key{}), "mine")
					cancel()
					receiveValue(t, "the thief's context", thief.Context().Done())
				})
				expectEqual(t, "fib, after cancellation", fib(w, 12), 144)
				return nil
			}))
			runOnWorker(t, p, func(w *pool.Worker) {
				expectEqual(t, "a later task's value", w.Context().Value(key{}), nil)
				expectNoError(t, w.Context().Err())
			})
		})
	}, 2)
}

func TestNestedTaskRestoresContext(t *testing.T) {
	type key struct{}
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		forEachEntryPoint(t, func(t *testing.T, entry entryPoint) {
			expectNoError(t, p.Run(context.WithValue(bg, key{}, "outer"), func(w *pool.Worker) error {
				early := pool.Fork(w, func(w *pool.Worker, _ int) any { return w.Context().Value(key{}) }, 0)
				err := entry.call(context.WithValue(bg, key{}, "inner"), p, func(w *pool.Worker) error {
					expectEqual(t, "the inner value", w.Context().Value(key{}), "inner")
					return nil
				})
				expectEqual(t, "the outer value", w.Context().Value(key{}), "outer")
				expectEqual(t, "the outer fork's value", early.Join(w), "outer")
				return errors.Join(err, w.Context().Err())
			}))
		})
	})
}
