package main

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// A load keeps every CPU busy with a meter's steps until its time is up.
type load func(*pool.Pool, *meter) error

// poolLoads are the loads that saturate a pool.
var poolLoads = []string{"callers", "forks", "jobs", "tasks", "groups", "loops"}

var loads = map[string]load{
	"goroutines": func(_ *pool.Pool, m *meter) error {
		return onEachProc(func(i int) error {
			for m.step(i) {
			}
			return nil
		})
	},
	// Goroutines that call Run, and so do the work themselves.
	"callers": func(p *pool.Pool, m *meter) error {
		return onEachProc(func(int) (err error) {
			for err == nil && m.running() {
				err = p.Run(context.Background(), func(w *pool.Worker) error { grow(w, tree{m, 3}); return nil })
			}
			return err
		})
	},
	// One fork/join job that never ends.
	"forks": func(p *pool.Pool, m *meter) error {
		return onWorker(p, func(w *pool.Worker) { grow(w, tree{m, 40}) })
	},
	// Short fork/join jobs in a row, each of which waits for its slowest worker.
	"jobs": func(p *pool.Pool, m *meter) (err error) {
		for err == nil && m.running() {
			err = onWorker(p, func(w *pool.Worker) { grow(w, tree{m, 8}) })
		}
		return err
	},
	// Tasks that submit themselves again.
	"tasks": func(p *pool.Pool, m *meter) error {
		ended := make(chan error)
		var task func(*pool.Worker)
		task = func(w *pool.Worker) {
			if !m.step(w.Index()) {
				ended <- nil
			} else if err := p.Go(task); err != nil {
				ended <- err
			}
		}
		return onEachProc(func(int) error {
			if err := p.Go(task); err != nil {
				return err
			}
			return <-ended
		})
	},
	"groups": func(p *pool.Pool, m *meter) error {
		g, _ := pool.NewGroup(context.Background(), p)
		var task func(*pool.Worker) error
		task = func(w *pool.Worker) error {
			if m.step(w.Index()) {
				g.Go(task)
			}
			return nil
		}
		for range 4 * p.Parallelism() {
			g.Go(task)
		}
		return g.Wait()
	},
	"loops": func(p *pool.Pool, m *meter) error {
		return onWorker(p, func(*pool.Worker) {
			for m.running() {
				par.For(1<<13, func(int) { m.step(pool.Current().Index()) })
			}
		})
	},
}

func onEachProc(fn func(i int) error) error {
	errs := make([]error, runtime.GOMAXPROCS(0))
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { errs[i] = fn(i) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

// onWorker runs fn on one of p's own workers.
func onWorker(p *pool.Pool, fn func(*pool.Worker)) error {
	ctx := context.Background()
	_, err := pool.Submit(ctx, p, func(w *pool.Worker) (any, error) { fn(w); return nil, nil }).Wait(ctx)
	return err
}

type tree struct {
	meter *meter
	depth int
}

func grow(w *pool.Worker, t tree) {
	if t.depth == 0 {
		t.meter.step(w.Index())
	} else if t.depth--; t.depth < 8 || t.meter.running() {
		pool.Both(w, grow, t, t)
	}
}

// A meter counts steps of work, each some microseconds long. It reads the clock
// itself, since a timer would be one of the things that a load starves.
type meter struct {
	start  time.Time
	length time.Duration
	shards [64]struct {
		_          asm.Pad
		steps, sum atomic.Uint64
	}
}

func (m *meter) running() bool { return time.Since(m.start) < m.length }

// step does one step and returns true, unless the time is up.
func (m *meter) step(shard int) bool {
	if !m.running() {
		return false
	}
	counts := &m.shards[shard%len(m.shards)]
	x := counts.steps.Add(1)
	for range 5000 {
		x = (x ^ x>>29) * 0x9e3779b97f4a7c15
	}
	counts.sum.Add(x)
	return true
}

func (m *meter) steps() (n uint64) {
	for i := range m.shards {
		n += m.shards[i].steps.Load()
	}
	return n
}
