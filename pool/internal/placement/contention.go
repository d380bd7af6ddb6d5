package placement

import (
	"runtime/metrics"
	"sync/atomic"
	"time"
	"unsafe"
	"weak"

	"github.com/forkjoin/forkjoin/affinity"
)

// Two busy pools take turns at the Ps, and a pinned worker that gets one often
// finds the other pool on its CPU while a second CPU idles. The garbage collector
// has the same effect, for a millisecond or so, each time that it stops the world.
// Mode Auto does not pin to CPUs while either goes on. This file detects them.

const (
	// contentionTimeout is how long a sign of contention counts. It is several times
	// the longest interval between cooperative yields, so that pins do not oscillate.
	contentionTimeout = time.Second

	// minGCInterval is the time between collections below which they cost pinned
	// workers more than some 5%.
	minGCInterval = 25 * time.Millisecond
)

// A contentionState is the latest sign of contention between pools. It is under the lock of claims.
type contentionState struct {
	reporter  weak.Pointer[Placer] // the last pool that was short of Ps
	reported  timedCPUSet
	contended timedCPUSet // CPUs on which two pools were
}

// A timedCPUSet is a set of CPUs that expires after contentionTimeout.
type timedCPUSet struct {
	cpus affinity.Set
	time time.Duration
}

func (s timedCPUSet) getCPUs(now time.Duration) affinity.Set {
	if now-s.time > contentionTimeout {
		return affinity.Set{}
	}
	return s.cpus
}

func (c *contentionState) isContended(cpus affinity.Set, now time.Duration) bool {
	return c.contended.getCPUs(now).Intersect(cpus).Len() > 0
}

// lastActivePlacer is the address of the Placer that called RecordActivity last.
var lastActivePlacer atomic.Uintptr

// alternation counts how often a pool and another have taken turns.
type alternation struct {
	since atomic.Int64
	count atomic.Int32
}

// RecordActivity is called at the maintenance of a few of p's workers. Pools that
// keep taking turns contend, even if their workers park too often to be short of Ps.
func (p *Placer) RecordActivity(now time.Duration) {
	const minCount, window = 32, 20 * time.Millisecond
	self, a := uintptr(unsafe.Pointer(p)), &p.alternation
	if lastActivePlacer.Load() == self {
		return
	}
	lastActivePlacer.Store(self)
	if now-time.Duration(a.since.Load()) > window {
		a.since.Store(int64(now))
		a.count.Store(0)
	}
	if a.count.Add(1) == minCount {
		p.RecordContention(now)
	}
}

// RecordContention notes that a worker of p has had to share its P.
func (p *Placer) RecordContention(now time.Duration) {
	self, usable, c := weak.Make(p), p.Layout().Usable, &claims.contention
	claims.Lock()
	other := c.reporter.Value()
	overlap := c.reported.getCPUs(now).Intersect(usable)
	if other != nil && other != p && !other.isClosed.Load() && overlap.Len() > 0 {
		c.contended = timedCPUSet{c.contended.getCPUs(now).Union(overlap), now}
	}
	c.reporter, c.reported = self, timedCPUSet{usable, now}
	isContended := c.isContended(usable, now)
	claims.Unlock()
	if isContended && p.policy.Mode == Auto && p.Layout().Mode == PerCPU {
		p.Update()
	}
}

// A gcState follows how often the garbage collector runs.
type gcState struct {
	cycleCount    uint64
	readTime      time.Duration
	frequentUntil time.Duration
}

func (g *gcState) isGCFrequent(now time.Duration, countCycles func() uint64) bool {
	if elapsed := now - g.readTime; g.readTime == 0 || elapsed >= reviewPeriod {
		cycleCount := countCycles()
		if g.readTime != 0 && cycleCount-g.cycleCount > uint64(elapsed/minGCInterval) {
			g.frequentUntil = now + contentionTimeout
		}
		g.cycleCount, g.readTime = cycleCount, now
	}
	return now < g.frequentUntil
}

func countGCCycles() uint64 {
	samples := [...]metrics.Sample{{Name: "/gc/cycles/total:gc-cycles"}}
	metrics.Read(samples[:])
	return samples[0].Value.Uint64()
}
