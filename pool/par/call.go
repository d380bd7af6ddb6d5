package par

import (
	"fmt"
	"reflect"

	"github.com/forkjoin/forkjoin/pool/par/internal/loop"
)

// A call is the checked arguments of one of the package's loops.
type call struct{ loop.Spec }

// init checks the arguments of the named function, whose work is done by fn.
// Near may be set beforehand, as a default.
func (c *call) init(name string, n int, fn any, opts []Option) {
	if n < 0 {
		panic(fmt.Sprintf("par.%s: n is %d, expected at least 0", name, n))
	}
	c.N, c.Grain, c.CallSite = n, 1, getCodeAddress(name, fn)
	for i := range opts {
		switch o := &opts[i]; o.kind {
		case grainOption:
			c.Grain = o.n
		case nearOption:
			c.Near = o.near
			if o.n < n {
				panic(fmt.Sprintf("par.%s: Near has a slice of length %d, expected at least %d, the length of the loop", name, o.n, n))
			}
		case progressOption:
			c.Progress = o.progress
		case concurrencyOption:
			c.Concurrency = o.n
		}
	}
}

// getCodeAddress returns the address of fn's code, and panics if fn is nil.
func getCodeAddress(name string, fn any) uintptr {
	code := reflect.ValueOf(fn).Pointer()
	if code == 0 {
		panic("par." + name + ": nil function")
	}
	return code
}

// getNextPass returns the call for a further pass over the same indices. That has a
// cost estimate of its own, and reports no progress.
func (c call) getNextPass() call {
	c.CallSite++
	c.Progress, c.Preemptible = nil, false
	return c
}

// tryRunOn runs body on l, and returns a panic as an error.
func (c *call) tryRunOn(l *loop.Loop, body loop.Body) error {
	if c.N > 0 {
		return l.Run(&c.Spec, body)
	}
	if c.Progress != nil {
		c.Progress(0, 0)
	}
	return nil
}

// runOn runs body on l, and panics if it does.
func (c *call) runOn(l *loop.Loop, body loop.Body) {
	if err := c.tryRunOn(l, body); err != nil {
		panic(err)
	}
}

func (c *call) run(body loop.Body) {
	l := loop.Get()
	c.runOn(l, body)
	l.Put()
}

// runCopy is run for a body that would have to be allocated.
func runCopy[B any, P interface {
	*B
	loop.Body
}](c *call, body B) {
	l := loop.Get()
	state := loop.GetState[B](l)
	*state = body
	c.runOn(l, P(state))
	*state = *new(B)
	l.Put()
}
