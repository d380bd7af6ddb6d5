package pool

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
)

// WhenAll returns a Future that succeeds with the values of futures, in argument
// order, or fails as soon as one of them does, with its error. It cancels nothing,
// and neither does canceling it.
func WhenAll[R any](futures ...*Future[R]) *Future[[]R] {
	all := new(conjunction[R])
	all.ctx.parent = context.Background()
	if i := slices.Index(futures, nil); i >= 0 {
		all.tryComplete(nil, fmt.Errorf("pool: WhenAll: futures[%d] is nil", i))
		return &all.Future
	}
	inputs := make([]conjunctionInput[R], len(futures))
	for i, f := range futures {
		inputs[i].all, inputs[i].future, inputs[i].callback = all, f, &inputs[i]
		all.hasHardLimit = all.hasHardLimit || f.hasHardLimit
	}
	all.source = all
	all.inputs.Store(&inputs)
	all.remainingCount.Store(int64(len(inputs)) + 1) // one for this function
	for i := 0; i < len(inputs) && !all.isDone(); i++ {
		input := &inputs[i]
		input.future.watchContext()
		if !input.future.waiters.tryAdd(&input.waiter, input.future.isDone) {
			input.fire(nil)
		}
	}
	all.countDown()
	if all.isDone() {
		unsubscribeInputs(inputs) // some may have been added after release
	}
	return &all.Future
}

// A conjunction is the Future of WhenAll.
type conjunction[R any] struct {
	Future[[]R]
	inputs         atomic.Pointer[[]conjunctionInput[R]] // cleared when done
	remainingCount atomic.Int64
	doneCount      atomic.Int64 // the inputs below this index are known to be done
}

type conjunctionInput[R any] struct {
	waiter
	all    *conjunction[R]
	future *Future[R]
}

func (input *conjunctionInput[R]) fire(*Worker) *waitList {
	err := input.future.err
	if err == nil && input.all.countDown() || err != nil && input.all.tryComplete(nil, err) {
		return &input.all.waiters
	}
	return nil
}

// countDown reports whether it completed c.
func (c *conjunction[R]) countDown() bool {
	inputs := c.inputs.Load()
	if c.remainingCount.Add(-1) > 0 || inputs == nil {
		return false
	}
	values := make([]R, len(*inputs))
	for i := range values {
		values[i] = (*inputs)[i].future.value
	}
	return c.tryComplete(values, nil)
}

func (c *conjunction[R]) getInput() awaitable {
	inputs := c.inputs.Load()
	for i := int(c.doneCount.Load()); inputs != nil && i < len(*inputs); i++ {
		if f := (*inputs)[i].future; !f.isDone() {
			c.doneCount.Store(int64(i))
			return f
		}
	}
	return nil
}

func (c *conjunction[R]) release() {
	inputs := c.inputs.Swap(nil)
	if c.remainingCount.Load() > 0 {
		unsubscribeInputs(*inputs)
	}
}

func unsubscribeInputs[R any](inputs []conjunctionInput[R]) {
	for i := range inputs {
		if f := inputs[i].future; !f.isDone() {
			f.waiters.tryRemove(&inputs[i].waiter)
		}
	}
}
