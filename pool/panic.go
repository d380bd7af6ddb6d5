package pool

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

var (
	// ErrClosed is returned for work given to a pool after Close or Shutdown.
	// The error of work that Shutdown canceled matches it, and context.Canceled too.
	ErrClosed = errors.New("pool: closed")

	// ErrQueueFull is returned for a submission beyond Config.MaxQueued.
	ErrQueueFull = errors.New("pool: queue full")

	// ErrGoexit is the Value of the PanicError of a task that called runtime.Goexit.
	ErrGoexit = errors.New("pool: task called runtime.Goexit")

	errStopped    = fmt.Errorf("%w: %w", ErrClosed, context.Canceled)
	errNilTask    = errors.New("pool: nil task")
	errNilContext = errors.New("pool: nil Context")
)

// A PanicError is the error of a task that panicked.
type PanicError struct {
	Value any    // what was passed to panic
	Stack []byte // where
}

// Error returns the value and the stack.
func (e *PanicError) Error() string {
	return fmt.Sprintf("pool: task panicked: %v\n\n%s", e.Value, e.Stack)
}

// Unwrap returns Value if it is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// unwrapNested returns e as a waiter should see it: a panic with a PanicError, as
// package par makes, is not wrapped again.
func (e *PanicError) unwrapNested() *PanicError {
	if inner, ok := e.Value.(*PanicError); ok && inner != nil {
		return inner
	}
	return e
}

// rethrow continues a thief's panic at the join, with the original value.
//
//go:noinline
func (w *Worker) rethrow(failure *PanicError) {
	w.rethrown = failure
	panic(failure.Value)
}

// describePanic describes the panic that a deferred call has just recovered as v. A
// nil v means runtime.Goexit.
func (w *Worker) describePanic(v any) *PanicError {
	rethrown := w.rethrown
	w.rethrown = nil
	if v == nil {
		return &PanicError{Value: ErrGoexit, Stack: goruntime.Stack()}
	}
	if _, wrapped := v.(*PanicError); wrapped {
		return &PanicError{Value: v}
	}
	if rethrown != nil && hasPanickedIn(".(*Worker).rethrow") {
		return rethrown // it has the stack of the original panic
	}
	return &PanicError{Value: v, Stack: goruntime.Stack()}
}

// hasPanickedIn reports whether the newest panic on the stack came from the function with the given suffix.
func hasPanickedIn(suffix string) bool {
	var pcs [16]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	for {
		f, more := frames.Next()
		if f.Function == "runtime.gopanic" {
			f, _ = frames.Next()
			return strings.HasSuffix(f.Function, suffix)
		}
		if !more {
			return false
		}
	}
}

// reportPanic deals with a panic that nobody waits for.
func (p *Pool) reportPanic(failure *PanicError) {
	failure = failure.unwrapNested()
	p.counts.panics.Add(1)
	if p.config.OnPanic == nil {
		crashProgram(failure)
	}
	defer func() {
		if v := recover(); v != nil {
			crashProgram(&PanicError{Value: v, Stack: goruntime.Stack()})
		}
	}()
	p.config.OnPanic(failure)
}

// crashProgram ends the program. Panicking on this goroutine would run the worker's
// deferred calls first, and they could let Close return and main exit with 0.
func crashProgram(failure *PanicError) {
	go func() { panic(failure) }()
	select {}
}
