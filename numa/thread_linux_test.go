package numa

import (
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/forkjoin/forkjoin/affinity"
)

func TestPlacementThreadIsPinnedThenRestoredAndNotTerminated(t *testing.T) {
	allowed, _ := affinity.Allowed()
	for range 20 {
		var wg sync.WaitGroup
		var threadID int
		var cpus affinity.Set
		startOnNode(&wg, target{cpus: getFirstCPU()}, func() {
			threadID = unix.Gettid()
			cpus, _ = affinity.Thread()
		})
		wg.Wait()
		if threadID == os.Getpid() || cpus != getFirstCPU() {
			t.Fatalf("ran on thread %d of process %d, with CPUs %v", threadID, os.Getpid(), cpus)
		}
		time.Sleep(time.Millisecond) // a terminated thread would be gone by now
		mask := unix.NewCPUSet(affinity.MaxCPU + 1)
		if err := unix.SchedGetaffinityDynamic(threadID, mask); err != nil || mask.Count() != allowed.Len() {
			t.Fatalf("thread %d has %d CPUs afterwards (error %v), expected %d", threadID, mask.Count(), err, allowed.Len())
		}
	}
}

func getFirstCPU() affinity.Set {
	allowed, _ := affinity.Allowed()
	for cpu := range allowed.All() {
		return affinity.Of(cpu)
	}
	return allowed
}

func TestFilterNodes(t *testing.T) {
	for _, c := range []struct {
		policy   memoryPolicy
		expected []int
	}{
		{memoryPolicy{}, []int{1, 2, 70}},
		{memoryPolicy{unix.MPOL_INTERLEAVE, nodeMask{0b110}}, []int{1, 2, 70}},
		{memoryPolicy{unix.MPOL_BIND, nodeMask{0b111}}, []int{1, 2}},
		{memoryPolicy{unix.MPOL_BIND | unix.MPOL_F_NUMA_BALANCING, makeNodeMask(70)}, []int{70}},
		{memoryPolicy{unix.MPOL_BIND | unix.MPOL_F_STATIC_NODES, nodeMask{0b1}}, []int{1, 2, 70}},
		{memoryPolicy{unix.MPOL_BIND | unix.MPOL_F_RELATIVE_NODES, nodeMask{0b1101}}, []int{1, 70}},
	} {
		if actual := c.policy.filterNodes([]int{1, 2, 70}); !slices.Equal(actual, c.expected) {
			t.Errorf("policy %#x permits %v, expected %v", c.policy, actual, c.expected)
		}
	}
}
