//go:build guest && linux

package numa_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/numa/numatest"
)

// A shape is what .ci/numa-guest builds.
type shape struct {
	cpus   []string // by node
	cores  int
	mems   []int // the nodes with memory
	blocks []int // the nodes of Blocked's equal blocks
	far    int   // the distance from node 0 to the last
}

func (s shape) getLastMemoryNode() int { return s.mems[len(s.mems)-1] }

func requireGuest(t *testing.T) shape {
	t.Helper()
	name := numatest.Guest(t)
	disableBalancing(t)
	return map[string]shape{
		"2x2": {[]string{"0-1", "2-3"}, 4, []int{0, 1}, []int{0, 1}, 21},
		"4x2": {[]string{"0-1", "2-3", "4-5", "6-7"}, 8, []int{0, 1, 2, 3}, []int{0, 1, 2, 3}, 32},
		"odd": {[]string{"0,3", "1,4", "2,5", ""}, 6, []int{0, 2, 3}, []int{0, 2, 2}, 17},
		"smt": {[]string{"0-3", "4-7"}, 4, []int{0, 1}, []int{0, 1}, 21},
	}[name]
}

// checkBlocks checks that xs lies in equal blocks on the given nodes, to the page.
func checkBlocks[T any](t *testing.T, xs []T, blocks ...int) {
	t.Helper()
	nodes := readPageNodes(t, xs)
	for i, node := range blocks {
		for p := len(nodes) * i / len(blocks); p < len(nodes)*(i+1)/len(blocks); p++ {
			if nodes[p] != node {
				t.Errorf("page %d of %d is on node %d, expected blocks on %v", p, len(nodes), nodes[p], blocks)
				return
			}
		}
	}
}

// checkStripes checks that both halves of xs are spread evenly over mems.
func checkStripes[T any](t *testing.T, xs []T, mems ...int) {
	t.Helper()
	nodes := readPageNodes(t, xs)
	for half := range slices.Chunk(nodes, (len(nodes)+1)/2) {
		count := map[int]int{}
		for _, node := range half {
			count[node]++
		}
		even := len(half) / len(mems)
		if len(count) != len(mems) || slices.ContainsFunc(mems, func(n int) bool { return count[n] < even*3/4 }) {
			t.Errorf("pages by node are %v, expected them spread over %v", count, mems)
		}
	}
}

