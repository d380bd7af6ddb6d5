//go:build guest && linux

package par_test

import (
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

type guestPage [4096]byte

// makeBlockedPages returns a Blocked slice, and the node on which the kernel says that each page is.
func makeBlockedPages(t *testing.T) ([]guestPage, []int32) {
	pages, err := numa.Make[guestPage](3072, numa.Blocked())
	if err != nil {
		t.Fatal(err)
	}
	addresses, nodes := make([]uintptr, len(pages)), make([]int32, len(pages))
	for i := range pages {
		pages[i][0], addresses[i] = 1, uintptr(unsafe.Pointer(&pages[i]))
	}
	_, _, errno := unix.Syscall6(unix.SYS_MOVE_PAGES, 0, uintptr(len(pages)),
		uintptr(unsafe.Pointer(&addresses[0])), 0, uintptr(unsafe.Pointer(&nodes[0])), 0)
	for i := 0; errno != 0 && i < len(pages); i++ { // refused: get_mempolicy tells the same
		if _, _, errno := unix.Syscall6(unix.SYS_GET_MEMPOLICY, uintptr(unsafe.Pointer(&nodes[i])), 0, 0,
			addresses[i], unix.MPOL_F_NODE|unix.MPOL_F_ADDR, 0); errno != 0 {
			t.Fatal("get_mempolicy: ", errno)
		}
	}
	return pages, nodes
}

// getKernelNode returns the node of the CPU that the caller is on.
func getKernelNode() int32 {
	var cpu, node int32
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&cpu)), uintptr(unsafe.Pointer(&node)), 0)
	return node
}

// stopNumaBalancing keeps the kernel from moving or hiding pages.
func stopNumaBalancing(t *testing.T) {
	const name = "/proc/sys/kernel/numa_balancing"
	before, err := os.ReadFile(name)
	if err == nil {
		err = os.WriteFile(name, []byte("0"), 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.WriteFile(name, before, 0) })
}

// The share depends on how the host schedules the guest's CPUs, so it is only logged.
func TestGuestShareOfALoopOnItsNode(t *testing.T) {
	numatest.Guest(t)
	stopNumaBalancing(t)
	pages, pageNodes := makeBlockedPages(t)
	share := func(opts ...par.Option) float64 {
		var local, visits atomic.Int64
		const rounds = 2
		for round := range rounds + 1 {
			par.Range(len(pages), func(lo, hi int) {
				for i := lo; i < hi; i++ {
					// Sleeping makes the work equal, although the host has fewer CPUs than the guest.
					if i%16 == 0 {
						_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&unix.Timespec{Nsec: 4e6})), 0, 0)
					}
					if visits.Add(1); round > 0 && getKernelNode() == pageNodes[i] {
						local.Add(1)
					}
				}
			}, opts...)
		}
		if expected := int64((rounds + 1) * len(pages)); visits.Load() != expected {
			t.Errorf("%d visits, expected %d", visits.Load(), expected)
		}
		return 100 * float64(local.Load()) / float64(rounds*len(pages))
	}
	t.Logf("pages visited on their own node: %.1f%% without Near, %.1f%% with it", share(), share(par.Near(pages)))
	runInPool(t, pool.Config{Pin: pool.PinCPU}, func() {
		t.Logf("%.1f%% on a pool whose workers are all pinned", share(par.Near(pages)))
	})
}

// checkStartsOnLocalNode holds every worker in its first index until all have one, so
// that none has a reason to go remote.
func checkStartsOnLocalNode(t *testing.T) {
	if numatest.Guest(t) == "odd" {
		t.Skip("a node without memory has nothing to start on")
	}
	stopNumaBalancing(t)
	pages, pageNodes := makeBlockedPages(t)
	p, err := pool.New(pool.Config{Pin: pool.PinCPU, MaxSpares: -1})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()

	var arrivalCount, remote atomic.Int64
	err = p.Run(t.Context(), func(*pool.Worker) error {
		par.For(len(pages), func(i int) {
			if arrivalCount.Add(1) <= int64(p.Parallelism()) && getKernelNode() != pageNodes[i] {
				remote.Add(1)
			}
			for arrivalCount.Load() < int64(p.Parallelism()) {
				time.Sleep(time.Millisecond)
			}
		}, par.Near(pages))
		return nil
	})
	if err != nil || remote.Load() > 0 {
		t.Errorf("%d of %d workers began on another node's page; error %v", remote.Load(), p.Parallelism(), err)
	}
}

func TestGuestWorkersStartOnLocalNode(t *testing.T) { checkStartsOnLocalNode(t) }

func TestGuestWorkersStartOnLocalNodeWithoutMovePages(t *testing.T) {
	if numatest.Guest(t); numatest.Refuse(t, syscall.EPERM, "move_pages") {
		checkStartsOnLocalNode(t)
	}
}
