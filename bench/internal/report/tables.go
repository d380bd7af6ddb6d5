package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/forkjoin/forkjoin/bench/internal/machine"
	"github.com/forkjoin/forkjoin/bench/internal/units"
	"github.com/forkjoin/forkjoin/bench/internal/workload"
)

// A table is what the text and HTML forms both show.
type table struct {
	Title string
	Head  []string
	Rows  [][]string
}

// dropEmptyColumns returns t without the columns that have nothing in them.
func (t table) dropEmptyColumns() table {
	for col := range slices.Backward(t.Head) {
		if !slices.ContainsFunc(t.Rows, func(row []string) bool { return row[col] != "" }) {
			t.Head = slices.Delete(t.Head, col, col+1)
			for i, row := range t.Rows {
				t.Rows[i] = slices.Delete(row, col, col+1)
			}
		}
	}
	return t
}

// A point is a result with the run that it is from.
type point struct {
	run *Run
	Result
}

// groupResults returns the results, grouped by workload and size.
func (r *Report) groupResults() (all [][]point) {
	for i, run := range r.Runs {
		for _, result := range run.Results {
			at := slices.IndexFunc(all, func(s []point) bool { return s[0].getTitle() == result.getTitle() })
			if at < 0 {
				at, all = len(all), append(all, nil)
			}
			all[at] = append(all[at], point{&r.Runs[i], result})
		}
	}
	return all
}

// getTables returns those that have any rows.
func (r *Report) getTables() []table {
	all := append(r.Memory.getTables(), r.getTimeTable(), r.getSummaryTable(), r.getFootprintTable(), r.getTaskTable())
	return slices.DeleteFunc(all, func(t table) bool { return len(t.Rows) == 0 })
}

var pointHead = []string{"workload", "size", "workers", "setup"}

func (p point) getCells() []string {
	return []string{p.Workload, strconv.Itoa(p.Size), strconv.Itoa(p.run.Workers), p.run.Setup}
}

func (r *Report) getTimeTable() table {
	t := table{Title: "Time for one call", Head: slices.Clone(pointHead)}
	for _, f := range workload.Forms {
		t.Head = append(t.Head, string(f))
	}
	t.Head = append(t.Head, "±", "speed-up", "vs goroutines", "vs best", "steals", "remote", "answer (checked)")
	for _, p := range slices.Concat(r.groupResults()...) {
		row := p.getCells()
		for _, f := range workload.Forms {
			row = append(row, formatMedian(p.getTimes(f), units.Time))
		}
		var spread, remote string
		if len(p.Samples[workload.Pool]) > 1 {
			spread = formatPercent(p.getSpread())
		}
		if len(p.run.getNodes()) > 1 {
			remote = formatMedian(p.getValues(workload.Pool, func(s Sample) float64 { return s.RemoteSteals }), formatInteger)
		}
		steals := formatMedian(p.getValues(workload.Pool, func(s Sample) float64 { return s.Steals }), formatInteger)
		t.Rows = append(t.Rows, append(row, spread, p.formatSpeedup(workload.Serial), p.formatSpeedup(workload.Goroutines),
			formatRatio(p.getSpeedupOverBest()), steals, remote, p.Answer))
	}
	return t.dropEmptyColumns()
}

func (r *Report) getSummaryTable() table {
	t := table{Title: "The pool against the best of serial Go and goroutines", Head: []string{"workers", "setup", "geometric mean", "lowest"}}
	for _, run := range r.Runs {
		count, logSum, lowest := 0, 0.0, math.Inf(1)
		for _, result := range run.Results {
			if ratio, ok := result.getSpeedupOverBest(); ok {
				count, logSum, lowest = count+1, logSum+math.Log(ratio), min(lowest, ratio)
			}
		}
		if count > 1 {
			mean := math.Exp(logSum / float64(count))
			t.Rows = append(t.Rows, []string{strconv.Itoa(run.Workers), run.Setup, formatRatio(mean, true), formatRatio(lowest, true)})
		}
	}
	return t.dropEmptyColumns()
}

// getFootprintTable has the highest of the samples, since later calls reuse threads.
func (r *Report) getFootprintTable() table {
	t := table{Title: "Added to the process while all tasks are blocked", Head: append(slices.Clone(pointHead), "form", "MiB", "threads")}
	for _, p := range slices.Concat(r.groupResults()...) {
		for _, f := range workload.Forms {
			var peak workload.Footprint
			for _, s := range p.Samples[f] {
				peak.Bytes, peak.Threads = max(peak.Bytes, s.Footprint.Bytes), max(peak.Threads, s.Footprint.Threads)
			}
			if peak.Bytes > 0 {
				t.Rows = append(t.Rows, append(p.getCells(), string(f), units.Number(float64(peak.Bytes)/(1<<20)), strconv.FormatInt(peak.Threads, 10)))
			}
		}
	}
	return t.dropEmptyColumns()
}

