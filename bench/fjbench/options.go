package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/bench/internal/cli"
	"github.com/forkjoin/forkjoin/bench/internal/machine"
	"github.com/forkjoin/forkjoin/bench/internal/workload"
	"github.com/forkjoin/forkjoin/pool"
)

var workloads = slices.Concat(workload.Core, workload.Wide, workload.Blocking, workload.Other)

// options are a command's flags.
type options struct {
	workloads, sizes, forms []string
	jobs                    []job // made from workloads and sizes

	workers []int          // 0 is the pool's default
	cpuSets []affinity.Set // for scale
	mib     int            // for numa
	pin     pool.Pinning
	name    string

	count  int
	time   time.Duration
	record bool
	format string
	paths  map[string]*string // of the files to write, by flag
}

// A job is a workload at one size.
type job struct {
	name string
	size int
	make func() (workload.Instance, error)
}

func getNames(ws ...workload.Workload) (names []string) {
	for _, w := range ws {
		names = append(names, w.Name)
	}
	return names
}

func getFormNames() (names []string) {
	for _, f := range workload.Forms {
		names = append(names, string(f))
	}
	return names
}

func parseOptions(command string, args []string, m machine.Machine, stdout io.Writer) (*options, error) {
	o := &options{
		workloads: getNames(workload.Core...),
		sizes:     []string{"large"},
		forms:     []string{string(workload.Serial), string(workload.Goroutines), string(workload.Pool)},
		format:    "table",
		paths:     map[string]*string{},
	}
	switch command {
	case "blocking":
		o.workloads = getNames(workload.Blocking...)
	case "wide":
		o.workloads, o.sizes, o.forms = append(o.workloads, getNames(workload.Wide...)...), []string{"small", "large"}, getFormNames()
	}
	flags := flag.NewFlagSet(command, flag.ContinueOnError)
	o.defineCommon(flags)
	var help strings.Builder
	help.WriteString(overview)
	if command == "numa" {
		flags.IntVar(&o.mib, "mib", defaultMiB(m.Topology), "the size of the data, in MiB")
	} else {
		o.defineWorkloads(flags)
		help.WriteString("\n\nWorkloads, with their small and large N:")
		for _, w := range workloads {
			fmt.Fprintf(&help, "\n  %-10s %s (%d, %d)", w.Name, w.About, w.Small, w.Large)
		}
	}
	switch command {
	case "scale":
		flags.Func("cpus", "a CPU `list` as for taskset -c; repeat the flag for each step (default 1, 2, 4... cores, then SMT siblings)",
			func(list string) error { return o.addCPUs(list, m.Allowed) })
	case "run", "wide", "blocking":
		flags.Func("workers", "a `list` of pool sizes (default the pool's own; with -html, 1, 2, 4... up to that)", o.setWorkers)
		o.paths["cpuprofile"] = flags.String("cpuprofile", "", "write a CPU profile to this `file`")
		o.paths["trace"] = flags.String("trace", "", "write Go's execution trace to this `file`")
		o.paths["perfetto"] = flags.String("perfetto", "", "write the recording of one workload to this `file`, for ui.perfetto.dev")
	}
	if err := cli.Parse(flags, args, stdout, help.String()); err != nil {
		return nil, err
	}
	if err := o.validateOptions(command, m); err != nil {
		return nil, cli.Usagef("%w", err)
	}
	return o, nil
}

func (o *options) defineCommon(flags *flag.FlagSet) {
	flags.TextVar(&o.pin, "pin", pool.PinAuto, "the pool's `pinning`: auto, cpu, node or none")
	flags.StringVar(&o.name, "name", "fjbench", "the pool's name, for threads, profiles and reports")
	flags.IntVar(&o.count, "count", 3, "samples of each form; benchstat needs at least 6")
	flags.DurationVar(&o.time, "time", 100*time.Millisecond, "how long a sample goes on calling")
	flags.BoolVar(&o.record, "record", false, "record one more call of each workload, and summarize its tasks")
	flags.Func("format", "the `format` of standard output: table (the default), json, or bench for benchstat", func(s string) error {
		if o.format = strings.ToLower(strings.TrimSpace(s)); formats[o.format] == nil {
			return errors.New("expected table, json or bench")
		}
		return nil
	})
	o.paths["html"] = flags.String("html", "", "also write a report with charts to this `file`")
}

