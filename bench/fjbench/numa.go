package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"

	"github.com/klauspost/cpuid/v2"

	"github.com/forkjoin/forkjoin/bench/internal/workload"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/pool"
)

// maxMiB is half of the smallest node that has memory.
func maxMiB(t *numa.Topology) int {
	mib := uint64(math.MaxInt >> 21)
	for _, n := range t.Nodes {
		if n.MemoryBytes > 0 {
			mib = min(mib, n.MemoryBytes>>21)
		}
	}
	return int(mib)
}

// defaultMiB is several times the machine's caches, if that fits.
func defaultMiB(t *numa.Topology) int {
	return max(1, min(max(256, 4*(cpuid.CPU.Cache.L3>>20)*len(t.Caches())), maxMiB(t)/2))
}

// numa measures memory node by node, and then two loops with each of the NUMA features on and off.
func (s *session) numa(ctx context.Context) error {
	if err := s.measureMemory(ctx); err != nil {
		return err
	}
	t := s.report.Machine.Topology
	if len(t.Nodes) == 1 {
		fmt.Fprintln(s.progress, "This machine has one node, so the four setups should not differ.")
	}
	// A pool that sees one node pins its workers as before, but steals without regard to where they are.
	flat := &numa.Topology{Nodes: []numa.Node{{ID: t.Nodes[0].ID, CPUs: t.CPUs(), Cores: t.Cores()}}}
	for _, placed := range []bool{true, false} {
		for _, seen := range []*numa.Topology{t, flat} {
			setup := fmt.Sprintf("placement=%s local-first=%s", formatSwitch(placed), formatSwitch(seen == t))
			if err := s.runPool(ctx, pool.Config{Topology: seen}, setup, newMemoryJobs(s.mib<<20, placed)); err != nil {
				return err
			}
		}
	}
	return nil
}

func formatSwitch(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

// newMemoryJobs returns a stencil and a sum, each over so many bytes.
func newMemoryJobs(bytes int, placed bool) []job {
	n := bytes / 8
	return []job{
		{"stencil", n / 2, func() (workload.Instance, error) {
			a, errA := allocate[float64](n/2, placed)
			b, errB := allocate[float64](n/2, placed)
			if err := errors.Join(errA, errB); err != nil {
				return nil, err
			}
			return workload.Stencil(a, b, 1), nil
		}},
		{"sum", n, func() (workload.Instance, error) {
			xs, err := allocate[uint64](n, placed)
			if err != nil {
				return nil, err
			}
			return workload.Sum(xs), nil
		}},
	}
}

// allocate returns a Blocked slice, or else one whose pages go wherever the goroutine that fills it runs.
func allocate[T any](n int, placed bool) ([]T, error) {
	debug.FreeOSMemory() // or make could reuse pages that were placed earlier
	if placed {
		return numa.Make[T](n, numa.Blocked())
	}
	return make([]T, n), nil
}
