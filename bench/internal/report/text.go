package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/forkjoin/forkjoin/bench/internal/workload"
)

// WriteTable writes the report for a terminal.
func (r *Report) WriteTable(out io.Writer) error {
	w := bufio.NewWriter(out)
	writeFacts(w, r.getFacts())
	writeFacts(w, r.Memory.getFacts())
	for _, run := range r.Runs {
		fmt.Fprintln(w)
		writeFacts(w, run.getFacts())
	}
	for _, t := range r.getTables() {
		fmt.Fprintf(w, "\n%s\n", t.Title)
		tw := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		for _, row := range append([][]string{t.Head}, t.Rows...) {
			fmt.Fprintln(tw, strings.Join(row, "\t"))
		}
		tw.Flush()
	}
	for _, warning := range r.Warnings() {
		fmt.Fprintf(w, "\nwarning: %s\n", warning)
	}
	return w.Flush()
}

func writeFacts(w io.Writer, facts []fact) {
	const width = 110
	for _, f := range facts {
		line := fmt.Sprintf("%-10s", f.Key)
		for word := range strings.FieldsSeq(f.Value) {
			if len(line)+len(word) >= width {
				fmt.Fprintln(w, line)
				line = strings.Repeat(" ", 10)
			}
			line += " " + word
		}
		fmt.Fprintln(w, line)
	}
}

// WriteBench writes a line for each sample, as go test -bench does. What differs
// from run to run is in comments, since benchstat compares only lines whose
// "key: value" settings agree.
func (r *Report) WriteBench(out io.Writer) error {
	w := bufio.NewWriter(out)
	comment := func(facts []fact) {
		for _, f := range facts {
			fmt.Fprintf(w, "# %s: %s\n", f.Key, strings.Join(strings.Fields(f.Value), " "))
		}
	}
	fmt.Fprintf(w, "goos: %s\ngoarch: %s\ncpu: %s\n", r.Machine.OS, r.Machine.Arch, r.Machine.CPU)
	comment(r.getFacts())
	if comment(r.Memory.getFacts()); r.Memory != nil {
		for _, a := range r.Memory.Pairs {
			if a.Error == "" {
				fmt.Fprintf(w, "BenchmarkMemory/cpus=%d/memory=%d\t1\t%.0f MB/s\t%.1f ns/read\n",
					a.CPUNode, a.MemoryNode, 1000*a.GBPerSecond, a.LatencyNs)
			}
		}
	}
	for _, run := range r.Runs {
		comment(run.getFacts())
		for _, result := range run.Results {
			run.writeBench(w, result)
		}
	}
	for _, warning := range r.Warnings() {
		comment([]fact{{"warning", warning}})
	}
	return w.Flush()
}

func (r *Run) writeBench(w io.Writer, result Result) {
	name := fmt.Sprintf("Benchmark%s%s/size=%d", strings.ToUpper(result.Workload[:1]), result.Workload[1:], result.Size)
	if r.Setup != "" {
		name += "/" + strings.ReplaceAll(r.Setup, " ", "/")
	}
	for _, f := range workload.Forms {
		for _, s := range result.Samples[f] {
			fmt.Fprintf(w, "%s/form=%s-%d\t%d\t%.1f ns/op\t%.0f allocs/op\t%.1f steals/op\n",
				name, f, r.Workers, s.Calls, s.Ns, s.Allocs, s.Steals)
		}
	}
}
