package stress

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
)

// totals count what has been run.
type totals struct{ Programs, Tasks, Forks, Steals, Membarriers, Stalls uint64 }

// An execution is one run of a program.
type execution struct {
	*program
	fixtures                  []*fixture
	closeRequested            chan struct{} // the pools should be closed now
	failure                   chan error    // the first
	progressCount             int           // see addProgress
	forks                     atomic.Uint64 // of joinTree and forkWindow steps
	scheduled, startedDelayed atomic.Int32  // delayed tasks, and those of them that have started
}

// runProgram runs the program for seed and adds its counts to total. It returns the first
// difference from serial execution, or a lack of progress for timeout; the
// program's goroutines are then left as they are.
//
// It changes GOMAXPROCS and counts goroutines, so nothing may run beside it.
func runProgram(seed uint64, timeout time.Duration, total *totals) error {
	cpus, err := affinity.Allowed()
	if err != nil {
		return err
	}
	r := &execution{program: generate(seed, cpus), closeRequested: make(chan struct{}, 1), failure: make(chan error, 1)}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(r.procs))
	for _, b := range r.pools {
		a, err := newFixture(r, b)
		if err != nil {
			return err
		}
		r.fixtures = append(r.fixtures, a)
	}
	chaosConfig := r.chaosConfig
	chaosConfig.SleepStarted = r.closeRequested
	chaos.Set(chaosConfig)
	defer chaos.Set(chaos.Config{})
	if err := r.runWithWatchdog(timeout); err != nil {
		return fmt.Errorf("%w\n%s", err, r.describe())
	}
	r.addTotals(total)
	return nil
}

// runWithWatchdog runs the program. It counts ticks rather than read the clock, so that a
// process that was stopped for a while does not seem hung.
func (r *execution) runWithWatchdog(timeout time.Duration) error {
	const tick = 50 * time.Millisecond
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	go func() {
		r.run()
		r.finish(nil)
	}()
	for stalledFor, last := time.Duration(0), 0; stalledFor < timeout; stalledFor += tick {
		select {
		case err := <-r.failure:
			return err
		case <-ticker.C:
		}
		if current := r.addProgress(0); current != last {
			stalledFor, last = 0, current
		}
	}
	stacks := make([]byte, 1<<22)
	return fmt.Errorf("hung for %v\n\n%s", timeout, stacks[:runtime.Stack(stacks, true)])
}

// addProgress adds n to progressCount, and returns the sum. An atomic would order
// the tasks, and hide the pool's races from the detector.
//
//go:norace
//go:noinline
func (r *execution) addProgress(n int) int {
	r.progressCount += n
	return r.progressCount
}

func (r *execution) finish(err error) {
	select {
	case r.failure <- err:
	default:
	}
}

func (r *execution) requestClose() {
	select {
	case r.closeRequested <- struct{}{}:
	default:
	}
}

func (r *execution) failf(format string, args ...any) { r.finish(fmt.Errorf(format, args...)) }

func (r *execution) run() {
	goroutineCount := countGoroutines()
	var clients sync.WaitGroup
	for _, c := range r.clients {
		c.submitted = true
		clients.Go(func() { r.exec(nil, c) })
	}
	returned := make(chan struct{})
	go func() {
		clients.Wait()
		close(returned)
	}()
	if r.closeMode == closeAfter {
		<-returned
		r.quiesce()
	} else {
		select {
		case <-r.closeRequested:
		case <-returned:
		}
	}
	var closers sync.WaitGroup
	for _, a := range r.fixtures {
		closers.Go(a.close)
	}
	closers.Wait()
	<-returned
	r.verify()
	for _, a := range r.fixtures {
		a.verify()
	}
	waitUntil(func() bool { return countGoroutines() <= goroutineCount })
}

// countGoroutines returns the number of goroutines, without the workers of the
// common pool, which outlive a program. It waits until those are idle.
func countGoroutines() (count int) {
	waitUntil(func() bool {
		before := pool.Common().Stats()
		count = runtime.NumGoroutine() - before.Workers
		after := pool.Common().Stats()
		return isQuiescent(before) && isQuiescent(after) && before.Workers == after.Workers
	})
	return count
}

// quiesce waits for the open pools to become quiescent.
func (r *execution) quiesce() {
	startedDelayed := r.startedDelayed.Load()
	for _, a := range r.fixtures {
		if err := a.Quiesce(context.Background()); err != nil {
			r.failf("Quiesce: %v", err)
		}
	}
	// One pool may have given another more to do, and Quiesce ignores tasks that are not yet due.
	if len(r.fixtures) == 1 && r.scheduled.Load() == startedDelayed {
		r.verify()
	}
	for _, a := range r.fixtures {
		waitUntil(func() bool { return isQuiescent(a.Stats()) })
	}
}

func isQuiescent(s pool.Stats) bool { return s.Active == 0 && s.Blocked == 0 && s.Queued == 0 }

// waitUntil polls condition. If it never returns true, the execution is reported as hung.
func waitUntil(condition func() bool) {
	for tries := 0; !condition(); tries++ {
		if tries < 20 {
			runtime.Gosched()
		} else {
			time.Sleep(100 * time.Microsecond)
		}
	}
}

// verify checks, when no task is left, that each ran as often as it should have.
func (r *execution) verify() {
	for _, a := range r.fixtures {
		a.droppedCount = 0
	}
	for _, t := range r.tasks {
		if t.checkResult != nil {
			t.checkResult()
		}
	}
	for _, t := range r.tasks {
		switch {
		case t.runs > 1, t.runs == 1 && (!t.submitted || t.skipped):
			r.failf("%v ran %d times; submitted: %t, reported as skipped: %t", t, t.runs, t.submitted, t.skipped)
		case t.runs == 1 && !t.finished:
			r.failf("%v has not finished", t)
		case t.runs == 0 && t.submitted && !t.skipped:
			r.failf("%v was lost", t)
		}
	}
}

func (r *execution) addTotals(total *totals) {
	total.Programs++
	total.Forks += r.forks.Load()
	for _, t := range r.tasks {
		total.Tasks += uint64(t.runs)
	}
	for _, a := range r.fixtures {
		s := a.Stats()
		total.Steals += s.LocalSteals + s.RemoteSteals
		total.Membarriers += s.Membarriers
		total.Stalls += s.Stalls
	}
}

func (r *execution) describe() string {
	var b strings.Builder
	fmt.Fprintf(&b, "program %d: %s, %d clients, %d tasks, GOMAXPROCS %d, %s\n", r.seed, r.shape, len(r.clients), len(r.tasks), r.procs, r.closeMode)
	if chaos.Enabled {
		fmt.Fprintf(&b, "chaos: %+v\n", r.chaosConfig)
	}
	for i, a := range r.fixtures {
		stats := make(chan string, 1) // Stats takes locks, which a broken pool may never release
		go func() { stats <- fmt.Sprintf("%+v", a.Stats()) }()
		fmt.Fprintf(&b, "pool %d: %+v\n", i, a.poolSpec)
		select {
		case s := <-stats:
			fmt.Fprintf(&b, "  %s\n", s)
		case <-time.After(time.Second):
		}
	}
	return b.String()
}
