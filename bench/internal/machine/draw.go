package machine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
)

// Summary describes t in one line.
func Summary(t *numa.Topology, allowed affinity.Set) string {
	s := fmt.Sprintf("%s, %s, %s; allowed: %s",
		Plural(len(t.Nodes), "node"), Plural(len(t.Cores()), "core"), Plural(t.CPUs().Len(), "CPU"), allowed)
	if t.Guessed {
		s += " (a guess: the layout could not be read)"
	}
	return s
}

// Plural returns "1 core", "2 cores" and so on.
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Draw shows t's nodes, last-level caches, cores and distances, and which CPUs are allowed.
func Draw(t *numa.Topology, allowed affinity.Set) string {
	b := new(strings.Builder)
	fmt.Fprintln(b, Summary(t, allowed))
	cores, caches := t.Cores(), t.Caches()
	for _, n := range t.Nodes {
		fmt.Fprintf(b, "\nnode %d: %s\n", n.ID, describeNode(t, n))
		for _, cache := range within(caches, n.CPUs) {
			drawCache(b, within(cores, cache), allowed)
		}
	}
	fmt.Fprintln(b, "\n[ ] is a core, with its CPUs; the cores after \"cache\" share their last-level cache.")
	if t.CPUs().Difference(allowed).Len() > 0 {
		fmt.Fprintln(b, "x marks a CPU that is not allowed.")
	}

	b.WriteString("\ndistance")
	for _, to := range t.Nodes {
		fmt.Fprintf(b, " %3d", to.ID)
	}
	for _, from := range t.Nodes {
		fmt.Fprintf(b, "\n%8d", from.ID)
		for _, to := range t.Nodes {
			fmt.Fprintf(b, " %3s", strings.Replace(strconv.Itoa(t.Distance(from.ID, to.ID)), "-1", "?", 1))
		}
	}
	return b.String() + "\n"
}

func describeNode(t *numa.Topology, n numa.Node) string {
	cpus, memory := "no CPUs", "no memory"
	if n.CPUs.Len() > 0 {
		cpus = "CPUs " + n.CPUs.String()
	}
	if n.MemoryBytes > 0 {
		memory = fmt.Sprintf("%.1f GiB", float64(n.MemoryBytes)/(1<<30))
		if len(t.AllowedMems) > 0 && !slices.Contains(t.AllowedMems, n.ID) {
			memory += " (not allowed)"
		}
	}
	return cpus + ", " + memory
}

// within returns the sets that have CPUs in outer.
func within(sets []affinity.Set, outer affinity.Set) []affinity.Set {
	return slices.DeleteFunc(slices.Clone(sets), func(s affinity.Set) bool { return s.Intersect(outer).Len() == 0 })
}

func drawCache(b *strings.Builder, cores []affinity.Set, allowed affinity.Set) {
	const width = 100
	line := "  cache"
	for _, core := range cores {
		var cpus []string
		for cpu := range core.All() {
			name := strconv.Itoa(cpu)
			if !allowed.Contains(cpu) {
				name += "x"
			}
			cpus = append(cpus, name)
		}
		cell := " [" + strings.Join(cpus, " ") + "]"
		if len(line)+len(cell) > width {
			fmt.Fprintln(b, line)
			line = "       "
		}
		line += cell
	}
	fmt.Fprintln(b, line)
}

// Spread returns the allowed CPUs in the order in which a sweep adds them: a CPU
// of each core, node by node, and then the cores' other CPUs.
func Spread(t *numa.Topology, allowed affinity.Set) []int {
	var tiers [][]int
	for _, core := range t.Cores() {
		for tier, cpu := range slices.Collect(core.Intersect(allowed).All()) {
			if tier == len(tiers) {
				tiers = append(tiers, nil)
			}
			tiers[tier] = append(tiers[tier], cpu)
		}
	}
	return slices.Concat(tiers...)
}
