package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/bench/internal/cli"
	"github.com/forkjoin/forkjoin/bench/internal/report"
	"github.com/forkjoin/forkjoin/bench/internal/workload"
	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool"
)

// TestMain lets the test binary stand in for fjbench, when it is started with a command.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		main()
	}
	os.Exit(m.Run())
}

func runFjbench(t *testing.T, args ...string) (status int, stdout, stderr string) {
	var out, log strings.Builder
	status = cli.Command(run).Run(t.Context(), "fjbench", args, &out, &log)
	return status, out.String(), log.String()
}

func decodeReport(t *testing.T, data string) (r report.Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(data), &r); err != nil {
		t.Fatalf("%v in %q", err, data)
	}
	return r
}

// runOneSample runs a command with one short sample of everything.
func runOneSample(t *testing.T, args ...string) report.Report {
	t.Helper()
	status, stdout, stderr := runFjbench(t, append(args, "-format", " JSON", "-time", "0", "-count", "1")...)
	if status != 0 {
		t.Fatalf("status %d: %s", status, stderr)
	}
	return decodeReport(t, stdout)
}

func TestDefaultWorkloads(t *testing.T) {
	status, stdout, stderr := runFjbench(t, "-sizes", "small", "-time", "1ms")
	if status != 0 || !strings.Contains(stderr, "[9/9] nqueens") {
		t.Fatalf("status %d: %s", status, stderr)
	}
	for _, expected := range append(getNames(workload.Core...), "topology", "worker@CPUs", "steal time", "speed-up", "steals", "vs best", "geometric mean") {
		if !strings.Contains(stdout, expected) {
			t.Errorf("no %q in\n%s", expected, stdout)
		}
	}
}

func TestBlockingReportsTheFootprint(t *testing.T) {
	const taskCount = 1000
	results := runOneSample(t, "blocking", "-sizes", "small").Runs[0].Results
	if len(results) != len(workload.Blocking) {
		t.Fatalf("%d results, expected %d", len(results), len(workload.Blocking))
	}
	blocked := results[slices.Index(getNames(workload.Blocking...), "blocked")]
	for _, form := range []workload.Form{workload.Goroutines, workload.Pool} {
		if footprint := blocked.Samples[form][0].Footprint; footprint.Bytes < taskCount {
			t.Errorf("the %s form's footprint is %+v for %d blocked tasks", form, footprint, taskCount)
		}
	}
}

