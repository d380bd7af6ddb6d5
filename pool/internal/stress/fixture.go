package stress

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
)

// A fixture is a pool, with the execution's observations of it.
type fixture struct {
	*pool.Pool
	poolSpec
	execution  *execution
	partitions []*pool.Partition

	running   gauge
	current   [512]*task // by Worker.Index: what the worker is running or joining
	barrierMu sync.Mutex // held while tasks spin at a barrier
	closing   atomic.Bool

	starts, stops atomic.Int32 // of workers
	stopTaskCount atomic.Int32 // tasks that OnStop submitted, less those that ran
	canceled      int          // according to Shutdown
	droppedCount  int          // tasks that only Shutdown can have canceled
}

func newFixture(r *execution, b poolSpec) (*fixture, error) {
	a := &fixture{poolSpec: b, execution: r}
	b.OnPanic = r.onPanic
	if b.hooks {
		b.OnStart, b.OnStop = a.onStart, a.onStop
	}
	var err error
	if a.Pool, err = pool.New(b.Config); err != nil { // threads cannot be pinned here
		b.Pin, b.CPUs = pool.PinNone, affinity.Set{}
		if a.Pool, err = pool.New(b.Config); err != nil {
			return nil, err
		}
	}
	a.partitions = a.Partitions()
	return a, nil
}

func (a *fixture) onStart(w *pool.Worker) {
	if a.starts.Add(1)%2 == 0 {
		w.Do(func(*pool.Worker) { runtime.Gosched() }, func(*pool.Worker) { runtime.Gosched() })
	}
}

func (a *fixture) onStop(*pool.Worker) {
	// Each such task may start a worker, which will stop in its turn.
	if a.stops.Add(1) <= 3 && a.Go(func(*pool.Worker) { a.stopTaskCount.Add(-1) }) == nil {
		a.stopTaskCount.Add(1)
	}
}

func (a *fixture) close() {
	a.closing.Store(true)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if a.execution.closeMode == shutdownDuring {
		cancel()
	}
	err := a.Shutdown(ctx)
	if stopped, ok := errors.AsType[*pool.ShutdownError](err); ok && ctx.Err() != nil {
		a.canceled = stopped.Cancelled
	} else if err != nil {
		a.execution.failf("Shutdown: %v", err)
	}
	<-a.Done()
}

// verify checks a terminated pool.
func (a *fixture) verify() {
	r, s := a.execution, a.Stats()
	// A caller that Close rejects holds a permit briefly.
	waitUntil(func() bool { s = a.Stats(); return s.Active == 0 && s.Blocked == 0 })
	if s.Queued != 0 || s.Workers != 0 || s.State != pool.StateTerminated {
		r.failf("a closed pool has %d tasks and %d workers, in state %v", s.Queued, s.Workers, s.State)
	}
	if n := a.droppedCount + int(a.stopTaskCount.Load()); n > a.canceled {
		r.failf("%d accepted tasks never ran, and Shutdown reported %d", n, a.canceled)
	}
	if starts, stops := a.starts.Load(), a.stops.Load(); starts != stops {
		r.failf("OnStart ran %d times, and OnStop %d", starts, stops)
	}
	// A task that resumes after blocking outside Block has no permit until its next
	// fork or its end, so each such block allows one more running task.
	if peak := int(a.running.peak.Load()); peak > a.maxParallelism+int(s.Stalls) {
		r.failf("%d tasks ran at once, with a parallelism of %d and %d stalls", peak, a.maxParallelism, s.Stalls)
	}
	if auditor, ok := any(a.Pool).(interface{ Audit(isForced bool) error }); ok != chaos.Enabled {
		r.failf("Pool.Audit belongs in chaos builds, and in no other")
	} else if ok {
		if err := auditor.Audit(r.closeMode == shutdownDuring); err != nil {
			r.finish(err)
		}
	}
}

// A gauge counts the tasks in some state, and records the peak.
type gauge struct{ current, peak atomic.Int32 }

func (g *gauge) enter() {
	n := g.current.Add(1)
	for peak := g.peak.Load(); n > peak && !g.peak.CompareAndSwap(peak, n); {
		peak = g.peak.Load()
	}
}

func (g *gauge) leave() { g.current.Add(-1) }
