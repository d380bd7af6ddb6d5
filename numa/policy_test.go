package numa_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/numa/numatest"
)

func TestComputeTargets(t *testing.T) {
	for _, c := range []struct {
		capture, taskset string
		policy           numa.Policy
		expected         string // the nodes, then the CPUs that touch each; or the error
	}{
		{"intel-2n-smt", "", numa.Policy{}, "[0 1] [0-7,16-23 8-15,24-31]"},
		{"intel-2n-smt", "9,25", numa.Blocked(), "[1] [9,25]"},
		{"intel-2n-smt", "9,25", numa.Interleaved(), "[0 1] [9,25 9,25]"},
		{"intel-11n-memoryless", "", numa.Blocked(), "[5 8 6 9] [0-1 2-3 4-5 6-7]"},
		{"intel-11n-memoryless", "", numa.OnNode(10), "[10] [2-3]"},
		{"intel-11n-memoryless", "", numa.OnNode(1), "node 1 has no memory; the nodes with usable memory are 5-10"},
		{"amd-8n-cpuset-v1", "0-5", numa.Blocked(), "[1 1 2] [0-1 2-3 5]"},
		{"amd-8n-cgroup-v2", "", numa.Blocked(), "[0 1] [0-3 4-5]"},
		{"amd-8n-cgroup-v2", "", numa.OnNode(6), "node 6 is outside the process's cpuset; the nodes with usable memory are 0-5"},
		{"amd-8n-sparse", "", numa.OnNode(73), "[73] [42-47]"},
		{"amd-8n-sparse", "", numa.OnNode(3), "node 3 does not exist; the nodes with usable memory are 0-2,33-34,45,72-73"},
	} {
		top, err := numa.Load(numatest.Capture(t, c.capture).FS)
		if err != nil {
			t.Fatal(err)
		}
		cpus, _ := affinity.Parse(c.taskset)
		nodes, from, err := c.policy.ComputeTargets(top, cpus)
		actual := strings.TrimSpace(fmt.Sprintln(nodes, from))
		if err != nil {
			actual = err.Error()
		}
		if actual != c.expected {
			t.Errorf("%s on CPUs %q, %v:\n actual %s\nwant %s", c.capture, cpus, c.policy, actual, c.expected)
		}
	}
}
