package main

import (
	"slices"
	"strings"
)

// An entry is one program's form of a workload.
type entry struct{ program, workload, variant string }

// ours is the program that the others are compared with.
const ours = "ours"

// peers are the programs that bench/peers/build makes.
var peers = []string{"rayon", "tbb", "java", "ips4o", "vqsort", "openmp", "go"}

func (e entry) String() string {
	switch {
	case e.workload == "bandwidth":
		return strings.TrimSpace("memory " + e.variant)
	case e.variant == "serial":
		return "serial Go"
	case e.variant == "pointer":
		return displayNames[e.program] + " by pointer"
	case e.program == "go":
		return e.variant
	}
	return displayNames[e.program]
}

var displayNames = map[string]string{
	ours: "forkjoin", "rayon": "Rayon", "tbb": "oneTBB", "java": "JDK", "ips4o": "IPS4o", "vqsort": "VQSort", "openmp": "OpenMP",
}

// A comparison is one row of the comparison.
type comparison struct {
	name   string
	ours   entry
	target float64 // for the best rival's time over ours
	rivals []entry
	others []entry // shown, but not compared with
}

// makeEntries makes a workload's entries from words such as "rayon" and "go/serial".
func makeEntries(workload, words string) (es []entry) {
	for word := range strings.FieldsSeq(words) {
		program, variant, _ := strings.Cut(word, "/")
		es = append(es, entry{program, workload, variant})
	}
	return es
}

// newComparison takes a name such as "fib" or "sort_func/key".
func newComparison(name string, target float64, rivals, others string) comparison {
	workload, variant, _ := strings.Cut(name, "/")
	return comparison{name, entry{ours, workload, variant}, target, makeEntries(workload, rivals), makeEntries(workload, others)}
}

const (
	native  = "rayon tbb java"
	goPools = " go/chan go/pond go/ants go/errgroup"
)

// comparisons leaves out a goroutine for each fork or task where that takes half a minute.
var comparisons = []comparison{
	newComparison("fib", 1, native, "go/serial"),
	newComparison("treesum", 1, native, "go/serial"),
	newComparison("nqueens", 1, native, "go/serial"),
	newComparison("skew", 1, native, "go/serial"),
	newComparison("sum", 1, native+" openmp go/goroutines", "go/serial"),
	{name: "sum/bandwidth", ours: entry{ours, "sum", ""}, target: 0.9, rivals: makeEntries("bandwidth", "go go/streams")},
	newComparison("sum_small", 2, native+" openmp go/goroutines", "go/serial"),
	// The others vectorise this loop's body, which Go's compiler does not.
	newComparison("for_small", 1.5, "go/goroutines", native+" openmp go/serial"),
	newComparison("sort", 2, native+" vqsort ips4o go/goroutines", "go/serial"),
	newComparison("sort_f64", 2, "vqsort ips4o tbb", "go/serial"),
	newComparison("sort_words", 2, "ips4o tbb", "go/serial"),
	newComparison("sort_urls", 2, "ips4o tbb", "go/serial"),
	newComparison("sort16", 1, "ips4o tbb", "go/serial"),
	// C++ inlines a comparator, which Go's compiler does not.
	newComparison("sort16/branchless", 1, "ips4o/pointer", ""),
	newComparison("sort16/key", 2, "ips4o tbb", ""),
	newComparison("sort64/key", 1, "ips4o tbb", ""),
	newComparison("sort_func", 1, native+" go/goroutines", ""),
	newComparison("sort_func/key", 2, native, ""),
	newComparison("count", 12, "go/serial", ""),
	newComparison("prefix_sum", 1.25, "tbb", "go/serial"),
	newComparison("map", 1.6, "go/serial", "tbb"),
	newComparison("submit", 1.5, native+goPools, ""),
	newComparison("submit_many", 1, native+goPools, ""),
	newComparison("group_2", 1, "go/errgroup", ""),
	newComparison("group_64", 1, "go/errgroup", ""),
	// A goroutine hands over without changing threads, which a pinned worker cannot.
	newComparison("roundtrip", 1.5, native, ""),
	newComparison("roundtrip/pinnone", 1, "go/goroutines", ""),
	newComparison("wake", 2, native, "go/goroutines"),
}

func getComparisonNames() (names []string) {
	for _, c := range comparisons {
		names = append(names, c.name)
	}
	return names
}

// selectComparisons returns the named comparisons, with only the given peers in them.
func selectComparisons(names, peers []string) (chosen []comparison) {
	absent := func(e entry) bool { return !slices.Contains(peers, e.program) }
	for _, c := range comparisons {
		if slices.Contains(names, c.name) {
			c.rivals = slices.DeleteFunc(slices.Clone(c.rivals), absent)
			c.others = slices.DeleteFunc(slices.Clone(c.others), absent)
			chosen = append(chosen, c)
		}
	}
	return chosen
}