func (r *Report) getTaskTable() table {
	t := table{
		Title: "One recorded call",
		Head:  append(slices.Clone(pointHead), "recorded", "tasks", "median task", "longest task", "busy", "events dropped"),
	}
	for _, p := range slices.Concat(r.groupResults()...) {
		if tl := p.Timeline; tl != nil {
			var dropped string
			if tl.Dropped > 0 {
				dropped = strconv.Itoa(tl.Dropped)
			}
			t.Rows = append(t.Rows, append(p.getCells(), units.Time(tl.Ns), strconv.Itoa(tl.Tasks), units.Time(tl.MedianTaskNs),
				units.Time(tl.LongestTaskNs), formatPercent(tl.busy()/float64(p.run.Workers)), dropped))
		}
	}
	return t.dropEmptyColumns()
}

func (m *Memory) getTables() []table {
	if m == nil {
		return nil
	}
	matrix := func(title string, value func(Access) float64) table {
		t := table{Title: title, Head: []string{"CPUs of"}}
		for i, a := range m.Pairs {
			if i == 0 || a.CPUNode != m.Pairs[i-1].CPUNode {
				t.Rows = append(t.Rows, []string{fmt.Sprint("node ", a.CPUNode)})
			}
			if len(t.Rows) == 1 {
				t.Head = append(t.Head, fmt.Sprint("memory ", a.MemoryNode))
			}
			cell, row := "-", &t.Rows[len(t.Rows)-1]
			if a.Error == "" {
				cell = units.Number(value(a))
			}
			*row = append(*row, cell)
		}
		return t
	}
	return []table{
		matrix(fmt.Sprintf("Read bandwidth over %d MiB, GB/s", m.Bytes>>20), func(a Access) float64 { return a.GBPerSecond }),
		matrix("Latency of a random read, ns", func(a Access) float64 { return a.LatencyNs }),
	}
}

// A fact is a line of a report's heading.
type fact struct{ Key, Value string }

// getFacts describes the machine.
func (r *Report) getFacts() []fact {
	m := r.Machine
	return []fact{
		{"cpu", m.CPU},
		{"topology", machine.Summary(m.Topology, m.Allowed)},
		{"software", fmt.Sprintf("%s %s/%s, GOMAXPROCS %d, csrc kernel %s", m.Go, m.OS, m.Arch, m.GOMAXPROCS, m.Kernel)},
		{"features", strings.Join(m.Features, " ")},
	}
}

func (m *Memory) getFacts() []fact {
	if m == nil {
		return nil
	}
	facts := []fact{{"memory", m.Conditions.String()}}
	for _, a := range m.Pairs {
		if f := (fact{"missing", a.Error}); a.Error != "" && !slices.Contains(facts, f) {
			facts = append(facts, f)
		}
	}
	return facts
}

// getFacts describes the pool, and the conditions that it ran in.
func (r *Run) getFacts() []fact {
	facts := []fact{{"pool", fmt.Sprintf("%q, %s, pin %s", r.Pool, r.Title(), r.Pin)}}
	for _, node := range r.getNodes() {
		var placements []string
		for _, s := range r.Placement {
			if s.Node == node {
				placements = append(placements, fmt.Sprintf("%d@%s", s.Worker, s.CPUs))
			}
		}
		facts = append(facts, fact{fmt.Sprint("node", node), "worker@CPUs " + strings.Join(placements, " ")})
	}
	for _, m := range r.Missing {
		facts = append(facts, fact{"missing", m})
	}
	return append(facts, fact{"conditions", r.Conditions.String()})
}

// getNodes returns the ids of those that have workers, in order.
func (r *Run) getNodes() (ids []int) {
	for _, s := range r.Placement {
		ids = append(ids, s.Node)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (r Result) formatSpeedup(f workload.Form) string { return formatRatio(r.getSpeedup(f)) }

func formatRatio(ratio float64, isKnown bool) string {
	if !isKnown {
		return ""
	}
	return units.Number(ratio) + "x"
}

func formatMedian(xs []float64, format func(float64) string) string {
	if len(xs) == 0 {
		return ""
	}
	return format(units.Median(xs))
}

func formatInteger(x float64) string { return fmt.Sprintf("%.0f", x) }
func formatPercent(x float64) string { return formatInteger(100*x) + "%" }
