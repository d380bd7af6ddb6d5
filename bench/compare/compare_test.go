package main

import (
	"context"
	"encoding/xml"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/forkjoin/forkjoin/bench/internal/cli"
	"github.com/forkjoin/forkjoin/bench/internal/protocol"
)

// makeFakeMeasure measures by handing out each entry's times in turn. It fails when they run out.
func makeFakeMeasure(ns map[string][]float64, order *[]string) func(context.Context, entry) (float64, error) {
	return func(_ context.Context, e entry) (float64, error) {
		name := e.String()
		if len(ns[name]) == 0 {
			return 0, context.Canceled
		}
		*order = append(*order, name)
		next := ns[name][0]
		ns[name] = ns[name][1:]
		return next, nil
	}
}

func TestRatiosAreAgainstTheBestPeerInTheSameRound(t *testing.T) {
	cs := selectComparisons([]string{"fib"}, peers)
	var order []string
	actual, err := runRounds(t.Context(), cs, 3, makeFakeMeasure(map[string][]float64{
		"forkjoin": {10, 20, 10}, "Rayon": {30, 44, 15}, "JDK": {29, 60, 60}, "oneTBB": {200}, "serial Go": {5},
	}, &order))
	if err != nil {
		t.Fatal(err)
	}
	if expected := "forkjoin,Rayon,oneTBB,JDK,serial Go,JDK,Rayon,forkjoin,forkjoin,Rayon,JDK"; strings.Join(order, ",") != expected {
		t.Errorf("ran %q, expected %s", order, expected)
	}
	table := string(formatMarkdown(actual.formatRows(actual.computeResults(cs))))
	expected := "| fib | 10.0 ns | Rayon 30.0 ns | 2.20x | 1.50-3.00 | 1x | met | oneTBB 200 ns, JDK 60.0 ns, serial Go 5.00 ns |\n"
	if !strings.HasSuffix(table, expected) {
		t.Errorf("actual\n%sexpected it to end in\n%s", table, expected)
	}
	var svg struct {
		Text []string `xml:"text"`
	}
	if err := xml.Unmarshal(drawChart(actual.computeResults(cs)), &svg); err != nil || !slices.Contains(svg.Text, "2.20x Rayon") {
		t.Errorf("the chart has the texts %q, error %v", svg.Text, err)
	}
}

func TestInterruptionKeepsResults(t *testing.T) {
	cs := selectComparisons([]string{"fib", "skew", "sort"}, []string{"rayon"})
	actual, err := runRounds(t.Context(), cs, 3, makeFakeMeasure(map[string][]float64{"forkjoin": {10, 10}, "Rayon": {5}}, new([]string)))
	rows := actual.formatRows(actual.computeResults(cs))
	if !errors.Is(err, context.Canceled) || len(rows) != 3 || rows[1][6] != "missed" || rows[2][6] != "-" {
		t.Errorf("actual %q, %v", rows, err)
	}
}

func TestParseLine(t *testing.T) {
	if ns, err := parseLine("fib 25 2178309\r\n", "fib"); ns != 25 || err != nil {
		t.Errorf("actual %v, %v", ns, err)
	}
	for _, line := range []string{"", "fib 25 2178308", "fib 0 2178309", "skew 25 2178309", "fib 25"} {
		if _, err := parseLine(line, "fib"); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
}

func TestEveryEntryHasAChecksum(t *testing.T) {
	for _, c := range comparisons {
		for _, e := range slices.Concat([]entry{c.ours}, c.rivals, c.others) {
			if protocol.Checksums[e.workload] == 0 || e.String() == "" {
				t.Errorf("%s: %#v has no checksum or no name", c.name, e)
			}
		}
	}
}

func TestBadFlags(t *testing.T) {
	for _, args := range [][]string{{"-rounds", "0"}, {"-peers", "cilk"}, {"-workloads", "fob"}, {"-cpus", "60000"}, {"fib"}} {
		var stderr strings.Builder
		status := cli.Command(run).Run(t.Context(), "compare", args, &stderr, &stderr)
		if status != 2 || !strings.Contains(stderr.String(), args[len(args)-1]) {
			t.Errorf("%q: status %d, output %q", args, status, stderr.String())
		}
	}
}
