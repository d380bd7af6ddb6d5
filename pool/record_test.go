package pool_test

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/timeline"
)

func startRecording(tb testing.TB, p *pool.Pool, maxEvents int) func() *timeline.Timeline {
	tb.Helper()
	stop, err := p.Record(maxEvents)
	if err != nil {
		tb.Fatal(err)
	}
	return stop
}

func filterEvents(tl *timeline.Timeline, kind timeline.Kind) []timeline.Event {
	return slices.DeleteFunc(slices.Clone(tl.Events), func(e timeline.Event) bool { return e.Kind != kind })
}

// expectWellFormed checks that events are in order, and nest as their depths say.
func expectWellFormed(tb testing.TB, tl *timeline.Timeline) {
	tb.Helper()
	open := make(map[int][]timeline.Event)
	var last time.Duration
	for _, e := range tl.Events {
		outer := open[e.Worker]
		if e.Start < last || e.End < e.Start || e.End > tl.Duration || e.Depth > len(outer) ||
			e.Depth > 0 && e.End > outer[e.Depth-1].End || e.Depth < len(outer) && e.Start < outer[e.Depth].End {
			tb.Fatalf("%+v is out of order after %+v, in %v", e, outer, tl.Duration)
		}
		last, open[e.Worker] = e.Start, append(outer[:e.Depth], e)
	}
}

func TestRecordingAgreesWithStats(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		stop := startRecording(t, p, 1<<20)
		runOnWorker(t, p, func(w *pool.Worker) {
			runOnThief(t, w, func(w *pool.Worker) { fib(w, 15) })
			w.Block(func() { time.Sleep(2 * time.Millisecond) })
		})
		expectNoError(t, p.Close())
		tl, s := stop(), p.Stats()
		expectWellFormed(t, tl)
		expectEqual(t, "the name", tl.Pool, s.Name)
		expectEqual(t, "dropped events", tl.Dropped, 0)
		expectEqual(t, "tasks", uint64(len(filterEvents(tl, timeline.Task))), s.Tasks)
		expectEqual(t, "steals", uint64(len(filterEvents(tl, timeline.Steal))), s.LocalSteals+s.RemoteSteals)
		for _, e := range filterEvents(tl, timeline.Steal) {
			if e.Victim < 0 || e.Victim == e.Worker {
				t.Errorf("a steal without a victim: %+v", e)
			}
		}
		expectEqual(t, "a park was recorded", len(filterEvents(tl, timeline.Park)) > 0, true)
		expectEqual(t, "the block was recorded", slices.ContainsFunc(filterEvents(tl, timeline.Block), func(e timeline.Event) bool {
			return e.Depth == 1 && e.End-e.Start >= time.Millisecond
		}), true)
	}, 2)
}

func TestRecordingIsBounded(t *testing.T) {
	p := openPool(t, pool.Config{})
	stop := startRecording(t, p, 10)
	for range 100 {
		runTask(t, p, noOp)
	}
	tl := stop()
	expectEqual(t, "events", len(tl.Events), 10)
	expectEqual(t, "dropped events", tl.Dropped, 90)
	expectEqual(t, "the first is a caller's", tl.Events[0].Caller, true)
	expectEqual(t, "a second stop", stop(), tl)
}

func TestRecordRejectsMisuse(t *testing.T) {
	p := openPool(t, pool.Config{})
	_, err := p.Record(0)
	expectContains(t, err, "maxEvents is 0", "1 or more")
	first := startRecording(t, p, 1)
	_, err = p.Record(1)
	expectContains(t, err, "already")
	first()

	second := startRecording(t, p, 1)
	first() // must leave the second alone
	runTask(t, p, noOp)
	expectEqual(t, "events of the second recording", len(second().Events), 1)
}

func TestRecordingClosesEventsForEveryTaskOutcome(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 1})
	stop := startRecording(t, p, 100)
	for _, end := range []func(){func() { panic(errInjected) }, runtime.Goexit, func() {}} {
		_, _ = waitForResult(t, pool.Submit(bg, p, func(*pool.Worker) (int, error) { end(); return 0, nil }))
	}
	release := blockAllWorkers(t, p)
	tl := stop()
	release()
	expectWellFormed(t, tl)
	tasks := filterEvents(tl, timeline.Task)
	expectEqual(t, "tasks", len(tasks), 4)
	for _, e := range tasks {
		expectEqual(t, "a task's depth", e.Depth, 0)
	}
}

func TestRecordingStartsAndStopsUnderLoad(t *testing.T) {
	p := openPool(t, pool.Config{Parallelism: 4})
	for range scaleCount(100) {
		for range 4 {
			expectNoError(t, p.Go(func(w *pool.Worker) { fib(w, 12); w.Block(runtime.Gosched) }))
		}
		stop := startRecording(t, p, 50)
		runOnWorker(t, p, func(w *pool.Worker) { fib(w, 12) })
		expectWellFormed(t, stop())
	}
}
