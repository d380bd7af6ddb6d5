package numa

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/forkjoin/forkjoin/affinity"
)

// A sysfs reads the kernel's file formats from a tree that holds sys and proc.
type sysfs struct {
	root fs.FS

	// processCPUs is the process's affinity mask if root is this machine's, and
	// otherwise empty. It overrides a file that contradicts it: in a container,
	// lxcfs reports CPUs 6 and 7 as "0-1".
	processCPUs affinity.Set
}

// containsMask reports whether cpus is consistent with s.processCPUs.
func (s sysfs) containsMask(cpus affinity.Set) bool { return s.processCPUs.Difference(cpus).Len() == 0 }

// errUnreadable marks a file that is absent or refused, as opposed to malformed.
// Kernels and sandboxes differ in which files they have.
var errUnreadable = errors.New("missing or unreadable")

// readText returns a file's content without the space and NULs around it.
func (s sysfs) readText(name string) (string, error) {
	data, err := fs.ReadFile(s.root, name)
	if err != nil {
		return "", fmt.Errorf("%w: %w", errUnreadable, err)
	}
	return strings.Trim(string(data), " \t\r\n\x00"), nil
}

// readSet reads a set of ids from the first of the files that is readable.
func (s sysfs) readSet(names ...string) (set affinity.Set, err error) {
	for _, name := range names {
		var text string
		if text, err = s.readText(name); err != nil {
			continue
		}
		parse := affinity.Parse
		switch path.Base(name) {
		case "cpumap", "shared_cpu_map", "thread_siblings", "core_cpus":
			parse = parseMask
		}
		if set, err = parse(text); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
		break
	}
	return set, err
}

// parseMask reads a bit mask written as 32-bit hexadecimal words, highest first,
// such as "0000ff00,000000ff".
func parseMask(mask string) (affinity.Set, error) {
	words := strings.Count(mask, ",") + 1
	if words*32 > affinity.MaxCPU+1 {
		return affinity.Set{}, fmt.Errorf("CPU mask has %d bits, more than %d", words*32, affinity.MaxCPU+1)
	}
	var cpus []int
	for word := range strings.SplitSeq(mask, ",") {
		words--
		bits, err := strconv.ParseUint(word, 16, 32)
		if err != nil {
			return affinity.Set{}, fmt.Errorf("bad CPU mask: %.40q is not a 32-bit hexadecimal word", word)
		}
		for cpu := words * 32; bits != 0; cpu, bits = cpu+1, bits>>1 {
			if bits&1 != 0 {
				cpus = append(cpus, cpu)
			}
		}
	}
	return affinity.Of(cpus...), nil
}

// listNumbered returns, in ascending order, each N for which dir has an entry prefixN.
func (s sysfs) listNumbered(dir, prefix string) ([]int, error) {
	entries, err := fs.ReadDir(s.root, dir)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnreadable, err)
	}
	var ids []int
	for _, e := range entries {
		id, err := strconv.Atoi(strings.TrimPrefix(e.Name(), prefix))
		if err != nil || id < 0 || e.Name() != prefix+strconv.Itoa(id) {
			continue
		}
		if id > affinity.MaxCPU {
			return nil, fmt.Errorf("%s/%s: id is above %d", dir, e.Name(), affinity.MaxCPU)
		}
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return ids, nil
}

// readMemTotal returns the bytes that a meminfo file gives as MemTotal.
func (s sysfs) readMemTotal(name string) (uint64, error) {
	text, err := s.readText(name)
	if err != nil {
		return 0, err
	}
	value, _ := findField(text, "MemTotal:")
	number, inKiB := strings.CutSuffix(value, " kB")
	kib, err := strconv.ParseUint(number, 10, 64-10)
	if err != nil || !inKiB {
		return 0, fmt.Errorf(`%s: MemTotal is %.40q, expected a size such as "1024 kB"`, name, value)
	}
	return kib << 10, nil
}

// findField returns the rest of the line after the first key in text.
func findField(text, key string) (value string, found bool) {
	_, value, found = strings.Cut(text, key)
	value, _, _ = strings.Cut(value, "\n")
	return strings.TrimSpace(value), found
}
