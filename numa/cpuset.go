package numa

import (
	"errors"
	"fmt"
	"path"

	"github.com/forkjoin/forkjoin/affinity"
)

// applyCpuset fills in t.AllowedCPUs and t.AllowedMems. A cpuset that can't be
// found, or that allows nothing of this machine, restricts nothing.
func (s sysfs) applyCpuset(t *Topology) error {
	dirs := s.findCpusetDirectories()
	cpus, err := s.readCpusetFile(dirs, "cpus")
	if err != nil {
		return err
	}
	t.AllowedCPUs = cpus.Intersect(t.CPUs())
	if t.AllowedCPUs.Len() == 0 {
		t.AllowedCPUs = t.CPUs()
	}
	if !s.containsMask(t.AllowedCPUs) {
		t.AllowedCPUs = s.processCPUs
	}

	mems, err := s.readAllowedMems(dirs)
	if err != nil {
		return err
	}
	var all []int
	for _, n := range t.Nodes {
		if n.MemoryBytes > 0 {
			all = append(all, n.ID)
			if mems.Contains(n.ID) {
				t.AllowedMems = append(t.AllowedMems, n.ID)
			}
		}
	}
	if t.AllowedMems == nil {
		t.AllowedMems = all
	}
	return nil
}

// readAllowedMems prefers the process's status, which is there even in a container
// that mounts no cgroups.
func (s sysfs) readAllowedMems(dirs []string) (affinity.Set, error) {
	const name = "proc/self/status"
	status, _ := s.readText(name)
	list, found := findField(status, "\nMems_allowed_list:")
	if !found {
		return s.readCpusetFile(dirs, "mems")
	}
	mems, err := affinity.Parse(list)
	if err != nil {
		return mems, fmt.Errorf("%s: %w", name, err)
	}
	return mems, nil
}

// readCpusetFile reads the "cpus" or "mems" of the first of dirs that has them, under
// the names of cgroup v2, cgroup v1 and the cpuset file system.
func (s sysfs) readCpusetFile(dirs []string, kind string) (affinity.Set, error) {
	for _, dir := range dirs {
		set, err := s.readSet(
			path.Join(dir, "cpuset."+kind+".effective"),
			path.Join(dir, "cpuset.effective_"+kind), path.Join(dir, "cpuset."+kind),
			path.Join(dir, "effective_"+kind), path.Join(dir, kind))
		if !errors.Is(err, errUnreadable) {
			return set, err
		}
	}
	return affinity.Set{}, nil
}