func (o *options) defineWorkloads(flags *flag.FlagSet) {
	usage := func(what string, defaults []string) string {
		return fmt.Sprintf("%s (default %s)", what, strings.Join(defaults, ","))
	}
	cli.Choices(flags, &o.workloads, "workloads", usage("what to run", o.workloads), getNames(workloads...))
	cli.Choices(flags, &o.forms, "forms", usage("which ways to run it", o.forms), getFormNames())
	flags.Func("sizes", usage("a `list` of small, large, or values of N", o.sizes), func(list string) error {
		if o.sizes = cli.Fields(list); len(o.sizes) == 0 {
			return errors.New("expected small, large or a number")
		}
		return nil
	})
}

// maxWorkers is the limit of pool.Config.Parallelism.
const maxWorkers = 1<<15 - 1

func (o *options) setWorkers(list string) error {
	o.workers = nil
	for _, word := range cli.Fields(list) {
		n, err := strconv.Atoi(word)
		if err != nil || n < 1 || n > maxWorkers {
			o.workers = nil
			break
		}
		o.workers = append(o.workers, n)
	}
	if o.workers == nil {
		return fmt.Errorf("expected numbers from 1 to %d", maxWorkers)
	}
	return nil
}

func (o *options) addCPUs(list string, allowed affinity.Set) error {
	cpus, err := affinity.Parse(list)
	if err == nil && (cpus.Len() == 0 || cpus.Difference(allowed).Len() > 0) {
		err = fmt.Errorf("expected some of the process's CPUs, %s", allowed)
	}
	o.cpuSets = append(o.cpuSets, cpus)
	return err
}

func (o *options) hasPath(flag string) bool { return o.paths[flag] != nil && *o.paths[flag] != "" }

// validateOptions checks what the flags' own parsers can't, and fills in the defaults that depend on other flags.
func (o *options) validateOptions(command string, m machine.Machine) error {
	switch {
	case o.count < 1:
		return fmt.Errorf("-count is %d, expected at least 1", o.count)
	case o.time < 0:
		return fmt.Errorf("-time is %v, expected 0s or more", o.time)
	case command == "numa" && (o.mib < 1 || o.mib > maxMiB(m.Topology)):
		return fmt.Errorf("-mib is %d, expected 1 to %d", o.mib, maxMiB(m.Topology))
	}
	for _, name := range o.workloads {
		if err := o.addJobs(workloads[slices.Index(getNames(workloads...), name)]); err != nil {
			return err
		}
	}
	if o.hasPath("perfetto") && (len(o.jobs) > 1 || len(o.workers) > 1) {
		return errors.New("-perfetto holds one recording, expected one workload, one size and one number of workers")
	}
	if o.workers == nil {
		if o.workers = []int{0}; o.hasPath("html") && !o.hasPath("perfetto") {
			o.workers = getPoolSizes(min(m.GOMAXPROCS, m.Allowed.Len()))
		}
	}
	o.record = o.record || o.hasPath("html") || o.hasPath("perfetto")
	return nil
}

func (o *options) addJobs(w workload.Workload) error {
	for _, word := range o.sizes {
		size, named := map[string]int{"small": w.Small, "large": w.Large}[word]
		if !named {
			var err error
			if size, err = strconv.Atoi(word); err != nil || size < 1 || size > w.Max {
				return fmt.Errorf("-sizes has %q: for %s, expected small, large, or 1 to %d", word, w.Name, w.Max)
			}
		}
		o.jobs = append(o.jobs, job{w.Name, size, func() (workload.Instance, error) { return w.New(size), nil }})
	}
	return nil
}

// getPoolSizes returns 1, 2, 4 and so on, and last n.
func getPoolSizes(n int) (steps []int) {
	for step := 1; step < n; step *= 2 {
		steps = append(steps, step)
	}
	return append(steps, n)
}
