package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/forkjoin/forkjoin/bench/internal/report"
	"github.com/forkjoin/forkjoin/bench/internal/workload"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/timeline"
)

// maxEvents bounds a recording, to some tens of megabytes.
const maxEvents = 1 << 18

// runUntilCanceled returns what f does, or ctx's error as soon as there is one. A
// workload can't be stopped halfway, so f may be left to end with the process.
func runUntilCanceled[T any](ctx context.Context, f func() (T, error)) (T, error) {
	var value, zero T
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = f()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return zero, ctx.Err()
	}
}

// measure samples the forms in turn, so that a change in the machine's speed
// affects them alike. If it fails, it returns the samples so far.
func (s *session) measure(ctx context.Context, p *pool.Pool, j job) (report.Result, error) {
	result := report.Result{Workload: j.name, Size: j.size, Samples: map[workload.Form][]report.Sample{}}
	instance, err := runUntilCanceled(ctx, j.make)
	if err != nil {
		return result, err
	}
	result.Answer = instance.Answer()
	for range s.count {
		for _, name := range s.forms {
			form := workload.Form(name)
			if !instance.HasForm(form) {
				continue
			}
			actual, err := runUntilCanceled(ctx, func() (report.Sample, error) {
				pprof.SetGoroutineLabels(pprof.WithLabels(ctx, pprof.Labels("workload", j.name, "form", name)))
				return takeSample(instance, form, p, s.time)
			})
			if err != nil {
				return result, fmt.Errorf("%s form: %w", form, err)
			}
			result.Samples[form] = append(result.Samples[form], actual)
			fmt.Fprint(s.progress, ".")
		}
	}
	if !s.record {
		return result, nil
	}
	recording, err := runUntilCanceled(ctx, func() (*timeline.Timeline, error) { return recordCall(instance, p) })
	if err != nil {
		return result, err
	}
	if result.Timeline = report.Reduce(recording); s.perfetto != nil {
		err = recording.WriteTrace(s.perfetto)
	}
	return result, err
}

// takeSample calls one form for about d, and at least once, and checks every answer.
// A first call that is short beside d only warms up.
func takeSample(in workload.Instance, f workload.Form, p *pool.Pool, d time.Duration) (report.Sample, error) {
	runtime.GC() // so that no form pays for another's garbage
	s, err := timeCalls(in, f, p, 0)
	footprint := in.GetFootprint() // of the call that follows the collection
	if err == nil && s.Ns < float64(d) {
		s, err = timeCalls(in, f, p, d)
	}
	s.Footprint = footprint
	return s, err
}

func timeCalls(in workload.Instance, f workload.Form, p *pool.Pool, d time.Duration) (s report.Sample, err error) {
	var before, after runtime.MemStats
	statsBefore := p.Stats()
	runtime.ReadMemStats(&before)
	var total time.Duration
	for end := time.Now().Add(d); err == nil && (s.Calls == 0 || time.Now().Before(end)); s.Calls++ {
		in.Reset()
		start := time.Now()
		err = in.Run(f, p)
		if total += time.Since(start); err == nil {
			err = in.Check()
		}
	}
	runtime.ReadMemStats(&after)
	stats, n := p.Stats(), float64(s.Calls)
	s.Ns = float64(max(total, 1)) / n
	s.Allocs = float64(after.Mallocs-before.Mallocs) / n
	s.RemoteSteals = float64(stats.RemoteSteals-statsBefore.RemoteSteals) / n
	s.Steals = float64(stats.LocalSteals-statsBefore.LocalSteals)/n + s.RemoteSteals
	return s, err
}

// recordCall records one call of the pool's form.
func recordCall(in workload.Instance, p *pool.Pool) (*timeline.Timeline, error) {
	in.Reset()
	stop, err := p.Record(maxEvents)
	if err != nil {
		return nil, err
	}
	err = in.Run(workload.Pool, p)
	recording := stop()
	if err != nil {
		return nil, err
	}
	return recording, in.Check()
}
