//go:build guest && linux

package numa_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool"
)

// runWithMemoryPolicy is numatest.Subprocess with a child that inherits a policy
// for one node, as under numactl.
func runWithMemoryPolicy(t *testing.T, mode uintptr, node int) (isChild bool) {
	t.Helper()
	if getMempolicy(t, 0, 0) != unix.MPOL_DEFAULT {
		return true
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	mask := uint64(1) << node
	_, _, errno := unix.Syscall(unix.SYS_SET_MEMPOLICY, mode, uintptr(unsafe.Pointer(&mask)), 64)
	if errno != 0 {
		t.Fatal("set_mempolicy: ", errno)
	}
	defer func() { _, _, _ = unix.Syscall(unix.SYS_SET_MEMPOLICY, unix.MPOL_DEFAULT, 0, 0) }()
	return numatest.Subprocess(t)
}

// expectThreadPolicies fails unless every thread has the policy that numa_maps prints as expected.
func expectThreadPolicies(t *testing.T, expected string) {
	t.Helper()
	paths, _ := filepath.Glob("/proc/self/task/*/numa_maps")
	if len(paths) == 0 {
		t.Fatal("no thread has a numa_maps file")
	}
	for _, path := range paths {
		mappings, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if actual := string(bytes.Fields(mappings)[1]); actual != expected {
			t.Errorf("%s has policy %s, expected %s", path, actual, expected)
		}
	}
}

func TestGuestBindingPolicyLimitsPlacement(t *testing.T) {
	node := requireGuest(t).getLastMemoryNode()
	if !runWithMemoryPolicy(t, unix.MPOL_BIND, node) {
		return
	}
	if topology, _ := numa.Discover(); !slices.Equal(topology.AllowedMems, []int{node}) {
		t.Errorf("AllowedMems = %v, expected [%d]", topology.AllowedMems, node)
	}
	for _, policy := range []numa.Policy{numa.Blocked(), numa.Interleaved(), numa.OnNode(node)} {
		xs := mustMake[byte](t, 1<<20, policy)
		checkBlocks(t, xs, node)
		mustPlace(t, xs, policy)
		checkBlocks(t, xs, node)
	}
	_, err := numa.Make[byte](1<<20, numa.OnNode(0))
	expectError(t, err, "memory policy")
	expectThreadPolicies(t, fmt.Sprint("bind:", node))
}

func TestGuestDefaultPolicySurvivesPlacement(t *testing.T) {
	s := requireGuest(t)
	if !runWithMemoryPolicy(t, unix.MPOL_INTERLEAVE, s.getLastMemoryNode()) {
		return
	}
	checkBlocks(t, mustMake[byte](t, 3<<20, numa.Blocked()), s.blocks...)
	expectThreadPolicies(t, fmt.Sprint("interleave:", s.getLastMemoryNode()))
}

func TestGuestPlacementThreadsFollowAGrowingCpuset(t *testing.T) {
	requireGuest(t)
	topology, _ := numa.Discover()
	if !numatest.Subprocess(t) { // other tests leave threads with a requested mask
		return
	}
	group := numatest.EnterCgroup(t)
	group.SetCPUs(affinity.Of(0, 1))
	mustMake[byte](t, 1<<20, numa.Blocked())
	group.SetCPUs(topology.CPUs())
	checkNoPolicyOrPin(t)
}

// lxcfs mounts a file over cpu/online that has only the number of CPUs right.
func TestGuestFalseOnlineList(t *testing.T) {
	requireGuest(t)
	original, _ := numa.Discover()
	cpus := original.Nodes[1].CPUs
	numatest.EnterCgroup(t).SetCPUs(cpus)
	const onlinePath = "/sys/devices/system/cpu/online"
	replacement := filepath.Join(t.TempDir(), "online")
	if err := os.WriteFile(replacement, fmt.Appendf(nil, "0-%d\n", cpus.Len()-1), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := unix.Mount(replacement, onlinePath, "", unix.MS_BIND, ""); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Unmount(onlinePath, 0) }()

	topology, _ := numa.Discover()
	if topology.Guessed || topology.Nodes[1].CPUs != cpus || topology.AllowedCPUs != cpus {
		t.Errorf("Discover() = %+v, expected node 1 and AllowedCPUs to be %v", topology, cpus)
	}
	p, err := pool.New(pool.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	if partitions := p.Partitions(); len(partitions) != 1 || partitions[0].Node() != 1 {
		t.Errorf("the pool has %d partitions, expected one on node 1", len(partitions))
	}
}
