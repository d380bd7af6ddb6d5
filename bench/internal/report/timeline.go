package report

import (
	"fmt"
	"maps"
	"slices"

	"github.com/forkjoin/forkjoin/bench/internal/units"
	"github.com/forkjoin/forkjoin/pool/timeline"
)

// columns is how many equal periods a Timeline has.
const columns = 200

// A Timeline is a recording, reduced to a size that does not depend on its events.
type Timeline struct {
	Ns                          float64
	Tasks                       int
	MedianTaskNs, LongestTaskNs float64
	Dropped                     int     // events past the recorder's limit; the timeline ends where they begin
	Tracks                      []Track `json:"Lanes"` // the released key
	Steals                      []Steals
}

// Steals counts what one node's workers took from another's, or from each other.
type Steals struct {
	Thief, Victim int
	Count         uint64
}

// A Track says what one worker did in each period.
type Track struct {
	Name          string
	Busy, Waiting [columns]float32 // the shares spent running a task, and asleep inside one
	Steals        [columns]int
}

// Reduce summarizes t.
func Reduce(t *timeline.Timeline) *Timeline {
	end := t.Duration
	if t.Dropped > 0 && len(t.Events) > 0 {
		end = t.Events[len(t.Events)-1].Start
	}
	tl := &Timeline{Ns: float64(max(end, 1)), Dropped: t.Dropped}
	period := tl.Ns / columns

	type worker struct {
		Track
		open []timeline.Kind // of the events that enclose the next
	}
	workers := map[int]*worker{}
	var tasks []float64
	for _, e := range t.Events {
		w := workers[e.Worker]
		if w == nil {
			w = &worker{Name: getTrackName(e)}
			workers[e.Worker] = w
		}
		from, to := float64(e.Start)/period, float64(e.End)/period
		if e.Kind == timeline.Steal {
			w.Steals[min(int(from), columns-1)]++
			tl.addSteal(e.Node, e.VictimNode)
			continue
		}
		if e.Kind == timeline.Task {
			tasks = append(tasks, float64(e.End-e.Start))
		}
		// The time belongs to the innermost event.
		if w.open = w.open[:min(e.Depth, len(w.open))]; len(w.open) > 0 {
			w.add(w.open[len(w.open)-1], from, to, -1)
		}
		w.add(e.Kind, from, to, 1)
		w.open = append(w.open, e.Kind)
	}
	for _, index := range slices.Sorted(maps.Keys(workers)) {
		tl.Tracks = append(tl.Tracks, workers[index].Track)
	}
	if tl.Tasks = len(tasks); tl.Tasks > 0 {
		tl.MedianTaskNs, tl.LongestTaskNs = units.Median(tasks), slices.Max(tasks)
	}
	return tl
}

func (t *Timeline) addSteal(thief, victim int) {
	i := slices.IndexFunc(t.Steals, func(s Steals) bool { return s.Thief == thief && s.Victim == victim })
	if i < 0 {
		i, t.Steals = len(t.Steals), append(t.Steals, Steals{Thief: thief, Victim: victim})
	}
	t.Steals[i].Count++
}

func getTrackName(e timeline.Event) string {
	if e.Caller {
		return fmt.Sprintf("caller, node %d", e.Node)
	}
	return fmt.Sprintf("worker %d, node %d", e.Worker, e.Node)
}

// add counts the time between two points, given in periods, weight times.
func (t *Track) add(kind timeline.Kind, from, to, weight float64) {
	shares := &t.Busy
	switch kind {
	case timeline.Park:
		return
	case timeline.Block:
		shares = &t.Waiting
	}
	for i := int(from); i < columns && float64(i) < to; i++ {
		shares[i] += float32(weight * (min(to, float64(i+1)) - max(from, float64(i))))
	}
}

// busy returns the mean number of workers that were running a task.
func (t *Timeline) busy() (workers float64) {
	for i := range t.Tracks {
		for _, share := range t.Tracks[i].Busy {
			workers += float64(share) / columns
		}
	}
	return workers
}
