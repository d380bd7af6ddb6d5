package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/forkjoin/forkjoin/bench/internal/machine"
	"github.com/forkjoin/forkjoin/bench/internal/units"
	"github.com/forkjoin/forkjoin/bench/internal/workload"
)

//go:embed report.html
var pageSource string

// WriteHTML writes the report as one page that needs no script and no other file.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("report").Parse(pageSource)
	if err != nil {
		return err
	}
	data := struct {
		CPU, Topology string
		Warnings      []string
		Facts         [][]fact
		Tables        []table
		Curves        []curve
		Timelines     []timelineChart
		Steals        stealMatrix
	}{
		CPU:      r.Machine.CPU,
		Topology: machine.Draw(r.Machine.Topology, r.Machine.Allowed),
		Warnings: r.Warnings(),
		Facts:    [][]fact{append(r.getFacts(), r.Memory.getFacts()...)},
		Tables:   r.getTables(),
		Steals:   r.stealMatrix(),
	}
	for _, run := range r.Runs {
		data.Facts = append(data.Facts, run.getFacts())
	}
	for _, s := range r.groupResults() {
		if c := newCurve(s); len(c.Dots) > 0 {
			data.Curves = append(data.Curves, c)
		}
		if last := s[len(s)-1]; last.Timeline != nil {
			data.Timelines = append(data.Timelines, newTimelineChart(last))
		}
	}
	return page.Execute(w, data)
}

// A mark is a label or a dot, in SVG coordinates.
type mark struct {
	X, Y float64
	Text string
}

// A curve plots speed-up against workers in a square of curveSide.
type curve struct {
	Title                string
	Dots, XTicks, YTicks []mark
	Ideal                mark // where a speed-up equal to the workers ends
}

const curveSide = 200

func newCurve(series []point) curve {
	series = slices.Clone(series)
	slices.SortStableFunc(series, func(a, b point) int { return a.run.Workers - b.run.Workers })
	right := float64(series[len(series)-1].run.Workers)
	top := right
	for _, p := range series {
		speedup, _ := p.getSpeedup(workload.Serial)
		top = max(top, speedup)
	}
	step := math.Exp2(math.Ceil(math.Log2(top / 4)))
	top = step * math.Ceil(top/step)
	at := func(workers, speedup float64, text string) mark {
		return mark{math.Round(workers / right * curveSide), math.Round((1 - speedup/top) * curveSide), text}
	}
	c := curve{Title: series[0].getTitle(), Ideal: at(right, right, "")}
	for speedup := 0.0; speedup <= top; speedup += step {
		c.YTicks = append(c.YTicks, at(0, speedup, fmt.Sprintf("%gx", speedup)))
	}
	for _, p := range series {
		if speedup, ok := p.getSpeedup(workload.Serial); ok {
			c.Dots = append(c.Dots, at(float64(p.run.Workers), speedup, p.formatSpeedup(workload.Serial)+": "+p.run.Title()))
		}
		tick := at(float64(p.run.Workers), 0, fmt.Sprint(p.run.Workers))
		if n := len(c.XTicks); n == 0 || tick.X-c.XTicks[n-1].X >= 16 {
			c.XTicks = append(c.XTicks, tick)
		}
	}
	return c
}

// A timelineChart has paths in a box that is columns wide and 1 high.
type timelineChart struct {
	Title, Length string
	Tracks        []trackChart
}

type trackChart struct{ Name, Busy, InTask, Steals string }

func newTimelineChart(p point) timelineChart {
	c := timelineChart{Title: p.getTitle() + ", " + p.run.Title(), Length: units.Time(p.Timeline.Ns)}
	for i := range p.Timeline.Tracks {
		track := &p.Timeline.Tracks[i]
		c.Tracks = append(c.Tracks, trackChart{
			Name:   track.Name,
			Busy:   steps(func(i int) float32 { return track.Busy[i] }),
			InTask: steps(func(i int) float32 { return track.Busy[i] + track.Waiting[i] }),
			Steals: steps(func(i int) float32 { return 0.3 * float32(min(track.Steals[i], 1)) }),
		})
	}
	for len(c.Tracks) < p.run.Workers { // a worker that slept throughout left no event
		c.Tracks = append(c.Tracks, trackChart{Name: "unused worker"})
	}
	return c
}

// steps returns the outline of a bar for each column.
func steps(height func(column int) float32) string {
	var path strings.Builder
	last := "1.00"
	for i := range columns {
		if y := fmt.Sprintf("%.2f", 1-min(max(height(i), 0), 1)); y != last {
			fmt.Fprintf(&path, "H%dV%s", i, y)
			last = y
		}
	}
	return fmt.Sprintf("M0 1%sH%dV1z", path.String(), columns)
}

type stealMatrix struct {
	Title string
	Nodes []int
	Rows  [][]stealCell // by thief, then victim
}

type stealCell struct {
	Count uint64
	Shade int // percent
}

// stealMatrix shows the first run that has the most nodes and then the most workers.
func (r *Report) stealMatrix() (m stealMatrix) {
	if len(r.Runs) == 0 {
		return m
	}
	run := slices.MaxFunc(r.Runs, func(a, b Run) int {
		return slices.Compare([]int{len(a.getNodes()), a.Workers}, []int{len(b.getNodes()), b.Workers})
	})
	m = stealMatrix{Title: run.Title(), Nodes: run.getNodes()}
	counts, most := map[[2]int]uint64{}, uint64(1)
	for _, result := range run.Results {
		if result.Timeline == nil {
			continue
		}
		for _, s := range result.Timeline.Steals {
			pair := [2]int{s.Thief, s.Victim}
			counts[pair] += s.Count
			most = max(most, counts[pair])
		}
	}
	for _, thief := range m.Nodes {
		var row []stealCell
		for _, victim := range m.Nodes {
			n := counts[[2]int{thief, victim}]
			row = append(row, stealCell{n, int(60 * n / most)})
		}
		m.Rows = append(m.Rows, row)
	}
	return m
}
