package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/forkjoin/forkjoin/bench/internal/units"
	"github.com/forkjoin/forkjoin/pool"
)

var pins = []pool.Pinning{pool.PinAuto, pool.PinNone}

// saturations returns a spec for each chosen load among those named, pinned and not.
func (b *bench) saturations(p probe, names ...string) (specs []spec) {
	for _, load := range b.loads {
		for _, pin := range pins {
			// Callers are never pinned.
			if slices.Contains(names, load) && (load != "callers" || pin == pool.PinAuto) {
				specs = append(specs, spec{Load: load, Pin: pin, Probe: p})
			}
		}
	}
	return specs
}

func (s spec) String() string {
	if s.Apart {
		return s.Load + " of another process"
	}
	if s.Load == "goroutines" || s.Load == "callers" {
		return s.Load
	}
	return fmt.Sprintf("%s, pin %v", s.Load, s.Pin)
}

func (s spec) alone() spec {
	s.Probe = noProbe
	return s
}

func (s series) latencies() string {
	return units.Time(s.delay(0.5)) + "\t" + units.Time(s.delay(0.99))
}

func (b *bench) http(ctx context.Context) error {
	plain := spec{Load: "goroutines", Probe: requests}
	apart := spec{Load: "goroutines", Probe: requests, Processes: 2, Apart: true} // the kernel's part of any delay
	rows := append([]spec{plain, apart}, b.saturations(requests, "callers", "forks", "tasks", "groups", "loops")...)
	var specs []spec
	for _, s := range rows {
		specs = append(specs, s, s.alone())
	}
	r, err := b.play(ctx, specs...)
	if err != nil {
		return err
	}
	fmt.Fprintln(b.table, "HTTP beside\tp50\tp99\tof goroutines'\tthroughput\twith no requests")
	for _, s := range rows {
		fmt.Fprintf(b.table, "%v\t%s\t%.0f%%\t%.1f%%\t%.1f%%\n", s, r[s].latencies(), 100*r[s].delay(0.99)/r[plain].delay(0.99),
			r[s].throughput(r[plain]), r[s.alone()].throughput(r[plain.alone()]))
	}
	return nil
}

func (b *bench) timers(ctx context.Context) error {
	specs := append([]spec{{Load: "goroutines", Probe: sleeps}}, b.saturations(sleeps, "callers", "forks")...)
	return b.delays(ctx, "Oversleeping beside", specs)
}

func (b *bench) prompt(ctx context.Context) error {
	return b.delays(ctx, "A submission's wait beside", b.saturations(submissions, "forks", "tasks", "loops"))
}

func (b *bench) delays(ctx context.Context, title string, specs []spec) error {
	r, err := b.play(ctx, specs...)
	if err != nil {
		return err
	}
	fmt.Fprintf(b.table, "%s\tp50\tp99\n", title)
	for _, s := range specs {
		fmt.Fprintf(b.table, "%v\t%s\n", s, r[s].latencies())
	}
	return nil
}

func (b *bench) pools(ctx context.Context) error { return b.sharing(ctx, "Two pools", 2, 1) }

func (b *bench) processes(ctx context.Context) error { return b.sharing(ctx, "Two processes", 1, 2) }

func (b *bench) sharing(ctx context.Context, title string, pools, processes int) error {
	specs := b.saturations(noProbe, "forks", "jobs", "tasks", "loops")
	for i := range specs {
		specs[i].Pools, specs[i].Processes = pools, processes
	}
	r, err := b.play(ctx, specs...)
	if err != nil {
		return err
	}
	fmt.Fprintf(b.table, "%s\tthroughput, pin auto over pin none\n", title)
	for pair := range slices.Chunk(specs, len(pins)) {
		fmt.Fprintf(b.table, "%s\t%.1f%%\n", pair[0].Load, r[pair[0]].throughput(r[pair[1]]))
	}
	return nil
}

func (b *bench) trickle(ctx context.Context) error {
	specs := []spec{{Probe: noProbe}, {Probe: ticks}, {Probe: trickle}, {Probe: trickle, Pin: pool.PinNone}}
	names := []string{"an idle pool", "and a tick a millisecond", "and a task each tick, pin auto", "and a task each tick, pin none"}
	r, err := b.play(ctx, specs...)
	if err != nil {
		return err
	}
	fmt.Fprintln(b.table, "A process with\tuses of a core\tof which the pool")
	for i, s := range specs {
		fmt.Fprintf(b.table, "%s\t%.2f%%\t", names[i], r[s].cpu(nil))
		if s.Probe == trickle {
			fmt.Fprintf(b.table, "%.2f%%", r[s].cpu(r[spec{Probe: ticks}]))
		}
		fmt.Fprintln(b.table)
	}
	return nil
}
