package numa_test

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/numa/numatest"
)

var page = os.Getpagesize()

func mustMake[T any](t *testing.T, n int, p numa.Policy) []T {
	t.Helper()
	xs, err := numa.Make[T](n, p)
	if err != nil || len(xs) != n || cap(xs) != n {
		t.Fatalf("Make(%d, %v): length %d, capacity %d, error %v", n, p, len(xs), cap(xs), err)
	}
	return xs
}

func mustPlace[T any](t *testing.T, xs []T, p numa.Policy) {
	t.Helper()
	if err := numa.Place(xs, p); err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, expected one with %q", err, text)
	}
}

// checkRuns checks that runs cover n elements in order, and that none could be merged.
func checkRuns(t *testing.T, runs []numa.Run, n int) {
	t.Helper()
	at := 0
	for i, r := range runs {
		if r.Lo != at || r.Hi <= r.Lo || i > 0 && r.Node == runs[i-1].Node {
			t.Fatalf("run %d is wrong in %v", i, runs)
		}
		at = r.Hi
	}
	if at != n {
		t.Fatalf("runs cover %d elements, expected %d", at, n)
	}
}

// checkValues checks what holds on any machine, whatever it refuses.
func checkValues[T comparable](t *testing.T, value func(i int) T) {
	t.Helper()
	for _, p := range []numa.Policy{numa.Blocked(), numa.Interleaved()} {
		for _, n := range []int{0, 1, 511, 10_001} {
			xs := mustMake[T](t, n, p)
			var zero T
			for i := range xs {
				if xs[i] != zero {
					t.Fatalf("%v: element %d of %d starts as %v", p, i, n, xs[i])
				}
				xs[i] = value(i)
			}
			mustPlace(t, xs[n/3:], p)
			runtime.GC()
			for i, x := range xs {
				if x != value(i) {
					t.Fatalf("%v: element %d of %d became %v", p, i, n, x)
				}
			}
			for _, samples := range []int{-1, 7, math.MaxInt} {
				checkRuns(t, numa.Estimate(xs, samples), n)
			}
		}
	}
}

func TestMakeAndPlace(t *testing.T) {
	for name, pretend := range map[string]bool{"this machine": false, "two nodes": true} {
		t.Run(name, func(t *testing.T) {
			if pretend {
				numa.PretendTwoNodes(t)
			}
			checkValues(t, func(i int) byte { return byte(i) })
			checkValues(t, func(i int) string { return fmt.Sprint(i) })
			checkValues(t, func(i int) [3]int32 { return [3]int32{2: int32(i)} })
			checkValues(t, func(int) struct{} { return struct{}{} })
			mustMake[[1 << 20]byte](t, 2, numa.Blocked())
			mustPlace(t, []int(nil), numa.Blocked())
		})
	}
}

func TestRefusedCalls(t *testing.T) {
	all := []string{"mbind", "move_pages", "set_mempolicy", "madvise", "sched_setaffinity", "sched_getaffinity"}
	for _, errno := range []syscall.Errno{syscall.EPERM, syscall.ENOSYS, syscall.EINVAL} {
		for _, calls := range append(slices.Collect(slices.Chunk(all, 1)), all) {
			if testing.Short() && len(calls) == 1 {
				continue
			}
			t.Run(fmt.Sprint(errno, calls), func(t *testing.T) {
				if !numatest.Refuse(t, errno, calls...) {
					return
				}
				top, err := numa.Discover()
				if err != nil {
					t.Fatal(err)
				}
				checkTopology(t, top)
				numa.PretendTwoNodes(t)
				checkValues(t, func(i int) int { return i })
				// Whatever is refused, a node that isn't there must not pass for done.
				_, err = numa.Make[int](page, numa.OnNode(numa.AbsentNode))
				expectError(t, err, fmt.Sprint("node ", numa.AbsentNode))
			})
		}
	}
}

func TestBadArguments(t *testing.T) {
	_, err := numa.Make[int](-1, numa.Blocked())
	expectError(t, err, "-1 is negative")
	_, err = numa.Make[[1 << 20]int64](math.MaxInt/4+1, numa.Interleaved()) // the product wraps to 0
	expectError(t, err, "exceed")
	_, err = numa.Make[byte](math.MaxInt, numa.Blocked())
	expectError(t, err, "exceed")
	for _, id := range []int{-1, 1 << 20} {
		expected := fmt.Sprintf("node %d does not exist; the nodes with usable memory are ", id)
		_, err = numa.Make[int](0, numa.OnNode(id))
		expectError(t, err, expected)
		expectError(t, numa.Place([]int{1}, numa.OnNode(id)), expected)
	}
	mustMake[struct{}](t, math.MaxInt, numa.Blocked())
}

func TestOneNodeMakesNoSystemCall(t *testing.T) {
	top, _ := numa.Discover()
	if len(top.Nodes) > 1 || top.Guessed {
		t.Skip("needs a machine that is known to have one node")
	}
	if !numatest.Refuse(t, syscall.EPERM, "move_pages", "mbind") {
		return
	}
	id := top.Nodes[0].ID
	xs := mustMake[int](t, 1<<16, numa.OnNode(id))
	mustPlace(t, xs, numa.OnNode(id))
	if runs, err := numa.Locate(xs); err != nil || !slices.Equal(runs, []numa.Run{{Hi: len(xs), Node: id}}) {
		t.Errorf("Locate = %v, %v", runs, err)
	}
}
