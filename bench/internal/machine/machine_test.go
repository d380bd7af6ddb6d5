package machine

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/numa/numatest"
)

// TestDrawCaptures reads each drawing back, and compares it with what hwloc finds.
func TestDrawCaptures(t *testing.T) {
	for _, c := range numatest.Captures(t) {
		t.Run(c.Name, func(t *testing.T) {
			topology, err := numa.Load(c.FS)
			if err != nil {
				t.Fatal(err)
			}
			drawing := Draw(topology, cmp.Or(topology.AllowedCPUs, topology.CPUs()))
			nodes, distances, _ := strings.Cut(drawing, "\ndistance")
			sections, rows := strings.Split(nodes, "\nnode ")[1:], strings.Split(distances, "\n")[1:]
			if len(sections) != len(c.Want.Nodes) {
				t.Fatalf("expected %d nodes in\n%s", len(c.Want.Nodes), drawing)
			}
			var cores int
			var allowed []int
			for i, n := range c.Want.Nodes {
				var cpus []int
				for _, core := range regexp.MustCompile(`\[(\d.*?)\]`).FindAllStringSubmatch(sections[i], -1) {
					cores++
					for word := range strings.FieldsSeq(core[1]) {
						word, barred := strings.CutSuffix(word, "x")
						cpu, _ := strconv.Atoi(word)
						if cpus = append(cpus, cpu); !barred {
							allowed = append(allowed, cpu)
						}
					}
				}
				if slices.Sort(cpus); !strings.HasPrefix(sections[i], fmt.Sprint(n.ID, ":")) || !slices.Equal(cpus, n.CPUs) {
					t.Errorf("expected node %d with CPUs %v, actual %s", n.ID, n.CPUs, sections[i])
				}
				expected := []string{strconv.Itoa(n.ID)}
				for _, to := range c.Want.Nodes {
					expected = append(expected, strconv.Itoa(n.Distances[to.ID]))
				}
				if !slices.Equal(strings.Fields(rows[i]), expected) {
					t.Errorf("distances %q, expected %q", rows[i], expected)
				}
			}
			expected := cmp.Or(affinity.Of(c.Want.AllowedCPUs...), affinity.Of(c.Want.CPUs...))
			if actual := affinity.Of(allowed...); cores != c.Want.Cores || actual != expected {
				t.Errorf("%d cores with CPUs %v allowed, expected %d with %v", cores, actual, c.Want.Cores, expected)
			}
		})
	}
}

func TestDraw(t *testing.T) {
	const expected = `2 nodes, 4 cores, 8 CPUs; allowed: 0-2

node 0: CPUs 0-1,4-5, 16.0 GiB
  cache [0 4x] [1 5x]

node 1: CPUs 2-3,6-7, 16.0 GiB
  cache [2 6x] [3x 7x]

[ ] is a core, with its CPUs; the cores after "cache" share their last-level cache.
x marks a CPU that is not allowed.

distance   0   1
       0  10  16
       1  16  10
`
	if actual := Draw(numatest.Machine(2, 1, 2, 2), affinity.Of(0, 1, 2)); actual != expected {
		t.Errorf("actual\n%sexpected\n%s", actual, expected)
	}
}

func TestNoise(t *testing.T) {
	for _, c := range []struct {
		after    counters
		elapsed  time.Duration
		expected string
	}{
		{counters{busy: 20, own: 19.5}, 10 * time.Second, ""},
		{counters{busy: 20, own: 10}, 10 * time.Second, "other processes took 50% of the CPUs"},
		{counters{busy: 18, own: 18, steal: 2}, 10 * time.Second, "the hypervisor took 10% of the CPUs"},
		{counters{busy: 0.02, own: 0.01}, 20 * time.Millisecond, ""}, // a single tick
	} {
		c.after.at = c.after.at.Add(c.elapsed)
		if actual := c.after.since(counters{}, 2).Noise(); actual != c.expected {
			t.Errorf("%+v: actual %q, expected %q", c.after, actual, c.expected)
		}
	}
}

func TestWatchReadsTheSystem(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems lack some counters")
	}
	m, err := Describe()
	if err != nil {
		t.Fatal(err)
	}
	conditions := Watch(m.Allowed)
	time.Sleep(20 * time.Millisecond)
	if c := conditions(); c.Unknown != "" || c.ContextSwitches < 1 || math.IsNaN(c.Others) {
		t.Errorf("actual %v", c)
	}
}
