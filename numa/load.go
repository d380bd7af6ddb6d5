package numa

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/forkjoin/forkjoin/affinity"
)

const (
	cpuDir  = "sys/devices/system/cpu"
	nodeDir = "sys/devices/system/node"
)

// Load reads a topology from root, which holds a Linux machine's sys and proc
// directories or a copy of them. A kernel without NUMA gives one node, 0.
// The error names the file that is missing or malformed.
func Load(root fs.FS) (*Topology, error) {
	if root == nil {
		return nil, errors.New("numa: Load needs a file system that holds sys/ and proc/, not nil")
	}
	t, err := sysfs{root: root}.loadTopology()
	if err != nil {
		return nil, fmt.Errorf("numa: reading the topology: %w", err)
	}
	return t, nil
}

func (s sysfs) loadTopology() (*Topology, error) {
	t, err := s.loadNodes()
	if err != nil {
		return nil, err
	}
	return t, s.groupCPUs(t)
}

// loadNodes reads all but the cores and caches, which are most of the files.
func (s sysfs) loadNodes() (*Topology, error) {
	online, err := s.readOnlineCPUs()
	if err != nil {
		return nil, err
	}
	if online.Len() == 0 {
		return nil, fmt.Errorf("%s: no CPU is online", cpuDir)
	}
	t := new(Topology)
	if t.Nodes, err = s.readNodes(online); err != nil {
		return nil, err
	}
	if err := s.applyCpuset(t); err != nil {
		return nil, err
	}
	return t, nil
}

func (s sysfs) readOnlineCPUs() (affinity.Set, error) {
	online, err := s.readSet(cpuDir + "/online")
	if err == nil && s.containsMask(online) || err != nil && !errors.Is(err, errUnreadable) {
		return online, err
	}
	// The list is missing, as on old kernels, or false. Each CPU has a flag too,
	// unless it can't go offline.
	cpus, err := s.listNumbered(cpuDir, "cpu")
	if err != nil {
		return affinity.Set{}, err
	}
	return affinity.Of(slices.DeleteFunc(cpus, func(cpu int) bool {
		flag, _ := s.readText(fmt.Sprintf("%s/cpu%d/online", cpuDir, cpu))
		return flag == "0"
	})...).Union(s.processCPUs), nil
}

// readNodes reads the nodes, and gives each online CPU to exactly one.
func (s sysfs) readNodes(online affinity.Set) ([]Node, error) {
	ids, err := s.listNumbered(nodeDir, "node")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(ids) == 0 {
		memory, err := s.readMemTotal("proc/meminfo")
		return []Node{makeSingleNode(online, memory)}, err
	}
	nodes := make([]Node, len(ids))
	unassigned := online
	for i, id := range ids {
		n, err := s.readNode(id, ids)
		if err != nil {
			return nil, err
		}
		// A node may list offline CPUs, and under numa=fake those of another node.
		n.CPUs = n.CPUs.Intersect(unassigned)
		unassigned = unassigned.Difference(n.CPUs)
		nodes[i] = n
	}
	// A CPU in mid-hotplug is online and in no node. It is still usable.
	first := max(0, slices.IndexFunc(nodes, func(n Node) bool { return n.CPUs.Len() > 0 }))
	nodes[first].CPUs = nodes[first].CPUs.Union(unassigned)
	return nodes, nil
}

// readNode reads node id, one of ids.
func (s sysfs) readNode(id int, ids []int) (n Node, err error) {
	dir := fmt.Sprintf("%s/node%d/", nodeDir, id)
	n.ID = id
	if n.CPUs, err = s.readSet(dir+"cpulist", dir+"cpumap"); err != nil {
		return n, err
	}
	if n.MemoryBytes, err = s.readMemTotal(dir + "meminfo"); err != nil {
		return n, err
	}
	n.Distances, err = s.readDistances(dir+"distance", ids)
	if errors.Is(err, errUnreadable) {
		n.Distances, err = map[int]int{id: localDistance}, nil
	}
	return n, err
}

// readDistances reads a row of the distance table, which goes by position in ids.
func (s sysfs) readDistances(name string, ids []int) (map[int]int, error) {
	text, err := s.readText(name)
	if err != nil {
		return nil, err
	}
	fields := strings.Fields(text)
	if len(fields) != len(ids) {
		return nil, fmt.Errorf("%s: %d distances for %d nodes", name, len(fields), len(ids))
	}
	row := make(map[int]int, len(ids))
	for i, field := range fields {
		d, err := strconv.ParseUint(field, 10, 16)
		if err != nil {
			return nil, fmt.Errorf("%s: %.40q is not a distance", name, field)
		}
		row[ids[i]] = int(d)
	}
	return row, nil
}

// groupCPUs fills in every node's Cores and Caches.
func (s sysfs) groupCPUs(t *Topology) (err error) {
	smt, _ := s.readText(cpuDir + "/smt/active")
	for i := range t.Nodes {
		n := &t.Nodes[i]
		if smt != "0" {
			if n.Cores, err = partitionCPUs(n.CPUs, s.readSiblings); err != nil {
				return err
			}
		}
		if n.Caches, err = partitionCPUs(n.CPUs, s.readLastLevelCache); err != nil {
			return err
		}
		alone := Topology{Nodes: []Node{*n}}
		n.Cores, n.Caches = alone.Cores(), alone.Caches() // add the CPUs left out
	}
	return nil
}

// partitionCPUs divides cpus by asking one CPU of each group for its members. It leaves
// out those that have no answer.
func partitionCPUs(cpus affinity.Set, readGroup func(cpu int) (affinity.Set, error)) ([]affinity.Set, error) {
	var all []affinity.Set
	rest := cpus
	for cpu := range cpus.All() {
		if !rest.Contains(cpu) {
			continue
		}
		group, err := readGroup(cpu)
		if err != nil && !errors.Is(err, errUnreadable) {
			return nil, err
		}
		if group.Contains(cpu) {
			all = append(all, group.Intersect(rest))
			rest = rest.Difference(group)
		}
	}
	return all, nil
}

// readSiblings goes by the kernel's sets, since core ids repeat even within a package.
func (s sysfs) readSiblings(cpu int) (affinity.Set, error) {
	dir := fmt.Sprintf("%s/cpu%d/topology/", cpuDir, cpu)
	return s.readSet(dir+"thread_siblings_list", dir+"thread_siblings", dir+"core_cpus_list", dir+"core_cpus")
}

// readLastLevelCache relies on the kernel numbering a CPU's caches from the inside out.
func (s sysfs) readLastLevelCache(cpu int) (affinity.Set, error) {
	dir := fmt.Sprintf("%s/cpu%d/cache", cpuDir, cpu)
	indexes, err := s.listNumbered(dir, "index")
	if len(indexes) == 0 {
		return affinity.Set{}, err
	}
	dir = fmt.Sprintf("%s/index%d/", dir, slices.Max(indexes))
	return s.readSet(dir+"shared_cpu_list", dir+"shared_cpu_map")
}
