//go:build guest && linux

package pool_test

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool"
)

// These tests run on a multi-node kernel under QEMU, and ask it where threads are.

func getCPUAndNode(tb testing.TB) (cpu, node int) {
	var c, n uint32
	if _, _, errno := unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&c)), uintptr(unsafe.Pointer(&n)), 0); errno != 0 {
		tb.Error("getcpu:", errno)
	}
	return int(c), int(n)
}

func getKernelMask(tb testing.TB) affinity.Set {
	var set unix.CPUSet
	expectNoError(tb, unix.SchedGetaffinity(0, &set))
	var cpus []int
	for cpu := range 64 {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return affinity.Of(cpus...)
}

// A workerLocation is a worker's CPU and node, from the kernel and from Stats.
type workerLocation struct {
	cpu, node, reportedCPU, reportedNode int
	mask                                 affinity.Set
}

func getWorkerLocations(tb testing.TB, p *pool.Pool) (all []workerLocation) {
	var mu sync.Mutex
	expectNoError(tb, p.Broadcast(bg, func(w *pool.Worker) error {
		s := workerLocation{reportedNode: w.Node(), mask: getKernelMask(tb)}
		s.cpu, s.node = getCPUAndNode(tb)
		for _, ws := range p.Stats().PerWorker {
			if ws.Index == w.Index() {
				s.reportedCPU = ws.CPU
			}
		}
		mu.Lock()
		defer mu.Unlock()
		all = append(all, s)
		return nil
	}))
	return all
}

// isPinnedTo reports whether p has exactly one worker pinned to each of cpus, as Stats reports.
func isPinnedTo(tb testing.TB, p *pool.Pool, cpus affinity.Set) bool {
	all := getWorkerLocations(tb, p)
	var seen affinity.Set
	for _, s := range all {
		if s.cpu != s.reportedCPU || s.node != s.reportedNode || s.mask != affinity.Of(s.cpu) {
			return false
		}
		seen = seen.Union(s.mask)
	}
	return len(all) == cpus.Len() && seen == cpus
}

func TestGuestWorkerCPUsMatchStats(t *testing.T) {
	numatest.Guest(t)
	for _, pin := range []pool.Pinning{pool.PinAuto, pool.PinCPU} {
		p := openPool(t, pool.Config{Pin: pin})
		if !isPinnedTo(t, p, getAllowedCPUs(t)) {
			t.Errorf("Pin %v: workers are at %+v", pin, getWorkerLocations(t, p))
		}
		expectNoError(t, p.Close())
	}
	p := openPool(t, pool.Config{Pin: pool.PinNode})
	nodeCPUs := make(map[int]string)
	for _, n := range p.Stats().Nodes {
		nodeCPUs[n.Node] = n.CPUs
	}
	for _, s := range getWorkerLocations(t, p) {
		if s.node != s.reportedNode || s.mask.String() != nodeCPUs[s.node] {
			t.Errorf("PinNode: a worker is at %+v, and its node has CPUs %s", s, nodeCPUs[s.reportedNode])
		}
	}
}

func TestGuestCoresFillBeforeSiblings(t *testing.T) {
	if numatest.Guest(t) != "smt" {
		t.Skip("needs the smt shape")
	}
	if p := openPool(t, pool.Config{Parallelism: 4, Pin: pool.PinCPU}); !isPinnedTo(t, p, affinity.Of(0, 2, 4, 6)) {
		t.Errorf("workers are at %+v, expected one on each core", getWorkerLocations(t, p))
	}
}

// visitTaskTree forks, submits and groups, and calls visit in every task.
func visitTaskTree(tb testing.TB, w *pool.Worker, depth int, visit func()) {
	if visit(); depth == 0 {
		return
	}
	down := func(w *pool.Worker) { visitTaskTree(tb, w, depth-1, visit) }
	switch p := w.Pool(); depth % 4 {
	case 0:
		expectNoError(tb, p.Go(down))
		down(w)
	case 1:
		g, _ := pool.NewGroup(bg, p)
		for range 2 {
			g.Go(func(w *pool.Worker) error { down(w); return nil })
		}
		expectNoError(tb, g.Wait())
	default:
		w.Do(down, down)
	}
}

func TestGuestPartitionTasksStayOnTheirNode(t *testing.T) {
	numatest.Guest(t)
	for _, c := range []pool.Config{{}, {Pin: pool.PinNode}, {Parallelism: 1}, {Parallelism: 1, MaxSpares: -1}} {
		p := openPool(t, c)
		var visits, offNodeCount atomic.Int64
		parts := p.Partitions()
		for _, pt := range parts {
			expectNoError(t, pt.Go(func(w *pool.Worker) {
				visitTaskTree(t, w, 8, func() {
					visits.Add(1)
					if _, node := getCPUAndNode(t); node != pt.Node() {
						offNodeCount.Add(1)
					}
				})
			}))
		}
		expectNoError(t, p.Close())
		expectEqual(t, "tasks run", visits.Load(), int64(len(parts))*511)
		expectEqual(t, "tasks run off their node", offNodeCount.Load(), 0)
	}
}

func TestGuestSubmissionsStartOnTheCallersNode(t *testing.T) {
	numatest.Guest(t)
	cpus := getAllowedCPUs(t)
	for cpu := range cpus.All() {
		p := openPool(t, pool.Config{})
		receiveValue(t, "the caller", runInBackground(func() bool {
			runtime.LockOSThread() // never unlocked, so the thread exits with the goroutine
			expectNoError(t, affinity.Pin(affinity.Of(cpu)))
			defer func() { expectNoError(t, affinity.Pin(cpus)) }()
			_, expected := getCPUAndNode(t)
			runOnWorker(t, p, func(*pool.Worker) {
				_, node := getCPUAndNode(t)
				expectEqual(t, "node of the task", node, expected)
			})
			return true
		}))
		expectNoError(t, p.Close())
	}
}

func TestGuestNodeWithoutCPUsIsRejected(t *testing.T) {
	if numatest.Guest(t) != "odd" {
		t.Skip("needs the odd shape")
	}
	_, err := openPool(t, pool.Config{}).Partition(3)
	expectContains(t, err, "node 3", "[0 1 2]")
}

// startBackgroundLoad runs checked jobs on the pool and on each partition until the test ends.
func startBackgroundLoad(t *testing.T, p *pool.Pool) {
	var stop atomic.Bool
	var wg sync.WaitGroup
	executors := []pool.Executor{p}
	for _, pt := range p.Partitions() {
		executors = append(executors, pt)
	}
	for _, e := range executors {
		wg.Go(func() {
			for !stop.Load() {
				runOnWorker(t, e, func(w *pool.Worker) { expectEqual(t, "fib(16)", fib(w, 16), serialFib(16)) })
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
	t.Cleanup(func() { stop.Store(true); wg.Wait() })
}

func waitForPinning(t *testing.T, p *pool.Pool, cpus affinity.Set) {
	start := time.Now()
	waitUntil(t, "workers on CPUs "+cpus.String(), func() bool { return isPinnedTo(t, p, cpus) })
	t.Logf("on CPUs %v after %v", cpus, time.Since(start).Round(time.Millisecond))
}

func TestGuestCpusetShrinksAndRegrows(t *testing.T) {
	numatest.Guest(t)
	all, group := getAllowedCPUs(t), numatest.EnterCgroup(t)
	cpus := slices.Collect(all.All())
	p := openPool(t, pool.Config{Pin: pool.PinCPU})
	waitForPinning(t, p, all)
	startBackgroundLoad(t, p)
	for _, set := range []affinity.Set{affinity.Of(cpus[len(cpus)-1]), all, affinity.Of(cpus[1:3]...), all} {
		group.SetCPUs(set)
		waitForPinning(t, p, set)
	}
	// A change that is undone at once leaves the process's CPUs as they were, but not the pins.
	group.SetCPUs(affinity.Of(cpus[0]))
	group.SetCPUs(all)
	waitForPinning(t, p, all)
}

func TestGuestPoolGrowsWithItsCpuset(t *testing.T) {
	numatest.Guest(t)
	all, group := getAllowedCPUs(t), numatest.EnterCgroup(t)
	group.SetCPUs(affinity.Of(0))
	p := openPool(t, pool.Config{})
	waitForPinning(t, p, affinity.Of(0))
	group.SetCPUs(all)
	waitForPinning(t, p, all)
}

func TestGuestCPUsGoOffline(t *testing.T) {
	numatest.Guest(t)
	all := getAllowedCPUs(t)
	p := openPool(t, pool.Config{})
	waitForPinning(t, p, all)
	startBackgroundLoad(t, p)
	nodes := p.Stats().Nodes
	offlineCPUs, err := affinity.Parse(nodes[len(nodes)-1].CPUs)
	expectNoError(t, err)
	onlineCPUs := all
	for cpu := range offlineCPUs.All() { // a whole node, one CPU at a time
		numatest.SetOnline(t, cpu, false)
		onlineCPUs = onlineCPUs.Difference(affinity.Of(cpu))
		waitForPinning(t, p, onlineCPUs)
	}
	_, err = p.Partition(nodes[len(nodes)-1].Node)
	expectContains(t, err, "no usable CPU")
	for cpu := range offlineCPUs.All() {
		numatest.SetOnline(t, cpu, true)
	}
	waitForPinning(t, p, all)
}

func TestGuestParallelismFollowsTheQuota(t *testing.T) {
	numatest.Guest(t)
	// The runtime finds its cgroup only when the process starts.
	if os.Getenv("QUOTA_FILE") == "" {
		group := numatest.EnterCgroup(t)
		group.SetQuota(2)
		numatest.Subprocess(t, "QUOTA_FILE=/sys/fs/cgroup"+getOwnCgroup(t)+"/cpu.max")
		return
	}
	runtime.SetDefaultGOMAXPROCS() // package testing has fixed it
	p := openPool(t, pool.Config{})
	s := p.Stats()
	expectEqual(t, "parallelism under a quota of 2", s.Parallelism, 2)
	expectEqual(t, "pinning under a quota", s.Pin, pool.PinNode)
	expectNoError(t, os.WriteFile(os.Getenv("QUOTA_FILE"), []byte("300000 100000"), 0))
	waitUntil(t, "parallelism to follow a quota of 3", func() bool {
		runOnWorker(t, p, func(w *pool.Worker) { fib(w, 10) })
		return p.Parallelism() == 3
	})
	expectEqual(t, "workers", len(getWorkerLocations(t, p)), 3)
}

func getOwnCgroup(tb testing.TB) string {
	line, err := os.ReadFile("/proc/self/cgroup")
	expectNoError(tb, err)
	return strings.TrimPrefix(strings.TrimSpace(string(line)), "0::")
}

func TestGuestPinningDenied(t *testing.T) {
	numatest.Guest(t)
	if !numatest.Refuse(t, syscall.EPERM, "sched_setaffinity") {
		return
	}
	p := openPool(t, pool.Config{})
	runOnWorker(t, p, func(w *pool.Worker) { expectEqual(t, "fib(16)", fib(w, 16), serialFib(16)) })
	expectContains(t, p.Stats().Missing, "sched_setaffinity")
	_, err := p.Partition(0)
	expectError(t, "Partition", err, syscall.EPERM)
	_, err = pool.New(pool.Config{Pin: pool.PinNode})
	expectError(t, "New with PinNode", err, syscall.EPERM)
}

func TestGuestStatsReportDeniedPageQueries(t *testing.T) {
	if numatest.Guest(t); numatest.Refuse(t, syscall.EPERM, "move_pages") {
		expectContains(t, openPool(t, pool.Config{}).Stats().Missing, "move_pages")
	}
}
