package stress

import (
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// This file has the steps that fork.

// split runs all the children of s in one call.
func (c *call) split(s *step) {
	w, children := c.w, s.children
	if s.kind != loop {
		for _, child := range children {
			child.submitted = true
		}
		defer c.checkUnwound(s)
	}
	switch s.kind {
	case join:
		a, b := pool.Join(w, c.exec, children[0], children[1])
		c.collect(children[0], a)
		c.collect(children[1], b)
		return
	case both:
		pool.Both(w, func(w *pool.Worker, t *task) { c.exec(w, t) }, children[0], children[1])
	case do:
		var fns []func(*pool.Worker)
		for _, child := range children {
			fns = append(fns, c.makeAction(child))
		}
		w.Do(fns...)
	case loop:
		c.runLoop(s)
	}
	for _, child := range children {
		c.collect(child, child.value)
	}
}

func (r *execution) makeAction(t *task) func(*pool.Worker) {
	return func(w *pool.Worker) { r.exec(w, t) }
}

func (c *call) runLoop(s *step) {
	// A child counts as submitted only once it starts, since a panic ends a loop early.
	runChild := func(i int) {
		s.children[i].submitted = true
		pool.Current().Do(c.makeAction(s.children[i]))
	}
	runRange := func(lo, hi int) int {
		for i := lo; i < hi; i++ {
			runChild(i)
		}
		return hi - lo
	}
	runElement := func(i int) int { runChild(i); return 1 }
	n := len(s.children)
	count := n
	switch s.variant % 9 {
	case 0:
		par.For(n, runChild)
	case 1:
		par.Range(n, func(lo, hi int) { runRange(lo, hi) }, par.Grain(1+s.variant>>4%3))
	case 2:
		par.For(n, runChild, par.Concurrency(1+s.variant>>4%4))
	case 3:
		count = par.Reduce(n, runRange, add, par.Grain(1))
	case 4:
		count = par.Fold(n, returnZero, func(sum, lo, hi int) int { return sum + runRange(lo, hi) }, add)
	case 5:
		count = len(par.AppendRange(nil, n, func(out []int, lo, hi int) []int { return append(out, make([]int, runRange(lo, hi))...) }))
	case 6:
		count = par.FromRange(n).SumBy(runElement)
	case 7:
		count = len(par.FromRange(n).Map(runElement).Collect())
	default:
		par.ForSeq(yieldIndices(n), runChild)
	}
	if count != n {
		c.failf("a loop over %d children of %v counted %d", n, c.t, count)
	}
}

// A paddedArgument is an argument of a second type, so that frames displace one another.
type paddedArgument struct {
	_ [3]uint64
	t *task
}

func (c *call) fork(s *step) {
	forked := make([]pool.Task[uint64], len(s.children))
	halfCount := s.variant >> 16 % 3
	if halfCount > 0 && s.variant>>18%2 == 0 {
		c.joinTree(&step{n: 300}) // a worker keeps forks private only while they are frequent
	}
	c.forkInHalves(s, forked, s.order, halfCount)
	// Its frame may have been used again since.
	if s.variant%8 == 0 && s.collects(0) {
		defer func() {
			if recover() == nil {
				c.failf("%v was joined twice without a panic", s.children[0])
			}
		}()
		forked[0].Join(c.w)
	}
}

// forkInHalves performs the forks and joins in order. A suffix of them runs in the
// first half of a Join or Both, halfCount levels deep, where it joins forks that
// are older than that call and then forks again.
func (c *call) forkInHalves(s *step, forked []pool.Task[uint64], order []int, halfCount int) {
	prefixLength := len(order)
	if halfCount > 0 {
		prefixLength = s.variant >> (19 + halfCount) % (len(order) + 1)
	}
	for _, i := range order[:prefixLength] {
		c.forkOrJoin(s, i, &forked[i])
	}
	if halfCount == 0 {
		return
	}
	secondHalfRuns := 0
	defer func() {
		if secondHalfRuns != 1 {
			c.failf("the second half of a join of %v ran %d times, expected once", c.t, secondHalfRuns)
		}
	}()
	runHalf := func(_ *pool.Worker, isFirst bool) bool {
		if isFirst {
			c.forkInHalves(s, forked, order[prefixLength:], halfCount-1)
		} else {
			secondHalfRuns++
		}
		return isFirst
	}
	if s.variant>>(24+halfCount)%2 == 0 {
		pool.Both(c.w, func(w *pool.Worker, isFirst bool) { runHalf(w, isFirst) }, true, false)
	} else if first, second := pool.Join(c.w, runHalf, true, false); !first || second {
		c.failf("a Join of %v returned %t and %t, expected true and false", c.t, first, second)
	}
}

// forkOrJoin forks child i of s into forked, or joins it if it has been forked.
func (c *call) forkOrJoin(s *step, i int, forked *pool.Task[uint64]) {
	switch child := s.children[i]; {
	case child.submitted:
		c.join(child, *forked)
	case (s.variant>>i)%2 == 0:
		child.submitted = true
		*forked = pool.Fork(c.w, c.exec, child)
	default:
		child.submitted = true
		*forked = pool.Fork(c.w, func(w *pool.Worker, p paddedArgument) uint64 { return c.exec(w, p.t) }, paddedArgument{t: child})
	}
	if s.variant%3 == 0 {
		c.simulateWork(2) // time for thieves
	}
}

func (c *call) join(child *task, forked pool.Task[uint64]) {
	defer c.restrictToSubtree(child)()
	c.collect(child, forked.Join(c.w))
}
