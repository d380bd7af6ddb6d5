package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/forkjoin/forkjoin/bench/internal/machine"
	"github.com/forkjoin/forkjoin/bench/internal/report"
	"github.com/forkjoin/forkjoin/bench/internal/units"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// lineWords is the distance between the links of a chain: two cache lines,
// since processors fetch lines in pairs.
const lineWords = 16

// measureMemory times reads from each node's CPUs to each node's memory.
func (s *session) measureMemory(ctx context.Context) error {
	m := s.report.Machine
	p, err := pool.New(pool.Config{Name: s.name})
	if err != nil {
		return err
	}
	defer p.Shutdown(ctx) //nolint:errcheck // it fails only if ctx has ended, which is reported
	memory, conditions := &report.Memory{Bytes: s.mib << 20}, machine.Watch(m.Allowed)
	s.report.Memory = memory
	defer func() { memory.Conditions = conditions() }()

	for _, from := range p.Partitions() {
		for _, to := range m.Topology.Nodes {
			if to.MemoryBytes == 0 && len(m.Topology.Nodes) > 1 {
				continue
			}
			fmt.Fprintf(s.progress, "CPUs of node %d, memory of node %d\n", from.Node(), to.ID)
			access, err := runUntilCanceled(ctx, func() (report.Access, error) { return s.access(ctx, from, to.ID) })
			if err != nil {
				return err
			}
			memory.Pairs = append(memory.Pairs, access)
		}
	}
	return nil
}

func (s *session) access(ctx context.Context, from *pool.Partition, to int) (report.Access, error) {
	a := report.Access{CPUNode: from.Node(), MemoryNode: to}
	debug.FreeOSMemory()
	words, err := numa.Make[uint64](s.mib<<20/8, numa.OnNode(to))
	if err != nil {
		a.Error = err.Error() // other nodes may still be usable
		return a, nil
	}
	links := uint64(len(words) / lineWords)
	expected := lineWords * links * (links - 1) / 2
	err = from.Run(ctx, func(*pool.Worker) error {
		buildChain(words)
		var reads, hops []float64
		var at uint64
		for range s.count {
			actual := expected
			reads = append(reads, repeat(s.time, func() {
				if sum := par.Sum(words); sum != expected {
					actual = sum
				}
			}))
			if actual != expected {
				return fmt.Errorf("memory of node %d: wrong sum %d, expected %d", to, actual, expected)
			}
			const batch = 10_000
			hops = append(hops, repeat(s.time, func() { at = followChain(words, at, batch) })/batch)
		}
		a.GBPerSecond, a.LatencyNs = float64(8*len(words))/units.Median(reads), units.Median(hops)
		return nil
	})
	return a, err
}

// repeat calls f for about d, and returns the mean nanoseconds of a call.
func repeat(d time.Duration, f func()) float64 {
	for start, n := time.Now(), 1; ; n++ {
		f()
		if elapsed := time.Since(start); elapsed > d {
			return float64(elapsed) / float64(n)
		}
	}
}

// buildChain links every lineWords-th word into one random cycle of indices, by Sattolo's shuffle.
func buildChain(words []uint64) {
	links := len(words) / lineWords
	for i := range links {
		words[i*lineWords] = uint64(i * lineWords)
	}
	for i := links - 1; i > 0; i-- {
		a, b := &words[i*lineWords], &words[rand.IntN(i)*lineWords]
		*a, *b = *b, *a
	}
}

// followChain takes hops steps along a chain. No read can start before the last has ended.
func followChain(words []uint64, at uint64, hops int) uint64 {
	for range hops {
		at = words[at]
	}
	return at
}
