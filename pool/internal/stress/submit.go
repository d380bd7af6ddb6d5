package stress

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/forkjoin/forkjoin/pool"
)

// This file has the steps that enter a pool. A child may be rejected, be canceled or
// fail; if that was legitimate, its parent continues with the serial result.

func (c *call) getExecutor(s *step) pool.Executor {
	switch a := c.fixtures[s.target.pool]; {
	case s.target.node != anyNode:
		return a.partitions[s.target.node]
	case s.target.urgent:
		return a.Urgent()
	default:
		return a.Pool
	}
}

// makeBody returns t as a function that can fail.
func (r *execution) makeBody(t *task) func(*pool.Worker) error {
	return func(w *pool.Worker) error {
		if r.exec(w, t); t.outcome == fails {
			return injectedFailure{t}
		}
		return nil
	}
}

// checkRejection checks that the target of s had a reason to reject or drop a task with err.
func (c *call) checkRejection(s *step, err error) {
	a, inside := c.fixtures[s.target.pool], c.t.pool == s.target.pool
	switch {
	case errors.Is(err, pool.ErrQueueFull) && !inside && a.MaxQueued > 0 && a.MaxQueued < 100:
	case errors.Is(err, pool.ErrClosed) && a.closing.Load() && (!inside || c.closeMode == shutdownDuring):
	default:
		c.failf("%v received an unexpected error: %v", c.t, err)
	}
}

// checkOutcome checks the error that the waiter of child received.
func (c *call) checkOutcome(s *step, child *task, err error, canceled bool) {
	p, panicked := errors.AsType[*pool.PanicError](err)
	switch {
	case panicked:
		c.checkPanic(child, p)
	case err == nil && child.outcome != fails, errors.Is(err, injectedFailure{child}):
		c.checkReturned(child, child.value)
	case canceled && errors.Is(err, context.Canceled):
		if child.skipped = child.skipped || child.runs == 0; !child.skipped {
			c.checkReturned(child, child.value)
		}
	default:
		child.skipped = true
		c.checkRejection(s, err)
	}
}

func (c *call) runCall(s *step) {
	child := s.children[0]
	ctx, cancel := context.WithCancel(child.newContext())
	defer cancel()
	canceled := s.variant%16 == 0 && c.shape != bulk && c.shape != steady
	if canceled {
		go cancel()
	}
	child.submitted = true
	var err error
	if body := c.makeBody(child); s.variant>>4%3 == 0 {
		var result error
		result, err = pool.Invoke(ctx, c.getExecutor(s), func(w *pool.Worker, body func(*pool.Worker) error) error { return body(w) }, body)
		err = cmp.Or(err, result)
	} else {
		err = c.getExecutor(s).Run(ctx, body)
	}
	c.checkOutcome(s, child, err, canceled)
	c.sum += child.expected
}

func (c *call) spawn(s *step) {
	a := c.fixtures[s.target.pool]
	for _, child := range s.children {
		child.submitted = true
		if err := c.getExecutor(s).Go(c.makeAction(child)); err != nil {
			child.submitted = false
			c.checkRejection(s, err)
			continue
		}
		child.checkResult = func() {
			if child.runs == 0 && c.closeMode == shutdownDuring {
				child.skipped = true
				a.droppedCount++
			} else if child.panicReportCount > 1 || !child.exits && child.aborts != (child.panicReportCount == 1) {
				c.failf("OnPanic was called %d times for %v, which ran %d times", child.panicReportCount, child, child.runs)
			}
		}
	}
}

// cancels reports whether s, a step that creates futures, cancels its futures.
func (s *step) cancels() bool { return s.variant%3 == 0 }

