// Package report holds fjbench's results, and writes them in each format.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/bench/internal/machine"
	"github.com/forkjoin/forkjoin/bench/internal/units"
	"github.com/forkjoin/forkjoin/bench/internal/workload"
)

// A Report is everything that one command measured.
type Report struct {
	Machine     machine.Machine
	Memory      *Memory `json:",omitempty"`
	Runs        []Run
	Interrupted bool
}

// Memory is how fast each node's CPUs reach each node's memory.
type Memory struct {
	Bytes      int
	Pairs      []Access
	Conditions machine.Conditions
}

// An Access is one cell of Memory.
type Access struct {
	CPUNode, MemoryNode int
	GBPerSecond         float64 // all the node's workers, reading
	LatencyNs           float64 // one worker, following pointers
	Error               string  `json:",omitempty"`
}

// A Run is what was measured on one pool.
type Run struct {
	Pool       string // its name
	Setup      string `json:",omitempty"` // what sets it apart from runs with as many workers
	CPUs       affinity.Set
	Workers    int
	Pin        string
	Placement  []WorkerPlacement
	Missing    []string `json:",omitempty"`
	Conditions machine.Conditions
	Results    []Result
}

// A WorkerPlacement is where a worker is.
type WorkerPlacement struct {
	Worker, Node int
	CPUs         affinity.Set // as the kernel reports them
}

// A Result is one workload at one size.
type Result struct {
	Workload string
	Size     int
	Answer   string // which every call gave
	Samples  map[workload.Form][]Sample
	Timeline *Timeline `json:",omitempty"`
}

// A Sample has the means of some back-to-back calls.
type Sample struct {
	Calls                            int
	Ns, Allocs, Steals, RemoteSteals float64
	Footprint                        workload.Footprint `json:",omitzero"`
}

func (r Result) getValues(f workload.Form, field func(Sample) float64) (xs []float64) {
	for _, s := range r.Samples[f] {
		xs = append(xs, field(s))
	}
	return xs
}

func (r Result) getTimes(f workload.Form) []float64 {
	return r.getValues(f, func(s Sample) float64 { return s.Ns })
}

// getSpeedup returns how many times as fast as form f the pool was, if both ran.
func (r Result) getSpeedup(f workload.Form) (ratio float64, ok bool) {
	if len(r.Samples[f]) == 0 || len(r.Samples[workload.Pool]) == 0 {
		return 0, false
	}
	return units.Median(r.getTimes(f)) / units.Median(r.getTimes(workload.Pool)), true
}

// getSpeedupOverBest returns the pool's speedup over the faster of serial Go and
// goroutines, if all three ran.
func (r Result) getSpeedupOverBest() (ratio float64, ok bool) {
	overSerial, hasSerial := r.getSpeedup(workload.Serial)
	overGoroutines, hasGoroutines := r.getSpeedup(workload.Goroutines)
	return min(overSerial, overGoroutines), hasSerial && hasGoroutines
}

// getSpread returns half the range of the pool's samples, as a share of their median.
func (r Result) getSpread() float64 {
	ns := r.getTimes(workload.Pool)
	if len(ns) == 0 {
		return 0
	}
	return (slices.Max(ns) - slices.Min(ns)) / 2 / units.Median(ns)
}

func (r Result) getTitle() string { return fmt.Sprintf("%s %d", r.Workload, r.Size) }

// Title names the run among its report's.
func (r Run) Title() string {
	s := fmt.Sprintf("%s on CPUs %s", machine.Plural(r.Workers, "worker"), r.CPUs)
	if r.Setup != "" {
		s += ", " + r.Setup
	}
	return s
}

// Warnings returns the reasons to doubt the figures.
func (r *Report) Warnings() (warnings []string) {
	noise := func(during string, c machine.Conditions) {
		if why := c.Noise(); why != "" {
			warnings = append(warnings, fmt.Sprintf("too noisy to trust (%s): %s", during, why))
		}
	}
	if r.Memory != nil {
		noise("memory", r.Memory.Conditions)
	}
	for _, run := range r.Runs {
		noise(run.Title(), run.Conditions)
	}
	if r.Interrupted {
		warnings = append(warnings, "interrupted: these are the results so far")
	}
	return warnings
}

// WriteJSON writes the report with its warnings, in a form that decodes into a Report.
func (r *Report) WriteJSON(w io.Writer) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	return e.Encode(struct {
		*Report
		Warnings []string
	}{r, r.Warnings()})
}
