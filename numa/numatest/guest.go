package numatest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/forkjoin/forkjoin/affinity"
)

// Guest returns the shape of the QEMU guest that .ci/numa-guest started for this
// process: "2x2", "4x2", "odd" or "smt". Anywhere else it skips the test.
// Everything in this package that changes the machine calls it first.
func Guest(tb testing.TB) (shape string) {
	tb.Helper()
	// A stray variable on a real machine must not be enough.
	shape = os.Getenv("NUMA_GUEST")
	cmdline, _ := os.ReadFile("/proc/cmdline")
	if shape == "" || !slices.Contains(strings.Fields(string(cmdline)), "forkjoin.guest") {
		tb.Skip("this test runs only under .ci/numa-guest")
	}
	return shape
}

const cgroupRoot = "/sys/fs/cgroup"

// A Cgroup is a control group in the guest that holds this process.
type Cgroup struct {
	tb  testing.TB
	dir string
}

// EnterCgroup moves the process into a new cgroup, without limits, until the test ends.
func EnterCgroup(tb testing.TB) *Cgroup {
	tb.Helper()
	Guest(tb)
	current, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		tb.Fatal(err)
	}
	former := filepath.Join(cgroupRoot, strings.TrimPrefix(strings.TrimSpace(string(current)), "0::"))
	dir, err := os.MkdirTemp(cgroupRoot, "test")
	if err != nil {
		tb.Fatal(err)
	}
	pid := strconv.Itoa(os.Getpid())
	write(tb, filepath.Join(dir, "cgroup.procs"), pid)
	tb.Cleanup(func() {
		write(tb, filepath.Join(former, "cgroup.procs"), pid)
		_ = os.Remove(dir) // busy while a thread is still exiting, and harmless
	})
	return &Cgroup{tb, dir}
}

// SetCPUs sets the CPUs of the group's cpuset. To lift the limit, name them all.
func (c *Cgroup) SetCPUs(cpus affinity.Set) {
	c.tb.Helper()
	write(c.tb, filepath.Join(c.dir, "cpuset.cpus"), cpus.String())
}

// SetMems sets the memory nodes of the group's cpuset.
func (c *Cgroup) SetMems(nodes ...int) {
	c.tb.Helper()
	write(c.tb, filepath.Join(c.dir, "cpuset.mems"), affinity.Of(nodes...).String())
}

// SetQuota sets cpu.max to the time of so many CPUs. Zero lifts the limit.
func (c *Cgroup) SetQuota(cpus float64) {
	c.tb.Helper()
	const period = 100_000 // microseconds
	quota := "max"
	if cpus != 0 {
		quota = strconv.Itoa(int(cpus * period))
	}
	write(c.tb, filepath.Join(c.dir, "cpu.max"), fmt.Sprint(quota, " ", period))
}

// SetOnline takes one of the guest's CPUs offline, or brings it back. It is
// online again when the test ends. CPU 0 can't go offline.
func SetOnline(tb testing.TB, cpu int, online bool) {
	tb.Helper()
	Guest(tb)
	name := fmt.Sprintf("/sys/devices/system/cpu/cpu%d/online", cpu)
	if online {
		write(tb, name, "1")
		return
	}
	write(tb, name, "0")
	tb.Cleanup(func() { write(tb, name, "1") })
}

func write(tb testing.TB, name, value string) {
	tb.Helper()
	if err := os.WriteFile(name, []byte(value+"\n"), 0o644); err != nil {
		tb.Fatalf("setting %q: %v", value, err)
	}
}
