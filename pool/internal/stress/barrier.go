package stress

import (
	"context"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// A barrier is a few tasks, none of which finishes until all have started. In most
// programs a lost wake-up costs only time, because whoever queued the task runs
// it in the end. At a barrier it is a deadlock.
type barrier struct {
	remaining atomic.Int32
	complete  chan struct{}
	spins     bool // the parties keep their permits while they wait
	usesBlock bool // if not, whether they call Block
}

func (m *barrier) arrive() {
	if m.remaining.Add(-1) == 0 {
		close(m.complete)
	}
}

func (m *barrier) wait(w *pool.Worker) {
	m.arrive()
	switch {
	case w != nil && m.spins:
		for b := (spin.Backoff{}); m.remaining.Load() > 0; {
			b.Wait()
		}
	case w != nil && m.usesBlock:
		w.Block(func() { <-m.complete })
	default:
		<-m.complete
	}
}

// runBarrier starts some parties in one of several ways, and is one itself.
func (c *call) runBarrier(s *step) {
	a := c.fixtures[s.target.pool]
	local := c.t.pool == s.target.pool
	partyCount := 1 + s.variant%3
	m := &barrier{complete: make(chan struct{}), usesBlock: s.variant>>2%4 != 0 || c.chaosConfig.MonitorDisabled}

	// Blocked parties need a spare each. Spinning ones need a permit each,
	// on any node, and no other barrier may be holding those.
	hasSpares := c.mayBlockParties(s)
	permits := a.minParallelism
	if c.w != nil {
		permits--
	}
	isUnbound := (local || c.w == nil) && c.t.node == anyNode && s.target.node == anyNode && !c.t.mayLackPermit
	isOnlyCaller := c.shape == wakes && (c.w == nil || c.t.entry.kind == runCall && c.t.depth == 1)
	m.spins = s.variant>>4%4 != 0 && permits > 0 && isUnbound && (hasSpares || isOnlyCaller) && a.barrierMu.TryLock()
	if m.spins {
		defer a.barrierMu.Unlock()
		partyCount = min(partyCount, permits)
	} else if !hasSpares {
		return
	}
	m.remaining.Store(int32(partyCount + 1))

	e := c.getExecutor(s)
	g, _ := pool.NewGroup(context.Background(), e)
	startMethod := s.variant >> 6 % 6
	if startMethod == 0 && local {
		c.joinTree(&step{n: 300}) // a worker keeps forks private only while they are frequent
	}
	for range partyCount {
		var err error
		switch {
		case startMethod < 3 && local:
			defer pool.Fork(c.w, func(w *pool.Worker, m *barrier) bool { m.wait(w); return true }, m).Join(c.w)
		case startMethod == 3 && c.closeMode == closeAfter && len(c.fixtures) == 1:
			g.Go(func(w *pool.Worker) error { m.wait(w); return nil })
		default:
			err = e.Go(m.wait)
		}
		if err != nil {
			c.checkRejection(s, err)
			m.arrive()
		}
	}
	m.wait(c.w)
	if err := g.Wait(); err != nil {
		c.failf("a group at a barrier: %v", err)
	}
}
