package loop

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
)

// getNodeWorkers returns a worker for each CPU.
func getNodeWorkers(t *numa.Topology) (nodes []taskapi.NodeWorkers, workerCount int) {
	for _, n := range t.Nodes {
		if n.CPUs.Len() > 0 {
			nodes = append(nodes, taskapi.NodeWorkers{Node: n.ID, Workers: n.CPUs.Len()})
			workerCount += n.CPUs.Len()
		}
	}
	return nodes, workerCount
}

func checkCover(t *testing.T, shares []numa.Run, n int, g grain) {
	t.Helper()
	at := 0
	for _, s := range shares {
		if s.Lo != at || s.Hi <= s.Lo || s.Lo%int(g) != 0 {
			t.Fatalf("share %v follows %d, with grain %d", s, at, g)
		}
		at = s.Hi
	}
	if at != n {
		t.Fatalf("shares end at %d, expected %d", at, n)
	}
}

// checkBlocked checks the plans for a Blocked slice, and for an untouched one that would become so.
func checkBlocked(t *testing.T, machine *numa.Topology) {
	const perWorker = 1 << 12
	nodes, workerCount := getNodeWorkers(machine)
	n := workerCount * perWorker
	var blocked, expected []numa.Run
	for _, c := range nodes {
		lo := len(expected) * perWorker
		blocked = append(blocked, numa.Run{Lo: lo, Hi: lo + c.Workers*perWorker, Node: c.Node})
		for i := range c.Workers {
			expected = append(expected, numa.Run{Lo: lo + i*perWorker, Hi: lo + (i+1)*perWorker, Node: c.Node})
		}
	}
	for _, runs := range [][]numa.Run{blocked, {{Hi: n, Node: numa.Unknown}}} {
		for _, g := range []grain{1, 512} {
			if got := planShares(runs, g, nodes, machine); !slices.Equal(got, expected) {
				t.Errorf("plan of %v, grain %d:\n%v\nwant an equal share for each worker, on its node", runs, g, got)
			}
		}
	}
}

func TestBlockedSliceIsPlannedOnItsOwnNodes(t *testing.T) {
	for _, nodes := range []int{2, 3, 8} {
		t.Run(fmt.Sprint(nodes), func(t *testing.T) { checkBlocked(t, numatest.Machine(nodes, 2, 4, 2)) })
	}
	t.Run("captures", func(t *testing.T) {
		for _, c := range numatest.Captures(t) {
			machine, err := numa.Load(c.FS)
			if err != nil {
				t.Fatal(err)
			}
			t.Run(c.Name, func(t *testing.T) { checkBlocked(t, machine) })
		}
	})
}

func TestMemoryWithoutWorkersGoesToTheNearestNode(t *testing.T) {
	nodes := []taskapi.NodeWorkers{{Node: 0, Workers: 1}, {Node: 2, Workers: 2}}
	runs := []numa.Run{{Lo: 0, Hi: 100, Node: 3}, {Lo: 100, Hi: 150, Node: 1}, {Lo: 150, Hi: 200, Node: 99}}
	expected := []numa.Run{{Lo: 0, Hi: 50, Node: 2}, {Lo: 50, Hi: 100, Node: 2}, {Lo: 100, Hi: 200, Node: 0}}
	if got := planShares(runs, 1, nodes, numatest.Machine(4, 1, 2, 1)); !slices.Equal(got, expected) {
		t.Errorf("plan = %v, expected %v", got, expected)
	}
}

func TestAnyLayoutIsCoveredOnce(t *testing.T) {
	r, machine := rand.New(rand.NewPCG(1, 2)), numatest.Machine(4, 1, 3, 1)
	nodes, workerCount := getNodeWorkers(machine)
	for range 2000 {
		var runs []numa.Run
		n, g := 0, grain(1+r.IntN(40))
		for range 1 + r.IntN(10) {
			lo := n
			n += 1 + r.IntN(100)
			runs = append(runs, numa.Run{Lo: lo, Hi: n, Node: r.IntN(5) - 1})
		}
		shares := planShares(runs, g, nodes, machine)
		if checkCover(t, shares, n, g); len(shares) > workerCount+len(runs)*len(nodes) {
			t.Fatalf("%d shares for %d runs", len(shares), len(runs))
		}
	}
}

func TestScaledWorkerCountsKeepTheTotalAndEveryNode(t *testing.T) {
	nodes := []taskapi.NodeWorkers{{Node: 0, Workers: 32}, {Node: 1, Workers: 1}, {Node: 3, Workers: 16}, {Node: 4, Workers: 1}}
	for workerCount := len(nodes); workerCount < 60; workerCount++ {
		scaled := scaleWorkerCounts(nodes, workerCount)
		if total, expected := countWorkers(scaled), min(workerCount, 50); total != expected {
			t.Errorf("%d workerCount: the total of %v is %d, expected %d", workerCount, scaled, total, expected)
		}
		for i, node := range scaled {
			if node.Workers < 1 || node.Workers > nodes[i].Workers {
				t.Errorf("%d workerCount: node %d has %d, expected 1 to %d", workerCount, node.Node, node.Workers, nodes[i].Workers)
			}
		}
	}
}
