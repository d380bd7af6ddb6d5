package numa_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/numa/numatest"
)

const sys = "sys/devices/system/"

// A tree is a synthetic root directory, from file name to content.
type tree map[string]string

// makeTree describes top as a kernel would, but for the files that Load should not need.
func makeTree(top *numa.Topology) tree {
	files := tree{sys + "cpu/online": top.CPUs().String()}
	first := func(s affinity.Set) int { return slices.Collect(s.All())[0] }
	for _, n := range top.Nodes {
		dir := fmt.Sprintf("%snode/node%d/", sys, n.ID)
		files[dir+"cpulist"] = n.CPUs.String()
		files[dir+"meminfo"] = fmt.Sprintf("Node %d MemTotal: %d kB", n.ID, n.MemoryBytes>>10)
		for _, to := range top.Nodes {
			files[dir+"distance"] += fmt.Sprint(n.Distances[to.ID], " ")
		}
		for _, core := range n.Cores {
			files[fmt.Sprintf("%scpu/cpu%d/topology/thread_siblings_list", sys, first(core))] = core.String()
		}
		for _, cache := range n.Caches {
			files[fmt.Sprintf("%scpu/cpu%d/cache/index3/shared_cpu_list", sys, first(cache))] = cache.String()
		}
	}
	return files
}

func loadSmallTree(changes tree) (*numa.Topology, error) { return numa.Load(makeSmallRoot(changes)) }

