package pipeline

import (
	"context"
	"iter"

	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
)

// ForEach calls body on each element of seq, on behalf of w's task, and returns a
// panic as an error. It sets spec.NewFunc.
func ForEach[T any](w taskapi.Worker, spec *Spec[T, struct{}], seq iter.Seq[T], body func(T)) error {
	function := func(x T) (struct{}, error) {
		body(x)
		return struct{}{}, nil
	}
	spec.NewFunc = func() func(T) (struct{}, error) { return function }
	return runUnordered(w, spec, func(p *pipeline[T, struct{}]) error {
		seq(func(x T) bool {
			if !p.inline.tryBeginCall() {
				return p.push(x)
			}
			defer func() { // the sequence could recover a panic, and hide it
				if p.inline.isInCall() {
					p.failWithPanic(0, newPanicError(recover()))
				}
			}()
			body(x)
			if p.inline.endCall() {
				p.endStride()
			}
			return true
		})
		return nil
	})
}

// ForEachErr calls spec's function on each element of in, on behalf of w's task.
// ctx is the context of those calls. It returns a panic, or else the first error of
// the function, or else that of in, after the elements before it have run.
func ForEachErr[T any](ctx context.Context, w taskapi.Worker, spec *Spec[T, struct{}], in iter.Seq2[T, error]) error {
	return runUnordered(w, spec, func(p *pipeline[T, struct{}]) (inputErr error) {
		in(func(x T, err error) bool {
			switch {
			case inputErr != nil:
				return false
			case err != nil:
				inputErr = err
				return false
			case !p.inline.tryBeginCall():
				return p.push(x)
			}
			defer func() {
				if p.inline.isInCall() {
					p.failWithPanic(0, newPanicError(recover()))
				}
			}()
			_, err = p.caller.function(x)
			if p.inline.endCall() {
				p.endStride()
			}
			if err != nil {
				p.fail(0, err)
			}
			return err == nil
		})
		if inputErr == nil {
			return GetContextError(ctx) // in may have returned early because of it
		}
		return inputErr
	})
}

// runUnordered runs a pipeline whose caller is the producer.
func runUnordered[T any](w taskapi.Worker, spec *Spec[T, struct{}], produce func(*pipeline[T, struct{}]) error) error {
	p := start(w, spec, false)
	defer w.SetBlockObserver(p.caller.outerObserver)
	defer p.finish(false) // after a panic of produce
	inputErr := produce(p)
	p.drain()
	p.finish(true)
	p.reportEnd(inputErr == nil && p.getFailure() == nil)
	if err := p.getFailure(); err != nil {
		return err
	}
	return inputErr
}

// tryRunOnCallerAndRelock runs a batch on the producer, and reports whether there was one.
func (p *pipeline[T, U]) tryRunOnCallerAndRelock() bool {
	b := p.takeBatchLocked()
	if b == nil {
		return false
	}
	p.caller.isRunning = true
	p.caller.runBatchAndRelock(b)
	p.caller.isRunning = false
	return true
}

// drain runs, or waits for, the elements that are buffered when the sequence ends.
func (p *pipeline[T, U]) drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.exitInlineLocked()
	p.caller.isRunning = false
	p.endInputLocked()
	for p.batchCount > 0 && !p.isStopped() {
		p.runOrSleepAndRelock()
	}
}
