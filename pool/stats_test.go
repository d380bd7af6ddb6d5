package pool_test

import (
	"slices"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
)

func TestNewPoolIsIdle(t *testing.T) {
	s := openPool(t, pool.Config{Parallelism: 3, Name: "fresh"}).Stats()
	expectEqual(t, "Name", s.Name, "fresh")
	expectEqual(t, "State", s.State, pool.StateRunning)
	expectEqual(t, "Parallelism", s.Parallelism, 3)
	expectEqual(t, "the counts", [6]int{s.Workers, s.Spares, s.Active, s.Blocked, s.Queued, len(s.PerWorker)}, [6]int{})
	expectEqual(t, "the counters", [5]uint64{s.Tasks, s.LocalSteals, s.RemoteSteals, s.Wakes, s.Panics}, [5]uint64{})
}

func getWorkerStats(tb testing.TB, w *pool.Worker) pool.WorkerStats {
	all := w.Pool().Stats().PerWorker
	i := slices.IndexFunc(all, func(s pool.WorkerStats) bool { return s.Index == w.Index() })
	if i < 0 {
		tb.Errorf("worker %d is not among %+v", w.Index(), all)
		return pool.WorkerStats{}
	}
	return all[i]
}

func TestStatsFollowATask(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.MaxSpares = -1
		p := openPool(t, c)
		counts := func() [3]int { s := p.Stats(); return [3]int{s.Active, s.Blocked, s.Queued} }
		runTask(t, p, func(w *pool.Worker) {
			s := getWorkerStats(t, w)
			expectEqual(t, "State", s.State, pool.Active)
			expectEqual(t, "Caller", s.Caller, c.Pin == pool.PinNone)
			expectEqual(t, "Node", s.Node, w.Node())
			expectEqual(t, "Active, Blocked and Queued", counts(), [3]int{1, 0, 0})
			w.Block(func() {
				expectEqual(t, "State in Block", getWorkerStats(t, w).State, pool.Blocked)
				expectEqual(t, "the counts in Block", counts(), [3]int{0, 1, 0})
			})
			for range 5 {
				pool.Fork(w, fib, 1)
				expectNoError(t, p.Go(noOp))
			}
			expectEqual(t, "the worker's Queued", getWorkerStats(t, w).Queued, 10)
			expectEqual(t, "Queued", p.Stats().Queued, 10)
		})
		waitForQuiescence(t, p)
		waitUntil(t, "the pool to become idle", func() bool { return counts() == [3]int{} })
		for _, s := range p.Stats().PerWorker {
			expectEqual(t, "State when idle", s.State, pool.Idle)
		}
		expectNoError(t, p.Close())
		expectEqual(t, "Tasks, which outlasts the workers", p.Stats().Tasks, 6)
	}, 1)
}

func TestStatsCountAGroupsBacklog(t *testing.T) {
	forEachSaturatedPool(t, pool.Config{}, func(t *testing.T, p *pool.Pool, release func()) {
		g, _ := pool.NewGroup(bg, p)
		for range 50 {
			g.Go(returnNil)
		}
		expectEqual(t, "Queued", p.Stats().Queued, 50)
		release()
		expectNoError(t, g.Wait())
	})
}

func TestStatsCountSteals(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		runTask(t, p, func(w *pool.Worker) {
			for range 10 {
				runOnThief(t, w, func(thief *pool.Worker) { expectEqual(t, "Steals > 0", getWorkerStats(t, thief).Steals > 0, true) })
			}
		})
		expectNoError(t, p.Close())
		s := p.Stats()
		expectEqual(t, "steals", s.LocalSteals+s.RemoteSteals, 10)
	}, 2)
}
