package numa

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/affinity"
)

// Make returns a zeroed slice of n elements whose pages are placed as p says.
// It is an ordinary garbage-collected slice, with nothing to free.
//
// On a machine with one node it costs what make does. Elsewhere it reads the
// nodes and the cpuset afresh and faults in every page, from a borrowed thread
// for each node. Prefer it to [Place]: it copies nothing, and it works in a
// container that may not move pages.
//
// It fails if n is negative or needs more memory than p's nodes have in all, and
// as [OnNode] describes.
func Make[T any](n int, p Policy) ([]T, error) {
	size := sizeOf[T]()
	pl, err := newPlacement(p)
	if err == nil {
		err = pl.checkFits(n, size)
	}
	if err != nil {
		return nil, fmt.Errorf("numa: Make with %v: %w", p, err)
	}
	if pl.trivial || n == 0 || size == 0 {
		return make([]T, n), nil
	}

	// A page of padding at each end keeps other objects off the slice's pages.
	// Padding with huge elements would cost more than the last page is worth.
	pad := 0
	if size <= 16*pageSize {
		pad = (pageSize + size - 1) / size
	}
	padded := make([]T, n+2*pad)
	mem := bytesOf(padded)
	first := min(pad, (countBytesToBoundary(mem, pageSize)+size-1)/size)
	mem = mem[:min(len(mem), (first+n)*size+pageSize-1)]
	if err := pl.apply(trimToPages(mem), true); err != nil {
		return nil, fmt.Errorf("numa: Make with %v: %w", p, err)
	}
	return padded[first : first+n : first+n], nil
}

// Place moves the pages of xs as p says, and faults in those that are untouched.
// The elements keep their values and addresses, and other goroutines may use them
// meanwhile. It does nothing on a machine with one node.
//
// A page that xs only partly covers stays where it is, since it holds other data
// too; so a slice smaller than a page is not moved at all. Where the system
// refuses to move pages, Blocked and Interleaved place only the untouched ones.
//
// No memory policy outlives the call, so the kernel is free to move pages later.
func Place[T any](xs []T, p Policy) error {
	pl, err := newPlacement(p)
	if err == nil && !pl.trivial {
		if err = pl.checkFits(len(xs), sizeOf[T]()); err == nil {
			// Other goroutines see the pages, so escape analysis keeps xs off the stack.
			err = pl.apply(trimToPages(bytesOf(xs)), false)
		}
	}
	if err != nil {
		return fmt.Errorf("numa: Place with %v: %w", p, err)
	}
	return nil
}

// A placement is a policy resolved for this machine and process.
type placement struct {
	policy   Policy
	topology *Topology
	targets  []target
	trivial  bool // there is only one place that memory can be
}

func newPlacement(p Policy) (placement, error) {
	v := firstView()
	if v.only == Unknown {
		v = currentView() // cpusets change, and CPUs go offline
	}
	targets, err := p.computeTargets(v.topology, v.cpus)
	// Linux without /sys may well have other nodes, so OnNode must still be checked.
	needsCheck := p.kind == onNode && v.topology.Guessed && runtime.GOOS == "linux"
	return placement{p, v.topology, targets, v.only != Unknown && !needsCheck}, err
}

func (pl placement) checkFits(n, size int) error {
	if n < 0 {
		return fmt.Errorf("length %d is negative", n)
	}
	if limit := pl.policy.computeCapacity(pl.topology); size > 0 && uint64(n) > limit/uint64(size) {
		return fmt.Errorf("%d elements of %d bytes exceed the %d bytes of usable memory", n, size, limit)
	}
	return nil
}

// A view is the nodes and the process's CPUs at one moment.
type view struct {
	topology *Topology // without cores and caches
	cpus     affinity.Set
	only     int // the machine's one node with memory, or Unknown if it has several
}

var (
	firstView   = sync.OnceValue(readView)
	currentView = readView           // a variable for tests
	latestView  atomic.Pointer[view] // for Estimate, which has no time to read it
)

func readView() *view {
	v := &view{topology: discoverTopology(sysfs.loadNodes), only: Unknown}
	v.cpus, _ = affinity.Allowed() // if that is refused, computeTargets uses the cpuset's
	var withMemory []int
	for _, n := range v.topology.Nodes {
		if n.MemoryBytes > 0 || len(v.topology.Nodes) == 1 {
			withMemory = append(withMemory, n.ID)
		}
	}
	if len(withMemory) == 1 {
		v.only = withMemory[0]
	}
	latestView.Store(v)
	return v
}