func (c *call) submit(s *step) {
	submit := pool.Submit[uint64]
	if s.variant>>2%4 == 0 && c.mayBlockOn(s) {
		submit = pool.SubmitWait[uint64]
	}
	if s.variant>>2%4 == 1 {
		submit = func(ctx context.Context, e pool.Executor, fn func(*pool.Worker) (uint64, error)) *pool.Future[uint64] {
			c.scheduled.Add(1)
			return pool.Schedule(ctx, e, time.Duration(s.variant%50)*time.Microsecond, func(w *pool.Worker) (uint64, error) {
				c.startedDelayed.Add(1)
				return fn(w)
			})
		}
	}
	futures := make([]*pool.Future[uint64], len(s.children))
	for i, child := range s.children {
		ctx, cancel := context.WithCancel(child.newContext())
		child.submitted = true
		f := submit(ctx, c.getExecutor(s), func(w *pool.Worker) (uint64, error) {
			err := c.makeBody(child)(w)
			return child.value, err
		})
		futures[i] = f
		cancelSucceeded := false // Cancel returned true
		if s.cancels() {
			if c.simulateWork(s.variant >> 4 % 32); (s.variant>>i)%2 == 0 {
				cancelSucceeded = f.Cancel()
			} else {
				cancel()
			}
		}
		child.checkResult = func() {
			defer cancel()
			actual, err := f.Wait(context.Background())
			if c.checkOutcome(s, child, err, s.cancels()); err == nil && (actual != child.expected || cancelSucceeded) {
				c.failf("the future of %v returned %#x, expected %#x; canceled: %t", child, actual, child.expected, cancelSucceeded)
			}
		}
	}
	for i := range futures {
		if s.variant>>9%2 == 0 {
			i = len(futures) - 1 - i
		}
		c.sum += s.children[i].expected
		switch f := futures[i]; (s.variant>>10 + i) % 8 {
		case 0:
			continue // nobody waits for it
		case 1, 2:
			ctx, cancel := context.WithTimeout(context.Background(), 20*time.Microsecond)
			_, _ = f.Wait(ctx) // checkResult waits again
			cancel()
		case 3:
			if done := f.Done(); c.mayBlockOn(s) {
				c.wait(s.variant>>13%4 != 0, func() { <-done })
			}
		}
		s.children[i].checkResult()
	}
}

// mayBlockOn reports whether the target of s is sure to find a worker for a
// task, while c waits for that without running it.
func (c *call) mayBlockOn(s *step) bool {
	if c.w == nil {
		return true
	}
	return c.fixtures[s.target.pool].hasUnlimitedSpares()
}

// mayBlockParties reports whether any number of tasks may block on the target of s while c waits for them.
func (c *call) mayBlockParties(s *step) bool {
	return c.fixtures[s.target.pool].hasUnlimitedSpares() && (c.w == nil || c.fixtures[c.t.pool].hasUnlimitedSpares())
}

var errLastRun = errors.New("last run")

// runRepeat runs a periodic task until it returns errLastRun, or its pool is closed.
func (c *call) runRepeat(s *step) {
	schedule := pool.ScheduleAtRate
	if s.variant%2 == 0 {
		schedule = pool.ScheduleWithDelay
	}
	runs, expected := 0, 1+s.variant>>1%3
	_, err := schedule(context.Background(), c.getExecutor(s), 0, time.Microsecond, func(*pool.Worker) error {
		if runs++; runs >= expected {
			return errLastRun
		}
		return nil
	}).Wait(context.Background())
	closed := errors.Is(err, pool.ErrClosed) && c.fixtures[s.target.pool].closing.Load()
	if runs > expected || !closed && (runs != expected || !errors.Is(err, errLastRun)) {
		c.failf("a periodic task of %v ran %d times, expected %d, and ended with %v", c.t, runs, expected, err)
	}
}

func (c *call) broadcast(s *step) {
	a := c.fixtures[s.target.pool]
	var mu sync.Mutex
	calls := make(map[*pool.Worker]int)
	total := 0
	err := a.Broadcast(context.Background(), func(w *pool.Worker) error {
		mu.Lock()
		defer mu.Unlock()
		calls[w]++
		total++
		return nil
	})
	if err != nil {
		c.checkRejection(s, err)
	} else if total < a.minParallelism || total > a.maxParallelism || a.minParallelism == a.maxParallelism && len(calls) != total {
		c.failf("Broadcast made %d calls on %d workers, expected %d to %d", total, len(calls), a.minParallelism, a.maxParallelism)
	}
}
