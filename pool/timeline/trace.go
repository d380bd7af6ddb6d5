package timeline

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"time"
)

// WriteTrace writes t as Chrome trace JSON, which ui.perfetto.dev opens. The
// pool shows as a process, and each worker as one of its threads.
func (t *Timeline) WriteTrace(w io.Writer) error {
	name, err := json.Marshal(t.Pool)
	if err != nil {
		return err
	}
	b := bufio.NewWriter(w) // keeps the first error for Flush
	fmt.Fprintf(b, `{"displayTimeUnit":"ns","otherData":{"dropped":%d},"traceEvents":[`+"\n", t.Dropped)
	fmt.Fprintf(b, `{"ph":"M","pid":1,"name":"process_name","args":{"name":%s}}`, name)

	// An index may pass from a worker that has exited to one of another kind or node.
	threads := make(map[track]int)
	for _, e := range t.Events {
		tr := track{e.Worker, e.Node, e.Caller}
		tid, known := threads[tr]
		if !known {
			tid = len(threads) + 2 // 1 would be the process's main thread
			threads[tr] = tid
			fmt.Fprintf(b, ",\n"+`{"ph":"M","pid":1,"tid":%d,"name":"thread_name","args":{"name":"%v"}}`, tid, tr)
		}
		fmt.Fprintf(b, ",\n"+`{"pid":1,"tid":%d,"name":"%v","ts":%.3f,`, tid, e.Kind, toMicroseconds(e.Start))
		if e.Kind == Steal {
			fmt.Fprintf(b, `"ph":"i","s":"t","args":{"cpu":%d,"victim":%d,"victim_node":%d}}`, e.CPU, e.Victim, e.VictimNode)
		} else {
			fmt.Fprintf(b, `"ph":"X","dur":%.3f,"args":{"cpu":%d}}`, toMicroseconds(e.End-e.Start), e.CPU)
		}
	}
	fmt.Fprint(b, "\n]}\n")
	return b.Flush()
}

// A track is a row of the trace.
type track struct {
	worker, node int
	caller       bool
}

func (t track) String() string {
	if t.caller {
		return fmt.Sprintf("caller %d, node %d", t.worker, t.node)
	}
	return fmt.Sprintf("worker %d, node %d", t.worker, t.node)
}

func toMicroseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