// makeSmallRoot returns two nodes of four CPUs, with some files replaced, or removed by "-".
func makeSmallRoot(changes tree) fs.FS {
	files := makeTree(numatest.Machine(2, 1, 2, 2))
	maps.Copy(files, changes)
	root := fstest.MapFS{}
	for name, text := range files {
		if text != "-" {
			root[name] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
	}
	return root
}

type countingFS struct {
	fs.FS
	opens int
}

func (c *countingFS) Open(name string) (fs.File, error) {
	c.opens++
	return c.FS.Open(name)
}

func TestLoad2048CPUs(t *testing.T) {
	expected, dir := numatest.Machine(16, 8, 8, 2), t.TempDir()
	for name, text := range makeTree(expected) {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	root := &countingFS{FS: os.DirFS(dir)}
	actual, err := numa.Load(root)
	if err != nil || !reflect.DeepEqual(actual, expected) || actual.CPUs().String() != "0-2047" {
		t.Fatalf("got %.200s, %v", fmt.Sprint(actual), err)
	}
	if limit := 3*16 + 2*128 + 1024 + 10; root.opens > limit { // by node, cache and core
		t.Errorf("opened %d files, expected at most %d", root.opens, limit)
	}
}

func TestLoadMalformed(t *testing.T) {
	for name, texts := range map[string][]string{
		"cpu/online":                             {"banana", "0-99999999999", "3-1"},
		"node/node1/cpulist":                     {"\xff\xfe", "-1"},
		"node/node1/meminfo":                     {"-", "", "MemTotal: 1", "MemTotal: -1 kB", "MemTotal: 18014398509481984 kB"},
		"node/node0/distance":                    {"10", "10 20 30", "10 x", "10 -4"},
		"cpu/cpu1/topology/thread_siblings_list": {"1;5"},
		"cpu/cpu0/cache/index3/shared_cpu_list":  {"ff"},
		"node/node99999999":                      {""},
	} {
		for _, text := range texts {
			_, err := loadSmallTree(tree{sys + name: text})
			expectError(t, err, name)
		}
	}
	_, err := loadSmallTree(tree{sys + "cpu/online": ""})
	expectError(t, err, "no CPU is online")
	_, err = numa.Load(nil)
	expectError(t, err, "nil")
	if _, err := numa.Load(fstest.MapFS{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("without /sys: %v", err)
	}
}

func TestLoadEdgeCases(t *testing.T) {
	const v2 = "none /cg cgroup2 rw 0 0"
	for name, c := range map[string]struct {
		changes  tree
		expected string // node 1's CPUs and cores, then the cpuset
	}{
		"plain":            {nil, "2-3,6-7 [2,6 3,7] 0-7 [0 1]"},
		"no distances":     {tree{sys + "node/node0/distance": "-"}, "2-3,6-7 [2,6 3,7] 0-7 [0 1]"},
		"SMT off":          {tree{sys + "cpu/smt/active": "0", sys + "cpu/online": "0-3"}, "2-3 [2 3] 0-3 [0 1]"},
		"CPU in two nodes": {tree{sys + "node/node1/cpulist": "0-7"}, "2-3,6-7 [2,6 3,7] 0-7 [0 1]"},
		"CPU in no node":   {tree{sys + "node/node1/cpulist": "2,6"}, "2,6 [2,6] 0-7 [0 1]"},
		"cgroup v2 alone, controller on the parent": {tree{
			"proc/mounts": v2, "proc/self/cgroup": "0::/a/b", "cg/cpuset.cpus.effective": "0-7",
			"cg/a/cpuset.cpus.effective": "1-2", "cg/a/cpuset.mems.effective": "1",
		}, "2-3,6-7 [2,6 3,7] 1-2 [1]"},
		"container with its own cgroup as the root": {tree{
			"proc/mounts": v2 + "\nnone /v1 cgroup ro,cpuset 0 0", "proc/self/cpuset": "/docker/1f",
			"v1/cpuset.cpus": "6-9", "v1/cpuset.mems": "0",
		}, "2-3,6-7 [2,6 3,7] 6-7 [0]"},
		"no cgroups mounted": {tree{"proc/self/status": "Name:\tx\nMems_allowed_list:\t1"}, "2-3,6-7 [2,6 3,7] 0-7 [1]"},
	} {
		top, err := loadSmallTree(c.changes)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		checkTopology(t, top)
		if actual := fmt.Sprint(top.Nodes[1].CPUs, top.Nodes[1].Cores, top.AllowedCPUs, top.AllowedMems); actual != c.expected {
			t.Errorf("%s: actual %s, expected %s", name, actual, c.expected)
		}
	}
}

func TestDiscover(t *testing.T) {
	allowed, _ := affinity.Allowed()
	top, err := numa.Discover()
	if err != nil || allowed.Difference(top.AllowedCPUs).Len() > 0 {
		t.Fatalf("got %+v, %v, with CPUs %v allowed", top, err, allowed)
	}
	checkTopology(t, top)
	if _, err := os.Stat("/" + sys + "cpu/online"); err == nil && runtime.GOOS == "linux" && top.Guessed {
		t.Error("guessed, though /sys is there")
	}

	top = numa.DiscoverFrom(fstest.MapFS{})
	checkTopology(t, top)
	if !top.Guessed || len(top.Nodes) != 1 || top.CPUs() != allowed || top.Nodes[0].MemoryBytes == 0 {
		t.Errorf("without /sys: actual %+v", top)
	}
}

func TestInconsistentLiteral(t *testing.T) {
	sets := []affinity.Set{affinity.Of(0, 1, 9), {}, affinity.Of(1, 2)}
	top := numa.Topology{Nodes: []numa.Node{
		{ID: 1, CPUs: affinity.Of(0, 1, 2, 3, 4), Cores: sets, Caches: sets, Distances: map[int]int{7: 20}},
		{ID: 0},
	}}
	actual := fmt.Sprint(top.Cores(), top.Caches(), top.Distance(0, 0), top.Distance(0, 1), top.Distance(1, 7), top.Distance(-1, -1))
	if expected := "[0-1 2 3 4] [0-1 2 3-4] 10 -1 -1 -1"; actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestParseMask(t *testing.T) {
	for mask, expected := range map[string]string{
		"0": "", "F": "0-3", "1,80000001": "0,31-32", "1" + strings.Repeat(",00000000", 2047): "65504",
	} {
		if actual, err := numa.ParseMask(mask); err != nil || actual.String() != expected {
			t.Errorf("mask %.20q = %v, %v; expected %s", mask, actual, err, expected)
		}
	}
	for _, mask := range []string{"", "1,", "g", "-1", "100000000", "1" + strings.Repeat(",0", 2048)} {
		_, err := numa.ParseMask(mask)
		expectError(t, err, "CPU mask")
	}
}

func FuzzParseMask(f *testing.F) {
	f.Add("ff")
	f.Add("0000,00ff00ff,80000001")
	f.Fuzz(func(t *testing.T, mask string) {
		s, err := numa.ParseMask(mask)
		if err != nil {
			return
		}
		words := make([]uint32, strings.Count(mask, ",")+1)
		for cpu := range s.All() {
			words[len(words)-1-cpu/32] |= 1 << (cpu % 32)
		}
		for i, word := range strings.Split(strings.ToLower(mask), ",") {
			if strings.TrimLeft(word, "0") != strings.TrimLeft(fmt.Sprintf("%x", words[i]), "0") {
				t.Fatalf("mask %q gave %v", mask, s)
			}
		}
	})
}

func FuzzLoad(f *testing.F) {
	base := makeTree(numatest.Machine(2, 1, 2, 2))
	maps.Copy(base, tree{
		"proc/mounts": "none /cg cgroup2 rw 0 0", "proc/self/cgroup": "0::/a", "proc/self/cpuset": "/a",
		"proc/self/mountinfo": "30 20 0:26 / /cg rw - cgroup2 none rw",
		"proc/self/status":    "Name:\tx\nMems_allowed_list:\t0", "cg/a/cpuset.cpus.effective": "1-2",
		sys + "node/node1/cpumap": "cc", sys + "cpu/smt/active": "1",
	})
	names := slices.Sorted(maps.Keys(base))
	for i, name := range names {
		f.Add(uint8(i), base[name], uint8(i+1), "-")
	}
	f.Fuzz(func(t *testing.T, i uint8, a string, j uint8, b string) {
		files := maps.Clone(base)
		files[names[int(i)%len(names)]], files[names[int(j)%len(names)]] = a, b
		top, err := loadSmallTree(files)
		if err != nil {
			return
		}
		checkTopology(t, top)
		for _, p := range []numa.Policy{numa.Blocked(), numa.Interleaved()} {
			if nodes, _, err := p.ComputeTargets(top, affinity.Set{}); err != nil || len(nodes) == 0 {
				t.Errorf("%v has targets %v, %v", p, nodes, err)
			}
		}
	})
}

func BenchmarkDiscover(b *testing.B) {
	for b.Loop() {
		_, _ = numa.Discover()
	}
}
