package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/forkjoin/forkjoin/bench/internal/protocol"
	"github.com/forkjoin/forkjoin/bench/internal/units"
)

// formatRows returns the table's cells, headings first.
func (t times) formatRows(results []result) [][]string {
	rows := [][]string{{"workload", "forkjoin", "best peer", "ratio", "range", "target", "result", "others"}}
	for _, o := range results {
		best, ratio, spread, status := "-", "-", "-", "-"
		if len(o.ratios) > 0 {
			best = o.best.String() + " " + t.formatCell(o, o.best)
			ratio = units.Number(units.Median(o.ratios)) + "x"
			spread = units.Number(slices.Min(o.ratios)) + "-" + units.Number(slices.Max(o.ratios))
			status = "missed"
			if o.isTargetMet() {
				status = "met"
			}
		}
		var others []string
		for _, e := range slices.Concat(o.rivals, o.others) {
			if e != o.best && len(t[e]) > 0 {
				others = append(others, e.String()+" "+t.formatCell(o, e))
			}
		}
		rows = append(rows, []string{
			o.name, t.formatCell(o, o.ours), best, ratio, spread, fmt.Sprintf("%.3gx", o.target), status, strings.Join(others, ", "),
		})
	}
	return rows
}

func (o result) isTargetMet() bool { return units.Median(o.ratios) >= o.target }

func (t times) formatCell(o result, e entry) string {
	ns := units.Median(t[e])
	if o.best.workload == "bandwidth" {
		return units.Number(8*protocol.SumLen/ns) + " GB/s"
	}
	return units.Time(ns)
}

func writeText(w io.Writer, rows [][]string) error {
	tw := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(tw, strings.Join(row, "\t"))
	}
	return tw.Flush()
}

func formatMarkdown(rows [][]string) []byte {
	var b []byte
	for _, row := range slices.Insert(slices.Clone(rows), 1, slices.Repeat([]string{"---"}, len(rows[0]))) {
		b = fmt.Appendf(b, "| %s |\n", strings.Join(row, " | "))
	}
	return b
}
