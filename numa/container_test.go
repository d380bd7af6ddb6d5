package numa_test

import (
	"fmt"
	"testing"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
)

func TestCpusetIsFoundThroughMountInfo(t *testing.T) {
	const v2 = " rw shared:4 - cgroup2 cgroup2 rw"
	for name, c := range map[string]struct{ mountInfo, group, expected string }{
		"whole hierarchy":            {"30 20 0:26 / /cg" + v2, "/service", "2-3"},
		"mount root":                 {"30 20 0:26 /docker/id /cg" + v2, "/docker/id/service", "2-3"},
		"group is the mount root":    {"30 20 0:26 /service /cg" + v2, "/service", "0-5"},
		"escaped paths":              {`30 20 0:26 /a\134x2db /c\040g` + v2, `/a\x2db`, "4"},
		"later mount of other group": {"30 20 0:26 / /cg" + v2 + "\n31 20 0:26 /serv /other" + v2, "/service", "2-3"},
		"later mount hides earlier":  {"30 20 0:26 / /cg" + v2 + "\n31 30 0:26 /service /cg" + v2, "/service", "0-5"},
		"mount outside namespace":    {"30 20 0:26 /../.. /cg" + v2, "/service", "0-7"},
		"group outside namespace":    {"30 20 0:26 / /cg" + v2, "/../service", "0-7"},
		"cgroup v1":                  {"30 20 0:26 / /cg" + v2 + "\n31 20 0:27 /v1 /other rw - cgroup  rw,cpu,cpuset", "/service", "6"},
		"malformed":                  {"30 20 - cgroup2", "/service", "0-7"},
	} {
		topology, err := loadSmallTree(tree{
			"proc/self/mountinfo": c.mountInfo, "proc/self/cgroup": "0::" + c.group, "proc/self/cpuset": "/v1/job",
			"cg/cpuset.cpus.effective": "0-5", "cg/service/cpuset.cpus.effective": "2-3", "c g/cpuset.cpus.effective": "4",
			"other/cpuset.cpus.effective": "1", "other/job/cpuset.cpus": "6",
		})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if actual := topology.AllowedCPUs.String(); actual != c.expected {
			t.Errorf("%s: AllowedCPUs = %s, expected %s", name, actual, c.expected)
		}
	}
}

func TestAffinityMaskOverridesFiles(t *testing.T) {
	makeCpuset := func(online, cpus string) tree {
		return tree{sys + "cpu/online": online, "proc/mounts": "none /cg cgroup2 rw 0 0", "cg/cpuset.cpus.effective": cpus}
	}
	for name, c := range map[string]struct {
		changes  tree
		mask     affinity.Set
		expected string // node 1's CPUs, then AllowedCPUs
	}{
		"disjoint online list":    {makeCpuset("0-1", "6-7"), affinity.Of(6, 7), "2-3,6-7 6-7"},
		"overlapping online list": {makeCpuset("0-1", "1,7"), affinity.Of(1, 7), "2-3,7 1,7"},
		"false cpuset":            {makeCpuset("0-7", "0-1"), affinity.Of(6, 7), "2-3,6-7 6-7"},
		"taskset":                 {makeCpuset("0-7", "4-7"), affinity.Of(6), "2-3,6-7 4-7"},
	} {
		topology, err := numa.LoadWithMask(makeSmallRoot(c.changes), c.mask)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		checkTopology(t, topology)
		if actual := fmt.Sprint(topology.Nodes[1].CPUs, topology.AllowedCPUs); actual != c.expected {
			t.Errorf("%s: node 1 and AllowedCPUs are %s, expected %s", name, actual, c.expected)
		}
	}
}
