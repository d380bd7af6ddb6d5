package stress

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/forkjoin/forkjoin/pool"
)

// This file has the steps whose children share one outcome.

func (c *call) runGroup(s *step) {
	g, ctx := pool.NewGroup(s.children[0].newContext(), c.getExecutor(s))
	g.SetLimit(s.n)
	isChained := s.variant%4 == 0 // each task adds the next
	var running gauge
	var addChild func(i int)
	addChild = func(i int) {
		child := s.children[i]
		fn := func(w *pool.Worker) error {
			running.enter()
			defer running.leave()
			if isChained && i+1 < len(s.children) {
				addChild(i + 1)
			}
			return c.makeBody(child)(w)
		}
		child.submitted = true
		if child.accepted = s.variant>>2%2 == 0 && g.TryGo(fn); !child.accepted {
			// Without spares, Go at the limit runs an earlier task, which may call Goexit.
			hasReturned := false
			defer func() {
				if !hasReturned {
					child.submitted = false
				}
			}()
			g.Go(fn)
			hasReturned = true
		}
	}
	checkResult := func() {
		c.checkGroup(s, g.Wait())
		if ctx.Err() == nil || s.n > 0 && int(running.peak.Load()) > s.n {
			c.failf("a group of %v with limit %d ran %d tasks at once; its context: %v", c.t, s.n, running.peak.Load(), ctx.Err())
		}
	}
	s.children[0].checkResult = checkResult // a task may end this goroutine in Go or Wait
	var producers sync.WaitGroup
	for i := 0; i < len(s.children) && (i == 0 || !isChained); i++ {
		if c.w == nil && s.variant>>3%2 == 0 {
			producers.Go(func() { addChild(i) })
		} else {
			addChild(i)
		}
	}
	producers.Wait()
	checkResult()
	c.sum += s.sumExpected()
}

func (c *call) checkGroup(s *step, err error) {
	_, panicked := errors.AsType[*pool.PanicError](err)
	isExplained := err == nil
	for _, child := range s.children {
		switch {
		case !child.submitted:
		case child.runs == 0 && err != nil && (c.closeMode == shutdownDuring || !child.accepted):
			// The group's error may be an earlier one.
			child.skipped = true
			c.checkRejection(s, pool.ErrClosed)
		case panicked:
			c.checkFinished(child)
		default:
			c.checkReturned(child, child.value)
			if child.outcome == fails && err == nil {
				c.failf("the group lost the error of %v", child)
			}
		}
		isExplained = isExplained || child.isSourceOf(err)
	}
	if !isExplained {
		c.checkRejection(s, err)
	}
}

// runTree runs the children under one Completer, at once or each after the one before.
func (c *call) runTree(s *step) {
	f := pool.SubmitTree(s.children[0].newContext(), c.getExecutor(s), func(_ *pool.Worker, root *pool.Completer, sum *uint64) error {
		var next *pool.Completer
		for i, child := range slices.Backward(s.children) {
			follower, count := next, min(i, s.variant>>(2+i)%2)
			child.submitted = true
			next = root.After(count, func(w *pool.Worker, _ *pool.Completer) error {
				if follower != nil {
					defer follower.Done()
				}
				return c.makeBody(child)(w)
			})
			if count == 0 {
				next = nil
			}
		}
		root.Then(func(*pool.Worker, *pool.Completer) error {
			for _, child := range s.children {
				c.checkReturned(child, child.value)
				*sum += child.value
			}
			return nil
		})
		return nil
	})
	if s.cancels() {
		c.simulateWork(s.variant >> 4 % 32)
		f.Cancel()
	}
	s.children[0].checkResult = func() { c.checkTree(s, f) }
	c.checkTree(s, f)
	c.sum += s.sumExpected()
}

func (c *call) checkTree(s *step, f *pool.Future[uint64]) {
	sum, err := f.Wait(context.Background())
	if err == nil && sum != s.sumExpected() {
		c.failf("a tree of %v returned %#x, expected %#x", c.t, sum, s.sumExpected())
	}
	isExplained := err == nil || s.cancels() && errors.Is(err, context.Canceled)
	for _, child := range s.children {
		if child.runs == 0 && err != nil {
			child.skipped = true
			continue
		}
		c.checkFinished(child)
		isExplained = isExplained || child.isSourceOf(err)
		if child.outcome == fails && err == nil {
			c.failf("the tree lost the error of %v", child)
		}
	}
	if !isExplained {
		c.checkRejection(s, err)
	}
}

// isSourceOf reports whether err may have come from t.
func (t *task) isSourceOf(err error) bool {
	b, ok := errors.AsType[injectedFailure](err)
	return ok && b.root == t || t.exits && errors.Is(err, pool.ErrGoexit)
}
