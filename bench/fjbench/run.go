package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/bench/internal/machine"
	"github.com/forkjoin/forkjoin/bench/internal/report"
	"github.com/forkjoin/forkjoin/pool"
)

// runAll runs the jobs on a pool of each size.
func (s *session) runAll(ctx context.Context) error {
	m := s.report.Machine
	defer runtime.SetDefaultGOMAXPROCS()
	for _, workers := range s.workers {
		if workers > 0 { // so that the goroutines get no more CPUs than the pool
			runtime.GOMAXPROCS(min(workers, m.Allowed.Len()))
		}
		if err := s.runPool(ctx, pool.Config{Parallelism: workers}, "", s.jobs); err != nil {
			return err
		}
	}
	return nil
}

// runPool runs jobs on a new pool, and adds what it has measured to the report, even if it fails.
func (s *session) runPool(ctx context.Context, c pool.Config, setup string, jobs []job) error {
	c.Name, c.Pin = s.name, s.pin
	p, err := pool.New(c)
	if err != nil {
		return err
	}
	defer p.Shutdown(ctx) //nolint:errcheck // it fails only if ctx has ended, which is reported
	run := report.Run{Setup: setup, CPUs: s.report.Machine.Allowed, Workers: p.Parallelism()}
	if run.Placement, err = getPlacement(ctx, p); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	run.Pin = p.Stats().Pin.String() // with the placement: PinAuto may change both later
	fmt.Fprintln(s.progress, run.Title())

	conditions := machine.Watch(run.CPUs)
	for i, j := range jobs {
		fmt.Fprintf(s.progress, "  [%d/%d] %s %d ", i+1, len(jobs), j.name, j.size)
		var result report.Result
		result, err = s.measure(ctx, p, j)
		fmt.Fprintln(s.progress)
		if len(result.Samples) > 0 {
			run.Results = append(run.Results, result)
		}
		if err != nil {
			err = fmt.Errorf("%s %d: %w", j.name, j.size, err)
			break
		}
	}
	stats := p.Stats()
	run.Pool, run.Missing = stats.Name, stats.Missing
	run.Conditions = conditions()
	s.report.Runs = append(s.report.Runs, run)
	return err
}

// getPlacement starts p's workers, and has each ask the kernel where it may run.
func getPlacement(ctx context.Context, p *pool.Pool) (placements []report.WorkerPlacement, err error) {
	var mu sync.Mutex
	err = p.Broadcast(ctx, func(w *pool.Worker) error {
		cpus, err := affinity.Thread()
		mu.Lock()
		defer mu.Unlock()
		placements = append(placements, report.WorkerPlacement{Worker: w.Index(), Node: w.Node(), CPUs: cpus})
		return err
	})
	slices.SortFunc(placements, func(a, b report.WorkerPlacement) int { return a.Worker - b.Worker })
	return placements, err
}
