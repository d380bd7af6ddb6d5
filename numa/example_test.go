package numa_test

import (
	"fmt"
	"log"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
)

func ExampleDiscover() {
	t, err := numa.Discover()
	if err != nil {
		log.Fatal(err)
	}
	for _, n := range t.Nodes {
		fmt.Printf("node %d: CPUs %v, %d cores, %d MiB\n", n.ID, n.CPUs, len(n.Cores), n.MemoryBytes>>20)
	}
}

func ExampleTopology() {
	t := numa.Topology{Nodes: []numa.Node{
		{ID: 0, CPUs: affinity.Of(0, 1), Distances: map[int]int{4: 21}},
		{ID: 4, CPUs: affinity.Of(2, 3)},
	}}
	fmt.Println(t.CPUs(), t.Cores(), t.Caches())
	fmt.Println(t.Distance(0, 0), t.Distance(0, 4), t.Distance(0, 1))
	// Output:
	// 0-3 [0 1 2 3] [0-1 2-3]
	// 10 21 -1
}

func ExampleMake() {
	grid, err := numa.Make[float64](1<<20, numa.Blocked())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(grid), grid[0])
	// Output: 1048576 0
}

func ExamplePlace() {
	table := make([]int, 1<<16)
	for i := range table {
		table[i] = i * 3
	}
	// Every worker will read all of it, so no node should have to serve it alone.
	if err := numa.Place(table, numa.Interleaved()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(table[14])
	// Output: 42
}

func ExampleLocate() {
	xs, err := numa.Make[int64](1<<20, numa.Blocked())
	if err != nil {
		log.Fatal(err)
	}
	runs, err := numa.Locate(xs)
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range runs {
		fmt.Printf("xs[%d:%d] is on node %d\n", r.Lo, r.Hi, r.Node)
	}
}

func ExampleEstimate() {
	runs := numa.Estimate(make([]int64, 1<<20), 64)
	fmt.Println("the runs cover", runs[0].Lo, "to", runs[len(runs)-1].Hi)
	// Output: the runs cover 0 to 1048576
}
