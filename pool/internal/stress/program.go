// Package stress runs random programs on real pools, and compares what happens
// with their serial execution.
//
// A seed fixes a program: its pools, its trees of tasks, how it ends, and in a
// chaos build the injected delays. It cannot fix the kernel's schedule,
// so a seed that failed once may need many runs to fail again.
package stress

import (
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
)

// A program is a few pools, and the goroutines that use them.
type program struct {
	seed        uint64
	shape       shape
	procs       int // GOMAXPROCS
	chaosConfig chaos.Config
	pools       []poolSpec
	clients     []*task
	tasks       []*task // all of them, by id
	closeMode   closeMode
	closeTaskID int // an early close begins when this task starts, or at chaosConfig.SleepAtPoint
}

// A poolSpec describes one of a program's pools.
type poolSpec struct {
	pool.Config
	minParallelism, maxParallelism int // the range that Parallelism is resized in
	nodes                          int
	hooks                          bool
}

// hasUnlimitedSpares reports whether every task that blocks eventually gets a
// spare. The default limit rises while no task progresses.
func (p poolSpec) hasUnlimitedSpares() bool {
	return p.MaxSpares == unlimitedSpares || p.MaxSpares == 0
}

// A shape is a mix of steps.
type shape string

const (
	mixed     shape = "mixed"     // everything
	forks     shape = "forks"     // deep trees of joins, in every order
	steals    shape = "steals"    // small trees, and more thieves than forks
	queues    shape = "queues"    // many callers, and short tasks
	wakes     shape = "wakes"     // one caller, whose tasks hang unless each wake-up arrives
	shutdowns shape = "shutdowns" // a few calls that race with the pool's shutdown
	bulk      shape = "bulk"      // millions of forks and steals
	blocking  shape = "blocking"  // tasks that communicate, with more blocked than the default MaxSpares
	steady    shape = "steady"    // one long task, during which the live heap must not grow
	parCalls  shape = "par"       // streams, folds and sequences, with injected failures
)

// A closeMode says how a program's pools are closed.
type closeMode string

const (
	closeAfter     closeMode = "Close after the program"
	closeDuring    closeMode = "Close during the program"
	shutdownDuring closeMode = "Shutdown during the program"
)

// A task does its steps in order, until one panics, and then finishes with its outcome.
type task struct {
	id, last int // its descendants have the ids between
	depth    int // 0 for a client
	steps    []*step
	outcome  outcome
	entry    *step // the step that starts it; nil for a client
	location

	// What serial execution gives.
	expected   uint64
	aborts     bool // it panics or exits
	panicCount int  // panics among it and its forks
	exits      bool // it or a descendant calls runtime.Goexit

	record
}

// A location is where a task must run.
type location struct {
	pool          int   // external for a client
	node          int   // anyNode unless it is node-bound
	root          *task // the nearest among it and its ancestors that was not forked
	mayLackPermit bool  // it was forked inside Block, so it may run without a permit
}

const (
	external = -1
	anyNode  = -1
)

type outcome uint8

const (
	returns outcome = iota
	fails           // returns an error; only for a task that can
	panics
	exits
	awaitsCancel // waits until its context is canceled; only if its parent or Shutdown cancels it
)

// A step is one use of the pool's API.
type step struct {
	kind     kind
	children []*task
	n        int   // a size, a limit or a duration, by kind
	variant  int   // a random number, to choose among the kind's variants
	order    []int // of fork: a child's first occurrence forks it, and its second joins it
	target   target
	blocked  bool // it runs inside Block
	recovers bool // the task recovers from its panic
}

// A target names an Executor.
type target struct {
	pool, node int
	urgent     bool
}

type kind uint8

const (
	// Steps that fork. Their children's panics propagate to the parent.
	join kind = iota
	both
	fork
	do
	loop

	// Steps that enter a pool.
	runCall
	spawn
	submit
	group
	tree
	continuations

	// Steps without children.
	work
	sleep
	repeat
	broadcast
	resize
	observe
	barrierStep
	exchange
	parCall
	sequenceCall

	// Steps that fork leaves in bulk.
	joinTree
	forkWindow
	bulkLoop
	steadyState

	kinds
)

func (k kind) forks() bool { return k <= loop }

// runSerially runs t and its descendants one after another, with no pool, and records their outcomes.
func (t *task) runSerially() {
	var sum uint64
	t.aborts, t.exits = t.outcome == panics || t.outcome == exits, t.outcome == exits
	if t.outcome == panics {
		t.panicCount++
	}
	for _, s := range t.steps {
		panicCount, aborts, exits := 0, false, false
		for _, child := range s.children {
			child.runSerially()
			if exits = exits || child.exits; s.kind.forks() {
				panicCount, aborts = panicCount+child.panicCount, aborts || child.aborts
			}
		}
		// With a second failure below, which one is recovered depends on the thieves.
		s.recovers = s.recovers && panicCount == 1 && !exits
		sum += s.sumExpected()
		t.panicCount += panicCount
		t.aborts = t.aborts || aborts && !s.recovers
		t.exits = t.exits || exits
	}
	t.expected = t.computeResult(sum)
}

// sumExpected returns the sum of the serial results that s collects.
func (s *step) sumExpected() (sum uint64) {
	for i, child := range s.children {
		if s.collects(i) {
			sum += child.expected
		}
	}
	return sum
}

// collects reports whether the parent waits for child i and uses its result.
func (s *step) collects(i int) bool {
	if s.kind != fork {
		return s.kind != spawn
	}
	occurrences := 0
	for _, k := range s.order {
		if k == i {
			occurrences++
		}
	}
	return occurrences == 2
}

// computeResult returns the result of t, given the sum of its children's results.
func (t *task) computeResult(sum uint64) uint64 {
	return (sum ^ sum>>29 + uint64(t.id)) * 0x9e3779b97f4a7c15
}

func (t *task) descendsFrom(a *task) bool { return a.id <= t.id && t.id <= a.last }
