package report

import (
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/bench/internal/machine"
	"github.com/forkjoin/forkjoin/bench/internal/workload"
	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool/timeline"
)

// recording has a task that sleeps for a quarter of its time, and a thief on another node.
var recording = timeline.Timeline{Duration: 2000, Events: []timeline.Event{
	{Kind: timeline.Task, Start: 0, End: 2000},
	{Kind: timeline.Park, Start: 0, End: 1000, Worker: 1, Node: 1},
	{Kind: timeline.Steal, Start: 1000, End: 1000, Worker: 1, Node: 1},
	{Kind: timeline.Task, Start: 1000, End: 1505, Worker: 1, Node: 1},
	{Kind: timeline.Task, Start: 1100, End: 1200, Worker: 1, Node: 1, Depth: 1},
	{Kind: timeline.Block, Start: 1500, End: 2000, Depth: 1},
}}

func TestReduce(t *testing.T) {
	tl := Reduce(&recording)
	if tl.Tasks != 3 || tl.MedianTaskNs != 505 || tl.LongestTaskNs != 2000 || !slices.Equal(tl.Steals, []Steals{{1, 0, 1}}) {
		t.Errorf("%d tasks, median %v, longest %v, steals %v", tl.Tasks, tl.MedianTaskNs, tl.LongestTaskNs, tl.Steals)
	}
	if actual, expected := tl.busy(), (1500+505)/2000.0; math.Abs(actual-expected) > 1e-6 {
		t.Errorf("%v workers were busy, expected %v", actual, expected)
	}
	if a, b := tl.Tracks[0], tl.Tracks[1]; a.Busy[199] != 0 || a.Waiting[199] != 1 || b.Busy[115] != 1 || b.Busy[150] != 0.5 || b.Steals[100] != 1 {
		t.Errorf("tracks: %v", tl.Tracks)
	}
	cut := recording
	cut.Dropped = 1
	if actual := Reduce(&cut).Ns; actual != 1500 {
		t.Errorf("with events dropped it ends at %v, expected 1500", actual)
	}
}

func example() *Report {
	topology := numatest.Machine(2, 1, 1, 1)
	return &Report{
		Machine: machine.Machine{CPU: "Z80", Topology: topology, Allowed: topology.CPUs()},
		Memory: &Memory{Bytes: 1 << 20, Pairs: []Access{
			{0, 0, 20, 90, ""}, {0, 1, 10, 140, ""}, {1, 0, 0, 0, "refused"}, {1, 1, 21, 91, ""},
		}},
		Runs: []Run{{
			Pool: "<script>\nBenchmarkX 1 1 ns/op", CPUs: topology.CPUs(), Workers: 2,
			Placement:  []WorkerPlacement{{0, 0, affinity.Of(0)}, {1, 1, affinity.Of(1)}},
			Conditions: machine.Conditions{Seconds: 10, Steal: 0.3},
			Results: []Result{{Workload: "fib", Size: 9, Answer: "34", Timeline: Reduce(&recording),
				Samples: map[workload.Form][]Sample{
					workload.Serial: {{Calls: 1, Ns: 3000}},
					workload.Pool:   {{Calls: 5, Ns: 2000, Steals: 4, RemoteSteals: 3}},
				},
			}},
		}},
	}
}

func TestSummaryComparesWithTheFasterForm(t *testing.T) {
	newResult := func(name string, serial, goroutines, pool float64) Result {
		return Result{Workload: name, Samples: map[workload.Form][]Sample{
			workload.Serial:     {{Ns: serial}},
			workload.Goroutines: {{Ns: goroutines}},
			workload.Pool:       {{Ns: pool, Footprint: workload.Footprint{Bytes: 3 << 20, Threads: 7}}},
		}}
	}
	r := &Report{Runs: []Run{{Workers: 2, Results: []Result{newResult("a", 80, 900, 10), newResult("b", 900, 5, 10)}}}}
	if actual, expected := r.getSummaryTable().Rows[0], []string{"2", "2.00x", "0.50x"}; !slices.Equal(actual, expected) {
		t.Errorf("the summary is %q, expected %q", actual, expected)
	}
	if actual, expected := r.getFootprintTable().Rows[0], []string{"a", "0", "2", "pool", "3.00", "7"}; !slices.Equal(actual, expected) {
		t.Errorf("the footprint is %q, expected %q", actual, expected)
	}
}

func TestFormats(t *testing.T) {
	for name, c := range map[string]struct {
		write     func(*Report, io.Writer) error
		has       []string
		mustAvoid []string
	}{
		"table": {(*Report).WriteTable,
			[]string{"fib 9 2 3.00 µs 2.00 µs 1.50x 4 3 34", "node 0 20.0 10.0 node 1 - 21.0", "missing refused", "fib 9 2 2.00 µs 3 505 ns 2.00 µs 50%"},
			[]string{"\nBenchmarkX", "goroutines"}},
		"bench": {(*Report).WriteBench,
			[]string{"BenchmarkFib/size=9/form=pool-2 5 2000.0 ns/op 0 allocs/op 4.0 steals/op", "BenchmarkMemory/cpus=0/memory=1 1 10000 MB/s"},
			[]string{"\nBenchmarkX"}},
		"json": {(*Report).WriteJSON, []string{`"Allowed": "0-1"`, `"Ns": 3000`}, nil},
		"html": {(*Report).WriteHTML,
			[]string{"&lt;script&gt;", `<circle cx="200" cy="50"`, `d="M0 1H0V0.00H150V1.00H200V1z"`, `node 1<td style="background: rgb(61 143 209 / 60%)">1<td`},
			[]string{"<script", "ZgotmplZ", "NaN", "http"}},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			if err := c.write(example(), &out); err != nil {
				t.Fatal(err)
			}
			for _, expected := range append(c.has, "Z80", "the hypervisor took 30% of the CPUs") {
				if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), expected) {
					t.Errorf("no %q in\n%s", expected, &out)
				}
			}
			for _, bad := range c.mustAvoid {
				if strings.Contains(out.String(), bad) {
					t.Errorf("%q in\n%s", bad, &out)
				}
			}
			if err := c.write(&Report{Machine: example().Machine, Interrupted: true}, io.Discard); err != nil {
				t.Errorf("without results: %v", err)
			}
		})
	}
}
