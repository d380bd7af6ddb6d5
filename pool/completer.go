package pool

import (
	"context"
	"fmt"
	"math"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
)

// A Completer is a node in a tree of tasks that count down instead of waiting.
// It waits for its running step, for its children, and for a count that [Completer.Add]
// raises and [Completer.Done] lowers. Whoever ends the last of these runs the
// step that [Completer.Then] left; if there is none, the node is complete. No
// worker is held up meanwhile, and no stack grows with the depth of the tree.
//
// Any goroutine may call Go, After and Add while it can be sure that the node
// still waits for something: in a step of the node or of a descendant, or
// before a Done that it owes. They panic if the node has completed.
type Completer struct {
	// waits has the count above countShift, and below it the node's unfinished
	// children and its own step. Whoever takes it to zero owns the node.
	waits  asm.Uint64
	next   Step // written only by the node's own step
	parent *Completer
	tree   *tree
}

// A Step is a task of the node c. An error, or a panic, ends the whole tree.
type Step func(w *Worker, c *Completer) error

const (
	countShift = 32
	maxCount   = math.MaxInt32
)

// SubmitTree queues start as the first step of a new tree's root, and returns
// at once. When the root completes, the Future gets what the steps have left in
// *result. A task that waits for the Future runs the tree's steps meanwhile.
//
// The first error, the cancellation of ctx, [Future.Cancel] and a forced Shutdown each
// end the tree: they skip the steps that have not started and cancel the context
// of the others. The Future ends when those have returned. Close waits for the
// tree, even if all that it lacks is a call of Done.
func SubmitTree[R any](ctx context.Context, e Executor, start func(w *Worker, root *Completer, result *R) error) *Future[R] {
	caller := Current()
	f, t := newTree[R](ctx, e, caller, start == nil)
	if t != nil {
		defer t.leave()
		t.submitRoot(func(w *Worker, root *Completer) error { return start(w, root, &f.value) }, caller)
	}
	return f
}

// Go adds a child to c, and queues its first step. It allocates only the child.
func (c *Completer) Go(step Step) { c.After(0, step) }

// After adds a child to c whose count is n, and returns it. Its first step is
// queued by the nth call of its Done. That is how the nodes of a graph wait for
// several others, or for an event outside the pool.
func (c *Completer) After(n int, step Step) *Completer {
	if step == nil {
		panic(errNilTask)
	}
	if n < 0 || n > maxCount {
		panic(fmt.Sprintf("pool: Completer.After with a count of %d (expected 0 to %d)", n, maxCount))
	}
	c.countUp()
	child := &Completer{next: step, parent: c, tree: c.tree}
	if n > 0 {
		child.waits.StoreRelease(uint64(n) << countShift)
	} else {
		child.enqueue()
	}
	return child
}

// Then sets the step to run once c waits for nothing more: its continuation.
// That may add children and call Then in turn. Only c's own step may call Then,
// and only once.
func (c *Completer) Then(step Step) {
	switch {
	case step == nil:
		panic(errNilTask)
	case c.waits.Load() == 0:
		panic("pool: Then on a Completer that has completed")
	case c.next != nil:
		panic("pool: Then on a Completer that has a next step already")
	}
	c.next = step
}

// Add adds n, which may be negative, to c's count. It panics if that would take
// the count below zero. Children are counted apart, and need no Add.
func (c *Completer) Add(n int) {
	if !c.tryAdd(n) {
		panic(fmt.Sprintf("pool: Completer count below zero: %d added to %d", n, c.Count()))
	}
}

// Done is Add(-1). It never blocks or runs a step, so any goroutine may call it.
func (c *Completer) Done() { c.Add(-1) }

// TryDone is Done unless the count is zero, and reports whether it was not.
func (c *Completer) TryDone() bool { return c.tryAdd(-1) }

func (c *Completer) tryAdd(n int) bool {
	for {
		old := c.waits.Load()
		switch count := int(old >> countShift); {
		case n < -count:
			return false
		case n > maxCount-count:
			panic(fmt.Sprintf("pool: Completer count above %d: %d added to %d", maxCount, n, count))
		case old == 0:
			panic("pool: Add on a Completer that has completed")
		}
		waits := old + uint64(n)<<countShift
		chaos.Point()
		if c.waits.CompareAndSwap(old, waits) {
			if waits == 0 {
				c.enqueue()
			}
			return true
		}
	}
}

// Count returns how many calls of Done c still waits for.
func (c *Completer) Count() int { return int(c.waits.Load() >> countShift) }

// Parent returns the node that c is a child of, or nil for the root.
func (c *Completer) Parent() *Completer { return c.parent }

// Root returns the root of c's tree.
func (c *Completer) Root() *Completer { return &c.tree.root }

// Stop ends the whole tree early, as an error would, but with success: a search
// has found its answer. It reports whether this call ended the tree, so of
// several steps only one need set the result. A later panic still fails the Future.
func (c *Completer) Stop() bool { return c.tree.abort(nil) }

// enqueue makes c, which the caller owns, ready to run.
func (c *Completer) enqueue() {
	c.waits.StoreRelease(1)
	c.tree.push(c, Current())
}

// advance counts the end of c's step, and climbs through the nodes that this
// completes. It returns the first that has a next step, which the caller must run.
func (c *Completer) advance() *Completer {
	for ; c.countDown(); c = c.parent {
		chaos.Point()
		if c.next != nil {
			c.waits.StoreRelease(1)
			return c
		}
		if c.parent == nil {
			c.tree.end(nil)
			break
		}
	}
	return nil
}

// countUp counts a new child.
func (c *Completer) countUp() {
	for {
		old := c.waits.Load()
		if old == 0 {
			panic("pool: child added to a Completer that has completed")
		}
		if c.waits.CompareAndSwap(old, old+1) {
			return
		}
	}
}

// countDown counts the end of c's step or of a child, and reports whether c
// waits for nothing more.
func (c *Completer) countDown() bool {
	for {
		old := c.waits.Load()
		chaos.Point()
		if old == 1 { // nobody else may add to a node that waits only for the caller
			c.waits.StoreRelease(0)
			return true
		}
		if c.waits.CompareAndSwap(old, old-1) {
			return false
		}
	}
}
