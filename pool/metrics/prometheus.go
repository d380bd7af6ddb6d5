package metrics

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/forkjoin/forkjoin/pool"
)

// WritePrometheus writes stats in Prometheus's text format, version 0.0.4.
//
// Each series has its pool's name as the label "pool". Bytes that are not UTF-8
// become U+FFFD, and pools with the same name are distinguished as "name",
// "name#2" and so on, since Prometheus would drop their series.
func WritePrometheus(w io.Writer, stats ...pool.Stats) error {
	names := buildLabelValues(stats)
	b := bufio.NewWriter(w) // keeps the first error for Flush
	for _, f := range families {
		kind := "gauge"
		if strings.HasSuffix(f.name, "_total") {
			kind = "counter"
		}
		fmt.Fprintf(b, "# HELP forkjoin_%s %s\n# TYPE forkjoin_%[1]s %[3]s\n", f.name, f.help, kind)
		for i := range stats {
			for _, s := range f.samples(&stats[i]) {
				fmt.Fprintf(b, "forkjoin_%s{pool=\"%s\"%s} %d\n", f.name, names[i], s.labels, s.value)
			}
		}
	}
	return b.Flush()
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// buildLabelValues returns the pools' names, distinct and escaped.
func buildLabelValues(stats []pool.Stats) []string {
	values := make([]string, len(stats))
	uses := make(map[string]int)
	for i := range stats {
		name := strings.ToValidUTF8(stats[i].Name, "\uFFFD")
		value := name
		for uses[value] > 0 {
			uses[name]++
			value = fmt.Sprintf("%s#%d", name, uses[name])
		}
		uses[value]++
		values[i] = escaper.Replace(value)
	}
	return values
}

// A sample is one series of a pool. Its labels each start with a comma.
type sample struct {
	labels string
	value  uint64
}

func newSingleSample[N int | uint64](value N) []sample { return []sample{{value: uint64(value)}} }

type stats = *pool.Stats

// families has no series by worker, since a pool can create thousands of short-lived workers.
var families = []struct {
	name, help string
	samples    func(stats) []sample
}{
	{"info", "Always 1; the labels give the pool's state and the pinning in effect.", collectInfo},
	{"parallelism", "Tasks that may run at once.", func(s stats) []sample { return newSingleSample(s.Parallelism) }},
	{"workers", "The pool's own goroutines.", func(s stats) []sample { return newSingleSample(s.Workers) }},
	{"spare_workers", "Extra workers that compensate for blocked ones.", func(s stats) []sample { return newSingleSample(s.Spares) }},
	{"active_workers", "Workers and callers that are running tasks.", func(s stats) []sample { return newSingleSample(s.Active) }},
	{"blocked_workers", "Workers and callers that are waiting inside a task.", func(s stats) []sample { return newSingleSample(s.Blocked) }},
	{"queued_tasks", "Tasks and forks that have not started.", func(s stats) []sample { return newSingleSample(s.Queued) }},
	{"missing_features", "System and runtime features that are unavailable to the pool.", func(s stats) []sample { return newSingleSample(len(s.Missing)) }},
	{"node_parallelism", "A NUMA node's share of the parallelism.", collectNodeShares},
	{"tasks_total", "Tasks started; of forks, only the stolen ones.", func(s stats) []sample { return newSingleSample(s.Tasks) }},
	{"steals_total", "Steals, by the smallest topology level that thief and victim share.", collectSteals},
	{"remote_steals_total", "Steals by a node's workers from another node's.", collectRemoteSteals},
	{"panics_total", "Panics passed to OnPanic.", func(s stats) []sample { return newSingleSample(s.Panics) }},
	{"stalls_total", "Workers found blocked outside Block.", func(s stats) []sample { return newSingleSample(s.Stalls) }},
	{"spares_denied_total", "Times that work waited because of the limit on spare workers.", func(s stats) []sample { return newSingleSample(s.SparesDenied) }},
	{"wakes_total", "Workers woken or started.", func(s stats) []sample { return newSingleSample(s.Wakes) }},
	{"steal_probes_total", "Workers whose queues a thief probed.", func(s stats) []sample { return newSingleSample(s.StealProbes) }},
	{"wake_probes_total", "Workers whose queues were probed before a wake-up.", func(s stats) []sample { return newSingleSample(s.WakeProbes) }},
	{"cas_retries_total", "Retries on control words and deque indices.", func(s stats) []sample { return newSingleSample(s.CASRetries) }},
	{"membarriers_total", "Calls of membarrier.", func(s stats) []sample { return newSingleSample(s.Membarriers) }},
}

func collectInfo(s stats) []sample {
	return []sample{{fmt.Sprintf(`,state="%v",pin="%v"`, s.State, s.Pin), 1}}
}

func collectNodeShares(s stats) (samples []sample) {
	for _, n := range s.Nodes {
		samples = append(samples, sample{fmt.Sprintf(`,node="%d"`, n.Node), uint64(n.Share)})
	}
	return samples
}

func collectSteals(s stats) []sample {
	return []sample{
		{`,within="cache"`, s.CacheSteals},
		{`,within="node"`, s.LocalSteals - s.CacheSteals},
		{`,within="machine"`, s.RemoteSteals},
	}
}

func collectRemoteSteals(s stats) (samples []sample) {
	for _, n := range s.Nodes {
		for _, from := range n.Steals {
			samples = append(samples, sample{fmt.Sprintf(`,node="%d",from="%d"`, n.Node, from.From), from.Count})
		}
	}
	return samples
}
