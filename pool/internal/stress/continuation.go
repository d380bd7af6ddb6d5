package stress

import (
	"context"
	"errors"
	"slices"

	"github.com/forkjoin/forkjoin/pool"
)

// runContinuations runs each child of s as a continuation: of the child before it,
// or of one shared promise. WhenAll collects them.
func (c *call) runContinuations(s *step) {
	isChain := s.variant>>2%2 == 0
	source, complete := pool.NewPromise[uint64]()
	completeSource := func() bool { return complete(uint64(c.t.id), nil) }
	isCompletedFirst := s.variant>>3%4 == 0
	if isCompletedFirst {
		completeSource()
	}

	futures := make([]*pool.Future[uint64], len(s.children))
	input, expectedInput := source, uint64(c.t.id)
	for i, child := range s.children {
		child.submitted = true
		expected := expectedInput
		futures[i] = input.Then(child.newContext(), c.getExecutor(s), func(w *pool.Worker, actual uint64) (uint64, error) {
			if actual != expected {
				c.failf("the input of %v is %#x, expected %#x", child, actual, expected)
			}
			err := c.makeBody(child)(w)
			return child.value, err
		})
		if isChain {
			input, expectedInput = futures[i], child.expected
		}
	}
	all := pool.WhenAll(futures...)
	checkResult := func() { c.checkContinuations(s, futures, all, isChain) }
	s.children[0].checkResult = checkResult

	if completeSource() == isCompletedFirst {
		c.failf("a promise of %v was not completed exactly once", c.t)
	}
	if s.cancels() {
		c.simulateWork(s.variant >> 5 % 32)
		futures[s.variant>>10%len(futures)].Cancel()
	}
	c.sum += s.sumExpected()
	if c.mayBlockOn(s) && s.variant>>15%4 != 0 {
		_, _ = all.Wait(context.Background()) // checkResult checks the outcome
		checkResult()
	}
}

func (c *call) checkContinuations(s *step, futures []*pool.Future[uint64], all *pool.Future[[]uint64], isChain bool) {
	var errs []error
	var expectedValues []uint64
	for i, child := range s.children {
		value, err := futures[i].Wait(context.Background())
		if isChain && len(errs) > 0 {
			child.skipped = true
			c.checkSkippedStage(s, child, err, errs[len(errs)-1])
		} else {
			c.checkOutcome(s, child, err, s.cancels())
		}
		if err != nil {
			errs = append(errs, err)
		} else if value != child.expected {
			c.failf("the continuation %v returned %#x, expected %#x", child, value, child.expected)
		}
		expectedValues = append(expectedValues, child.expected)
	}

	values, err := all.Wait(context.Background())
	switch {
	case len(errs) == 0 && (err != nil || !slices.Equal(values, expectedValues)):
		c.failf("WhenAll of %v returned %#x and %v, expected %#x", c.t, values, err, expectedValues)
	case len(errs) > 0 && !slices.ContainsFunc(errs, func(inputErr error) bool { return errors.Is(err, inputErr) }):
		c.failf("WhenAll of %v failed with %v, expected one of %v", c.t, err, errs)
	}
}

// checkSkippedStage checks err, the error of a continuation whose input failed with inputErr.
func (c *call) checkSkippedStage(s *step, child *task, err, inputErr error) {
	switch {
	case err == nil:
		c.failf("%v succeeded, although its input failed with %v", child, inputErr)
	case !errors.Is(err, inputErr) && (!s.cancels() || !errors.Is(err, context.Canceled)):
		c.checkRejection(s, err)
	}
}
