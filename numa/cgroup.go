package numa

import (
	"path"
	"slices"
	"strings"
)

// A cgroupMount is a mount of the hierarchy that has the cpuset controller.
type cgroupMount struct {
	root      string // the cgroup that is mounted, which may not be the hierarchy's root
	directory string
}

// findCpusetDirectories returns the directory of the process's cgroup, then those
// of its ancestors within the mount. An ancestor applies where the controller is
// not enabled at every level.
func (s sysfs) findCpusetDirectories() []string {
	mounts, isV2 := s.readCpusetMounts()
	group := s.readCgroupPath(isV2)
	const maxPathLength = 4096 // the kernel's limit
	if len(group) > maxPathLength {
		return nil
	}
	// A later mount hides an earlier one on the same directory.
	for _, mount := range slices.Backward(mounts) {
		relative, found := strings.CutPrefix(group+"/", strings.TrimSuffix(mount.root, "/")+"/")
		// A path outside the process's cgroup namespace starts with "..".
		if !found || strings.HasPrefix(relative, "../") {
			continue
		}
		var directories []string
		for relative = path.Join("/", relative); ; relative = path.Dir(relative) {
			directories = append(directories, strings.TrimPrefix(path.Join(mount.directory, relative), "/"))
			if relative == "/" {
				return directories
			}
		}
	}
	return nil
}

// readCgroupPath returns the process's cgroup in the cpuset controller's hierarchy.
func (s sysfs) readCgroupPath(isV2 bool) string {
	groups, _ := s.readText("proc/self/cgroup")
	group, found := findField("\n"+groups, "\n0::")
	if !found || !isV2 {
		group, _ = s.readText("proc/self/cpuset")
	}
	return group
}

// readCpusetMounts returns the mounts of the cpuset controller, which belongs to
// cgroup v2 unless a v1 hierarchy has claimed it.
//
// It prefers mountinfo, which has each mount's root and is visible under
// subset=pid. A copy of another machine's files may have only proc/mounts.
func (s sysfs) readCpusetMounts() (mounts []cgroupMount, isV2 bool) {
	table, err := s.readText("proc/self/mountinfo")
	parseLine := parseMountInfoLine
	if err != nil {
		table, _ = s.readText("proc/mounts")
		parseLine = parseMountsLine
	}
	var v1Mounts, v2Mounts []cgroupMount
	for line := range strings.Lines(table) {
		switch mount, fsType, options := parseLine(line); {
		case fsType == "cpuset", fsType == "cgroup" && slices.Contains(strings.Split(options, ","), "cpuset"):
			v1Mounts = append(v1Mounts, mount)
		case fsType == "cgroup2":
			v2Mounts = append(v2Mounts, mount)
		}
	}
	if len(v1Mounts) > 0 {
		return v1Mounts, false
	}
	return v2Mounts, true
}

// parseMountInfoLine parses "30 20 0:26 /root /directory rw shared:4 - type source options".
// The source may be empty. fsType is "" if line is malformed.
func parseMountInfoLine(line string) (mount cgroupMount, fsType, options string) {
	before, after, _ := strings.Cut(line, " - ")
	mountFields, fsFields := strings.Fields(before), strings.Fields(after)
	if len(mountFields) < 5 || len(fsFields) < 2 {
		return cgroupMount{}, "", ""
	}
	mount = cgroupMount{root: mountUnescaper.Replace(mountFields[3]), directory: mountUnescaper.Replace(mountFields[4])}
	return mount, fsFields[0], fsFields[len(fsFields)-1]
}

// parseMountsLine parses "source /directory type options 0 0".
func parseMountsLine(line string) (mount cgroupMount, fsType, options string) {
	fields := strings.Fields(line)
	if len(fields) < 4 {
		return cgroupMount{}, "", ""
	}
	return cgroupMount{root: "/", directory: mountUnescaper.Replace(fields[1])}, fields[2], fields[3]
}

// mountUnescaper undoes the kernel's escaping of paths in a mount table.
var mountUnescaper = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