func TestGuestDiscover(t *testing.T) {
	s := requireGuest(t)
	top, err := numa.Discover()
	if err != nil || top.Guessed || len(top.Nodes) != len(s.cpus) {
		t.Fatalf("got %+v, %v", top, err)
	}
	checkTopology(t, top)
	if !slices.Equal(top.AllowedMems, s.mems) || len(top.Cores()) != s.cores || top.Distance(0, len(s.cpus)-1) != s.far {
		t.Errorf("got %+v, expected %+v", top, s)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for _, n := range top.Nodes {
		if n.CPUs.String() != s.cpus[n.ID] {
			t.Errorf("node %d has CPUs %q, expected %q", n.ID, n.CPUs, s.cpus[n.ID])
		}
		for expected := range n.CPUs.All() {
			err := affinity.Pin(affinity.Of(expected))
			if cpu, node := getcpu(t); err != nil || cpu != expected || node != n.ID {
				t.Errorf("pinned to CPU %d of node %d (%v), but on CPU %d of node %d", expected, n.ID, err, cpu, node)
			}
		}
	}
	if err := affinity.Pin(top.CPUs()); err != nil {
		t.Fatal(err)
	}
}

func TestGuestMake(t *testing.T) {
	s := requireGuest(t)
	// Within a huge page, across a few, and past one batch of pages.
	for _, n := range []int{48 * page, 5 << 20, 18 << 20} {
		checkBlocks(t, mustMake[byte](t, n, numa.Blocked()), s.blocks...)
		checkStripes(t, mustMake[byte](t, n, numa.Interleaved()), s.mems...)
	}
	checkStripes(t, mustMake[byte](t, len(s.mems)*16<<20+page, numa.Interleaved()), s.mems...) // huge stripes
	for _, node := range s.mems {
		checkBlocks(t, mustMake[byte](t, 1, numa.OnNode(node)), node)
		checkBlocks(t, mustMake[[3]string](t, 100, numa.OnNode(node)), node)
		checkBlocks(t, mustMake[[5000]byte](t, 3, numa.OnNode(node)), node)
		checkBlocks(t, mustMake[*int](t, 400_001, numa.OnNode(node)), node)
	}
	checkNoPolicyOrPin(t)
}

// checkMoves places one slice by every policy in turn.
func checkMoves(t *testing.T, s shape, size int) {
	t.Helper()
	xs := make([]uint32, size/4)
	for i := range xs {
		xs[i] = uint32(i)
	}
	mustPlace(t, xs, numa.OnNode(s.getLastMemoryNode()))
	checkBlocks(t, xs, s.getLastMemoryNode())
	mustPlace(t, xs, numa.Interleaved())
	checkStripes(t, xs, s.mems...)
	mustPlace(t, xs, numa.Blocked())
	checkBlocks(t, xs, s.blocks...)
	for i, x := range xs {
		if x != uint32(i) {
			t.Fatalf("element %d became %d", i, x)
		}
	}
	checkNoPolicyOrPin(t)
}

func TestGuestPlace(t *testing.T) {
	s := requireGuest(t)
	checkMoves(t, s, 6<<20)
	var local [16 << 10]byte // on the stack, but for Place
	mustPlace(t, local[:], numa.OnNode(s.getLastMemoryNode()))
	checkBlocks(t, local[page:2*page], s.getLastMemoryNode())
}

func TestGuestPlaceKeepsAdjacentPages(t *testing.T) {
	s := requireGuest(t)
	mem := mustMake[byte](t, 8<<20, numa.OnNode(0))
	lo, hi := 3<<20+page, 3<<20+9*page // inside a huge page
	mustPlace(t, mem[lo-1:hi+1], numa.OnNode(s.getLastMemoryNode()))
	mustPlace(t, mem[1:page], numa.OnNode(s.getLastMemoryNode()))
	checkBlocks(t, mem[:lo], 0)
	checkBlocks(t, mem[lo:hi], s.getLastMemoryNode())
	checkBlocks(t, mem[hi:], 0)
}

func TestGuestPlaceWhileInUse(t *testing.T) {
	s := requireGuest(t)
	xs := make([]*int, 64*page/8)
	var stop atomic.Bool
	var wg sync.WaitGroup
	rounds := 0
	wg.Go(func() {
		for ; rounds == 0 || !stop.Load(); rounds++ {
			for i := 0; i < len(xs); i += page / 8 {
				if xs[i] == nil {
					xs[i] = new(int)
				}
				xs[i] = new(*xs[i] + 1)
			}
			runtime.GC()
		}
	})
	for _, p := range []numa.Policy{numa.Interleaved(), numa.Blocked(), numa.OnNode(s.getLastMemoryNode()), numa.OnNode(0)} {
		if err := numa.Place(xs, p); err != nil {
			t.Error(err)
		}
	}
	stop.Store(true)
	wg.Wait()
	for i := 0; i < len(xs); i += page / 8 {
		if *xs[i] != rounds {
			t.Fatalf("element %d counted %d of %d rounds", i, *xs[i], rounds)
		}
	}
}

func TestGuestUnusableNodes(t *testing.T) {
	s := requireGuest(t)
	for node := range len(s.cpus) + 1 {
		_, err := numa.Make[byte](page, numa.OnNode(node))
		if usable := slices.Contains(s.mems, node); usable != (err == nil) ||
			!usable && !strings.HasSuffix(err.Error(), " "+affinity.Of(s.mems...).String()) {
			t.Errorf("OnNode(%d): %v, with memory on %v", node, err, s.mems)
		}
	}
	_, err := numa.Make[byte](600<<20, numa.OnNode(0))
	expectError(t, err, "exceed")
}

func TestGuestFullNode(t *testing.T) {
	s := requireGuest(t)
	if numatest.Guest(t) != "2x2" {
		t.Skip("slow, and the same in every shape")
	}
	top, _ := numa.Discover()
	// All that the node has is more than it has free.
	all := mapUntouched(t, int(top.Nodes[s.getLastMemoryNode()].MemoryBytes))
	expectError(t, numa.Place(all, numa.OnNode(s.getLastMemoryNode())), "could not be moved")
}

func TestGuestCpuset(t *testing.T) {
	s := requireGuest(t)
	top, _ := numa.Discover()
	group := numatest.EnterCgroup(t)

	group.SetMems(s.getLastMemoryNode())
	if now, _ := numa.Discover(); !slices.Equal(now.AllowedMems, []int{s.getLastMemoryNode()}) {
		t.Errorf("allowed memory nodes are %v", now.AllowedMems)
	}
	for _, p := range []numa.Policy{numa.Blocked(), numa.Interleaved(), numa.OnNode(s.getLastMemoryNode())} {
		checkBlocks(t, mustMake[byte](t, 1<<20, p), s.getLastMemoryNode())
	}
	_, err := numa.Make[byte](1<<20, numa.OnNode(0))
	expectError(t, err, fmt.Sprint("cpuset; the nodes with usable memory are ", s.getLastMemoryNode()))
	group.SetMems(s.mems...)

	// Two CPUs of node 0 and one of node 1 make blocks of two thirds and one.
	cpus := affinity.Of(append(slices.Collect(top.Nodes[0].CPUs.All())[:2], slices.Collect(top.Nodes[1].CPUs.All())[0])...)
	group.SetCPUs(cpus)
	group.SetQuota(4)
	if now, _ := numa.Discover(); now.AllowedCPUs != cpus || now.CPUs() != top.CPUs() {
		t.Errorf("%v of %v are allowed, expected %v", now.AllowedCPUs, now.CPUs(), cpus)
	}
	checkBlocks(t, mustMake[byte](t, 3<<20, numa.Blocked()), 0, 0, s.blocks[1])

	group.SetCPUs(top.CPUs())
	checkBlocks(t, mustMake[byte](t, 3<<20, numa.Blocked()), s.blocks...)
	checkNoPolicyOrPin(t)
}

func TestGuestOffline(t *testing.T) {
	s := requireGuest(t)
	if !numatest.Subprocess(t) { // on Linux 6.1, a mask that is set while CPUs are offline stays without them
		return
	}
	top, _ := numa.Discover()
	gone := top.Nodes[1].CPUs
	for cpu := range gone.All() {
		numatest.SetOnline(t, cpu, false)
	}
	now, _ := numa.Discover()
	checkTopology(t, now)
	if allowed, _ := affinity.Allowed(); now.Guessed || now.CPUs() != top.CPUs().Difference(gone) || allowed != now.CPUs() {
		t.Errorf("with %v offline, actual CPUs %v and %+v", gone, allowed, now)
	}
	checkBlocks(t, mustMake[byte](t, 3<<20, numa.Blocked()), slices.Delete(s.blocks, 1, 2)...)
}

// With any one call refused, and with first touch gone, another does the work.
func TestGuestSomeCallsRefused(t *testing.T) {
	s := requireGuest(t)
	for _, calls := range []string{"mbind set_mempolicy", "move_pages", "madvise", "sched_setaffinity sched_getaffinity"} {
		t.Run(calls, func(t *testing.T) {
			if !numatest.Refuse(t, syscall.EPERM, strings.Fields(calls)...) {
				return
			}
			checkBlocks(t, mustMake[byte](t, 1<<20, numa.OnNode(s.getLastMemoryNode())), s.getLastMemoryNode())
			if calls != "madvise" { // which huge pages can't be split without
				checkMoves(t, s, 96*page)
			}
		})
	}
}

// The calls are those that Docker refuses, but for get_mempolicy, which only the test uses.
func TestGuestFirstTouch(t *testing.T) {
	s := requireGuest(t)
	if !numatest.Refuse(t, syscall.EPERM, "mbind", "move_pages", "set_mempolicy") {
		return
	}
	reachable := slices.Compact(slices.Clone(s.blocks))
	for range 3 { // later rounds get recycled pages
		xs := mustMake[byte](t, 6<<20, numa.Blocked())
		checkBlocks(t, xs, s.blocks...)
		if len(reachable) == len(s.mems) {
			checkStripes(t, mustMake[byte](t, 3<<20, numa.Interleaved()), s.mems...)
		}
		runtime.GC()
	}

	// Only a huge page on a boundary can go to the wrong side.
	mem := mapUntouched(t, len(s.blocks)*6<<20)
	mustPlace(t, mem, numa.Blocked())
	var assumed []numa.Run
	for i, node := range s.blocks {
		checkBlocks(t, mem[(6*i+2)<<20:(6*i+4)<<20], node)
		if i > 0 && node == s.blocks[i-1] {
			assumed[i-1].Hi += 6 << 20
		} else {
			assumed = append(assumed, numa.Run{Lo: i * 6 << 20, Hi: (i + 1) * 6 << 20, Node: node})
		}
	}
	if actual := numa.Estimate(mem, 64); !slices.Equal(actual, assumed) {
		t.Errorf("Estimate = %v, expected %v", actual, assumed)
	}
	if _, err := numa.Locate(mem); !errors.Is(err, syscall.EPERM) {
		t.Errorf("Locate: %v, expected EPERM", err)
	}
	if xs, err := numa.Make[byte](1<<20, numa.OnNode(0)); xs != nil || !errors.Is(err, syscall.EPERM) {
		t.Errorf("OnNode, with no way to check it: %v, expected EPERM", err)
	}
	checkNoPolicyOrPin(t)

	numatest.EnterCgroup(t).SetMems(s.getLastMemoryNode())
	checkBlocks(t, mustMake[byte](t, 1<<20, numa.OnNode(s.getLastMemoryNode())), s.getLastMemoryNode())
}

func TestGuestLocate(t *testing.T) {
	s := requireGuest(t)
	if actual, err := numa.Locate(mapUntouched(t, 1<<20)); err != nil || !slices.Equal(actual, []numa.Run{{Hi: 1 << 20, Node: numa.Unknown}}) {
		t.Errorf("untouched memory: %v, %v", actual, err)
	}

	// Elements straddle pages, the slice starts inside one, and there are two batches.
	const size, skip = 1000, 3
	whole := mustMake[[size]byte](t, 17_000, numa.Interleaved())
	nodes, xs := readPageNodes(t, whole), whole[skip:]
	runs, err := numa.Locate(xs)
	if err != nil {
		t.Fatal(err)
	}
	checkRuns(t, runs, len(xs))
	for _, r := range runs {
		for i := r.Lo; i < r.Hi; i++ {
			if expected := nodes[(skip+i)*size/page]; r.Node != expected {
				t.Fatalf("element %d is on node %d, but in %v", i, expected, r)
			}
		}
	}

	// Parts of a whole number of stripes must not all seem to be on one node.
	runs = numa.Estimate(mustMake[byte](t, 64*12*page, numa.Interleaved()), 64)
	checkRuns(t, runs, 64*12*page)
	for _, node := range s.mems {
		if !slices.ContainsFunc(runs, func(r numa.Run) bool { return r.Node == node }) {
			t.Errorf("node %d is missing from %v", node, runs)
		}
	}

	blocked := mustMake[int64](t, 3<<17, numa.Blocked())
	exact, _ := numa.Locate(blocked)
	if actual := numa.Estimate(blocked, 24); !slices.Equal(actual, exact) || len(actual) != len(slices.Compact(s.blocks)) {
		t.Errorf("Estimate = %v, and Locate = %v", actual, exact)
	}
}
