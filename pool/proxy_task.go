package pool

import "github.com/forkjoin/forkjoin/pool/internal/goruntime"

// Groups and trees keep their tasks to themselves, so that a waiter can find them,
// and put only proxies in the pool's queues. Whenever one of their tasks could start
// a proxy is queued, so tasks that block cannot hold up the others.

// A runMode says why a worker runs the tasks of a group or tree, and so for how long.
type runMode uint8

const (
	asWaiter   runMode = iota // while any can start
	asProxy                   // likewise, or until other work is due
	asProducer                // one task, for a caller of Go at the limit
	asAwaited                 // for a waiter that may not run them
)

// A taskSource is a group or a tree.
type taskSource interface {
	// runTasks uses up a proxy.
	runTasks(w *Worker, mode runMode)
	// tryDropProxy forgets a queued proxy if it is not needed, or with force.
	tryDropProxy(force bool) bool
}

// A proxyTask is a queue entry that runs the tasks of its source. It may be queued many times.
type proxyTask struct {
	source taskSource
	ctx    *contextSource // of the source's tasks
}

func (t *proxyTask) run(w *Worker, _ goruntime.Attributes) { t.source.runTasks(w, asProxy) }
func (t *proxyTask) isStale() bool                         { return t.source.tryDropProxy(false) }

// cancel counts nothing: the source's stop hook counts its tasks.
func (t *proxyTask) cancel() bool {
	t.source.tryDropProxy(true)
	return false
}

// An awaitedProxyTask is queued for a waiter that may not run the tasks. It goes past the limit on spares.
type awaitedProxyTask proxyTask

func (t *awaitedProxyTask) run(w *Worker, _ goruntime.Attributes) {
	t.source.runTasks(w, asAwaited)
}

func (*awaitedProxyTask) cancel() bool  { return false }
func (*awaitedProxyTask) isStale() bool { return false }

// mergeErrors returns the first error, unless only the second is a task's own panic.
func mergeErrors(first, second error) error {
	_, isFirstPanic := first.(*PanicError)   //nolint:errorlint // not one that a task wrapped
	_, isSecondPanic := second.(*PanicError) //nolint:errorlint // likewise
	if first == nil || isSecondPanic && !isFirstPanic {
		return second
	}
	return first
}
