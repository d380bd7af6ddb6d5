package par

import (
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
)

// runTask runs fn as a task, waits for all that it forked, and panics with a
// *pool.PanicError if any of that panicked.
func runTask(fn func(w *pool.Worker)) {
	mustRunTask(func(taskapi.Worker) error { fn(pool.Current()); return nil })
}

// mustRunTask is runTask without the second closure, whose allocation would show
// in a call on ten elements.
func mustRunTask(fn func(taskapi.Worker) error) {
	if err := taskapi.Run(fn); err != nil {
		panic(err)
	}
}

// getCurrentPool returns the pool that a call is to run on.
func getCurrentPool() *pool.Pool {
	if w := pool.Current(); w != nil {
		return w.Pool()
	}
	return pool.Common()
}

// getParallelism returns how many workers a call can have.
func getParallelism() int { return getCurrentPool().Parallelism() }
