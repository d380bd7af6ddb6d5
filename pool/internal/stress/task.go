package stress

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
)

// A record is the observed outcome of a task. Its fields are plain on purpose: the pool
// must order their writes and reads, and the race detector checks that it does.
type record struct {
	submitted        bool // a pool was given it, and did not reject it
	accepted         bool // TryGo returned true
	skipped          bool // its waiter, or Shutdown, reported that it never started
	runs             int
	finished         bool
	value            uint64
	panicReportCount int    // calls of OnPanic for it
	checkResult      func() // checks its outcome once more, when the pools are quiescent
}

func (t *task) String() string { return fmt.Sprintf("task %d", t.id) }

// An injectedFailure is the value that a task panics with, or the error that it returns.
type injectedFailure struct{ *task }

func (b injectedFailure) Error() string { return "the failure of " + b.String() }

// rootKey is the context key for a task's root.
type rootKey struct{}

// A call is a task as it runs.
type call struct {
	*execution
	w            *pool.Worker // nil in a client
	t            *task
	sum          uint64 // of the results collected so far
	blocked      bool   // it is inside Block
	overflowSlot *task  // used if Worker.Index is beyond fixture.current
}

// exec is the body of every task.
func (r *execution) exec(w *pool.Worker, t *task) uint64 {
	t.runs++
	defer func() { t.finished = true }()
	if t.id == r.closeTaskID && (r.chaosConfig.SleepAtPoint == 0 || !chaos.Enabled) {
		r.requestClose()
	}
	c := &call{execution: r, w: w, t: t}
	if w != nil {
		c.checkLocation()
		defer c.restrictToSubtree(t)()
		defer c.checkOpen()
	}
	for _, s := range t.steps {
		c.runStep(s)
	}
	switch t.outcome {
	case panics:
		panic(injectedFailure{t})
	case exits:
		runtime.Goexit()
	case awaitsCancel:
		if r.closeMode == shutdownDuring {
			r.requestClose()
		}
		done := w.Context().Done()
		w.Block(func() { <-done })
	}
	t.value = t.computeResult(c.sum)
	return t.value
}

// restrictToSubtree records that until undo, c's worker may run only t and its descendants.
func (c *call) restrictToSubtree(t *task) (undo func()) {
	current := &c.overflowSlot
	if a, i := c.fixtures[c.t.pool], c.w.Index(); i < len(a.current) {
		current = &a.current[i]
	}
	outer := *current
	if *current = t; outer != nil && !t.descendsFrom(outer) {
		c.failf("a worker that waits for %v ran %v, which is unrelated", outer, t)
	}
	return func() { *current = outer }
}

func (c *call) checkOpen() {
	select {
	case <-c.w.Pool().Done():
		c.failf("%v was running after its pool had terminated", c.t)
	default:
	}
}

func (c *call) checkLocation() {
	w, t := c.w, c.t
	if w != pool.Current() || w.Pool() != c.fixtures[t.pool].Pool {
		c.failf("%v was handed the wrong Worker", t)
	}
	if t.node != anyNode && w.Node() != t.node {
		c.failf("%v is bound to node %d, and ran on %d", t, t.node, w.Node())
	}
	if t.id%3 == 0 && t.root.entry.kind != spawn {
		owner := t.root
		if owner.entry.kind == group || owner.entry.kind == tree {
			owner = owner.entry.children[0]
		}
		if t.id%2 == 0 {
			w.Context().Done() // which makes the pool derive it
		}
		if actual := w.Context().Value(rootKey{}); actual != owner {
			c.failf("%v has the context of %v, expected that of %v", t, actual, owner)
		}
	}
}

// newContext returns the context for a task that is not forked.
func (t *task) newContext() context.Context {
	return context.WithValue(context.Background(), rootKey{}, t)
}

func (c *call) runStep(s *step) {
	defer c.addProgress(1)
	if s.recovers {
		defer c.recoverStep(s, c.sum)
	}
	if c.blocked = s.blocked; s.blocked {
		c.w.Block(func() { c.dispatchStep(s) })
	} else {
		c.dispatchStep(s)
	}
}

// recoverStep recovers from the panic of one of s's children, and continues as if there had been none.
func (c *call) recoverStep(s *step, sum uint64) {
	v := recover()
	if v == nil {
		return
	}
	b, ok := unwrapPanic(v).(injectedFailure)
	if !ok || b.id < s.children[0].id || b.id > s.children[len(s.children)-1].last {
		c.failf("%v recovered %v, which is not from its forks", c.t, v)
	}
	c.checkUnwound(s)
	c.sum = sum + s.sumExpected()
}

// unwrapPanic returns the value that a panic began with.
func unwrapPanic(v any) any {
	if p, ok := v.(*pool.PanicError); ok {
		return p.Value
	}
	return v
}

func (c *call) dispatchStep(s *step) {
	switch s.kind {
	case join, both, do, loop:
		c.split(s)
	case fork:
		c.fork(s)
	case runCall:
		c.runCall(s)
	case spawn:
		c.spawn(s)
	case submit:
		c.submit(s)
	case group:
		c.runGroup(s)
	case tree:
		c.runTree(s)
	case continuations:
		c.runContinuations(s)
	case work:
		c.simulateWork(s.n)
	case sleep:
		c.wait(s.variant%2 == 0, func() { time.Sleep(time.Duration(s.n) * 10 * time.Microsecond) })
	case repeat:
		c.runRepeat(s)
	case broadcast:
		c.broadcast(s)
	case resize:
		if _, err := c.fixtures[s.target.pool].SetParallelism(s.n); err != nil {
			c.failf("SetParallelism: %v", err)
		}
	case observe:
		c.observe(s)
	case barrierStep:
		c.runBarrier(s)
	case exchange:
		c.runExchange(s)
	case parCall:
		c.runParCall(s)
	case sequenceCall:
		c.runSequenceCall(s)
	case steadyState:
		c.runSteadyState(s)
	case joinTree:
		c.joinTree(s)
	case forkWindow:
		c.forkWindow(s)
	case bulkLoop:
		c.bulkLoop(s)
	}
}

// observe reads a running pool's statistics.
func (c *call) observe(s *step) {
	a := c.fixtures[s.target.pool]
	if stop, err := a.Record(64); err == nil { // or else another task is recording
		defer stop()
	}
	if a.Stats(); s.variant%4 == 0 {
		runtime.GC()
	}
}

// simulateWork keeps the CPU for some microseconds, and counts against the pool's parallelism.
func (c *call) simulateWork(micros int) {
	if c.w != nil && !c.t.mayLackPermit && !c.blocked {
		running := &c.fixtures[c.t.pool].running
		running.enter()
		defer running.leave()
	}
	if micros == 5 {
		runtime.Gosched() // so that tasks overlap even on one CPU
	}
	for start := time.Now(); time.Since(start) < time.Duration(micros)*time.Microsecond; {
	}
}

// wait calls fn, which blocks. If the monitor is disabled, it always uses Block.
func (c *call) wait(declare bool, fn func()) {
	if c.w != nil && (declare || c.chaosConfig.MonitorDisabled) {
		c.w.Block(fn)
	} else {
		fn()
	}
}