func TestFlagsChooseWhatRuns(t *testing.T) {
	r := runOneSample(t, "-workloads", " FIB, nqueens\r\n", "-sizes", "6 Small", "-workers", "1,3", "-pin", "None", "-forms", "goroutines,pool")
	var actual []string
	for _, run := range r.Runs {
		actual = append(actual, fmt.Sprint(run.Workers, len(run.Placement), " ", run.Pin))
		for _, result := range run.Results {
			actual = append(actual, result.Answer)
			if len(result.Samples) != 2 || len(result.Samples[workload.Goroutines]) != 1 {
				t.Errorf("samples %v", result.Samples)
			}
		}
	}
	if expected := []string{"1 1 none", "8", "6765", "4", "92", "3 3 none", "8", "6765", "4", "92"}; !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestFiles(t *testing.T) {
	dir := t.TempDir()
	starts := map[string]string{"html": "<!doctype html>", "perfetto": "{", "cpuprofile": "\x1f\x8b", "trace": "go 1."}
	args := []string{"-workloads", "groups", "-sizes", "40"}
	for flag := range starts {
		args = append(args, "-"+flag, filepath.Join(dir, flag))
	}
	if tl := runOneSample(t, args...).Runs[0].Results[0].Timeline; tl == nil || tl.Tasks != 40 {
		t.Errorf("the timeline is %+v, expected one of 40 tasks", tl)
	}
	for flag, start := range starts {
		if data, err := os.ReadFile(filepath.Join(dir, flag)); !bytes.HasPrefix(data, []byte(start)) {
			t.Errorf("-%s wrote %.20q, %v", flag, data, err)
		}
	}
}

func TestBadCommandLines(t *testing.T) {
	for line, cause := range map[string]string{
		"dance":                      `"dance"`,
		"-frob":                      "-frob",
		"run fib":                    `"fib"`,
		"-workloads fob":             "wordcount, query",
		"-workloads ,":               "wordcount, query",
		"-workloads fib -sizes 99":   "1 to 50",
		"-sizes huge":                `"huge"`,
		"-workers 2,0":               "1 to 32767",
		"-pin tight":                 "tight",
		"-format xml":                "table, json or bench",
		"-count 0":                   "at least 1",
		"-time -1s":                  "-1s",
		"-perfetto no/such/dir":      "one workload",
		"-html no/such/dir":          "no/such/dir",
		"scale -cpus 60000":          "60000",
		"scale -cpus 3-1":            "3-1",
		"numa -mib 999999999":        "999999999",
		"topo -root no/such/machine": "no/such/machine",
	} {
		if status, stdout, stderr := runFjbench(t, strings.Fields(line)...); status != 2 || stdout != "" || !strings.Contains(stderr, cause) {
			t.Errorf("%s: status %d, output %q, errors %q, expected 2 and %s", line, status, stdout, stderr, cause)
		}
	}
}

func TestHelp(t *testing.T) {
	for _, line := range []string{"-h", "help", "scale -h", "help numa", "topo --help"} {
		if status, stdout, _ := runFjbench(t, strings.Fields(line)...); status != 0 || !strings.HasPrefix(stdout, "Usage: ") {
			t.Errorf("%s: status %d, output %q", line, status, stdout)
		}
	}
}

// skippedPoolForm is a workload whose pool form does nothing.
type skippedPoolForm struct{ workload.Instance }

func (l skippedPoolForm) Run(f workload.Form, p *pool.Pool) error {
	if f == workload.Pool {
		return nil
	}
	return l.Instance.Run(f, p)
}

func TestWrongAnswerIsAnError(t *testing.T) {
	s := &session{options: &options{forms: getFormNames(), count: 1}, progress: io.Discard}
	err := s.runPool(t.Context(), pool.Config{}, "", []job{
		{"lazy", 1, func() (workload.Instance, error) { return skippedPoolForm{workload.Sum(make([]uint64, 3))}, nil }},
	})
	if expected := "lazy 1: pool form: wrong answer 0, expected 9"; err == nil || err.Error() != expected {
		t.Errorf("got %v, expected %v", err, expected)
	}
}

func TestTopoOfACapture(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, numatest.Capture(t, "amd-8n-cgroup-v2").FS); err != nil {
		t.Fatal(err)
	}
	if _, stdout, stderr := runFjbench(t, "topo", "-root", dir); !strings.Contains(stdout, "32 CPUs; allowed: 0-5\n") {
		t.Errorf("output %q, errors %q", stdout, stderr)
	}
}

func TestSweepFillsCoresBeforeSiblings(t *testing.T) {
	topology := numatest.Machine(2, 1, 3, 2)
	if actual, expected := fmt.Sprint(getCPUSets(topology, topology.CPUs())), "[0 0-1 0-3 0-5 0-7 0-11]"; actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
	if actual, expected := fmt.Sprint(getCPUSets(topology, affinity.Of(1, 7, 8))), "[1 1,8 1,7-8]"; actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestNUMA(t *testing.T) {
	r := runOneSample(t, "numa", "-mib", "1")
	if len(r.Memory.Pairs) == 0 || len(r.Runs) != 4 {
		t.Fatalf("%d pairs of nodes and %d runs", len(r.Memory.Pairs), len(r.Runs))
	}
	for _, a := range r.Memory.Pairs {
		if a.Error == "" && !(a.GBPerSecond > 0 && a.LatencyNs > 0) {
			t.Errorf("got %+v", a)
		}
	}
	for _, run := range r.Runs {
		if len(run.Results) != 2 {
			t.Errorf("%s has %d results, expected 2", run.Setup, len(run.Results))
		}
	}
}

func TestChainIsOneCycle(t *testing.T) {
	const links = 100
	words := make([]uint64, links*lineWords)
	buildChain(words)
	for hops := 1; hops <= links; hops++ {
		if back := followChain(words, 0, hops) == 0; back != (hops == links) {
			t.Fatalf("back at the start after %d hops: %v", hops, back)
		}
	}
}
