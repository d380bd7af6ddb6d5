package stress

import (
	"errors"

	"github.com/forkjoin/forkjoin/pool"
)

// This file compares the outcome that a waiter receives with its record, and with serial execution.

// collect adds the result of a child that was reported as returned.
func (c *call) collect(child *task, actual uint64) {
	c.checkReturned(child, actual)
	c.sum += actual
}

func (r *execution) checkReturned(t *task, actual uint64) {
	switch {
	case t.runs != 1:
		r.failf("%v was reported as returned, and ran %d times", t, t.runs)
	case t.aborts:
		r.failf("the panic or Goexit under %v was lost", t)
	case actual != t.expected:
		r.failf("%v returned %#x, expected %#x", t, actual, t.expected)
	}
	r.checkFinished(t)
}

// checkFinished checks that t has finished, with all that it forked.
func (r *execution) checkFinished(t *task) {
	if !t.submitted {
		return
	}
	if t.runs != 1 || !t.finished {
		r.failf("%v ran %d times and has finished: %t, but its waiter has returned", t, t.runs, t.finished)
		return
	}
	for _, s := range t.steps {
		if s.kind.forks() {
			for _, child := range s.children {
				r.checkFinished(child)
			}
		}
	}
}

// checkUnwound checks the children of s, a step that forks, while a panic or Goexit may be
// propagating from it. A half of Join or Both that aborts may leave its own forks to the enclosing task.
// A Goexit aborts it too if a wait has run the exiting task inline.
func (r *execution) checkUnwound(s *step) {
	for _, child := range s.children {
		if !child.aborts && !child.exits || s.kind == do || s.kind == loop {
			r.checkFinished(child)
		} else if !child.finished {
			r.failf("%v has not finished, but its join is unwinding", child)
		}
	}
}

// checkPanic checks a panic that is reported as t's.
func (r *execution) checkPanic(t *task, p *pool.PanicError) {
	b, ok := p.Value.(injectedFailure)
	exited := p.Value == pool.ErrGoexit && t.exits //nolint:errorlint // the value itself
	if !exited && (!ok || b.root != t || b.outcome != panics) {
		r.failf("%v failed with a panic that is not its own: %v", t, p)
	}
	r.checkFinished(t)
}

func (r *execution) onPanic(p *pool.PanicError) {
	if b, ok := errors.AsType[injectedFailure](p); ok && b.root.entry.kind == spawn {
		b.root.panicReportCount++
		r.checkPanic(b.root, p)
	} else {
		r.failf("OnPanic received unexpected %v", p)
	}
}
