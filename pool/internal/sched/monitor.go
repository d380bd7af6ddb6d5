package sched

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/fence"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

const (
	// tickPeriod is the shortest sleep that an idle Go process measures reliably.
	// Each tick that finds no blocked worker lengthens the next, up to TimeSlice.
	tickPeriod = time.Millisecond >> chaos.Shrink

	// runtimeWaitTimeout is how long a worker may wait for the runtime, such as
	// for the garbage collector, before it counts as blocked.
	runtimeWaitTimeout = 250 * time.Millisecond
)

// The monitor retakes the permits of workers that block without saying so. It runs
// only while work waits for a permit, and has two parts.
//
// The prober is a goroutine that is runnable while tasks run. One that blocks gives it its P,
// so it finds the worker at once, and costs nothing while every P is busy.
//
// The tick is a timer. It finds what the prober cannot: waits in coroutines, most
// blocking if the runtime's layout is unknown, and blocking beside an idle P.
type monitor struct {
	scheduler *Scheduler

	// Whoever gives the monitor a reason to run calls arm afterwards. Each part
	// clears its flag and then checks for reasons, so one of the two sees the other.
	// A prober that parks relies on the tick instead.
	isProbing atomic.Bool
	isArmed   atomic.Bool

	parkedProber atomic.Pointer[proberChannel] // whoever swaps it out sends to it; the next tick ends it
	failureCount atomic.Uint32                 // of the prober, since the last retake
	needsFence   atomic.Bool
	fenceCount   atomic.Uint64
	_            asm.Pad

	timer  atomic.Pointer[time.Timer]
	period atomic.Int64 // beyond tickPeriod

	mu       sync.Mutex // held during a tick, and guards the fields below
	sampler  goruntime.Sampler
	samples  map[*Worker]blockSample
	lastTick time.Duration
}

// A blockSample records since when a worker has been seen waiting.
type blockSample struct {
	state  workerState
	status goruntime.Status
	since  time.Duration
}

// arm makes sure that both parts of the monitor will run.
func (m *monitor) arm() {
	if chaos.MonitorDisabled() {
		return
	}
	if !m.isProbing.Load() && m.isProbing.CompareAndSwap(false, true) && !m.tryWakeProber(true) {
		go m.runProber()
	}
	m.armTimer()
}

// armIfWorkWaits is for a worker that is about to run a task, which may block.
func (m *monitor) armIfWorkWaits() {
	if m.scheduler.loadPermits()&(workPending|hasWaiters) != 0 {
		m.arm()
	}
}

func (m *monitor) armTimer() {
	if m.scheduler.config.InBubble || chaos.MonitorDisabled() || m.isArmed.Load() || !m.isArmed.CompareAndSwap(false, true) {
		return
	}
	chaos.Point()
	timer := m.timer.Load()
	if timer == nil {
		timer = time.AfterFunc(time.Hour, m.handleTimeout)
		m.timer.Store(timer)
	}
	timer.Reset(tickPeriod + time.Duration(m.period.Load()))
}

// requestFence has the next tick look for the frames that the Hidden hint warns of.
func (m *monitor) requestFence() {
	if m.scheduler.config.InBubble {
		m.exposeHiddenFrames()
		m.scheduler.Review()
		return
	}
	if !m.needsFence.Load() {
		m.needsFence.Store(true)
	}
	m.armTimer()
}

// StopMonitor waits for a tick that is in progress, and prevents others. It follows Terminate.
func (s *Scheduler) StopMonitor() {
	m := &s.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	m.isArmed.Store(true)
	m.tryWakeProber(false)
	if timer := m.timer.Load(); timer != nil {
		timer.Stop()
	}
}

// FenceCount returns how many membarrier calls the monitor has made.
func (s *Scheduler) FenceCount() uint64 { return s.monitor.fenceCount.Load() }

// isWorkStarved reports whether retaking a permit could let other work run.
func (s *Scheduler) isWorkStarved() bool {
	state := s.loadPermits()
	if state.permitCount() == 0 {
		return false
	}
	if state&(workPending|hasWaiters) != 0 {
		return true
	}
	for _, n := range s.nodes {
		control := n.LoadControl()
		if control.Hints()&AnyWork != 0 && control.SearchingCount() == 0 && control.ActiveCount() > 0 {
			return true // the node is at its capacity
		}
	}
	return false
}

// runningWorkers yields the workers that the monitor may retake from, with their states.
func (s *Scheduler) runningWorkers(yield func(*Worker, workerState) bool) {
	for _, n := range s.nodes {
		workers := n.ActiveWorkers()
		for i := len(workers) - 1; i >= 0; i-- {
			w := workers[i].Load()
			if w == nil {
				continue
			}
			state := w.loadState()
			if state.state() == Running && !yield(w, state) {
				return
			}
		}
	}
}

// readStatus returns the status of w's goroutine according to read, or Running if
// the worker is outside its tasks' code.
func (w *Worker) readStatus(read func(goruntime.Goroutine) goruntime.Status) goruntime.Status {
	g := w.Goroutine()
	if g == 0 {
		return goruntime.Running
	}
	status := read(g)
	if w.Goroutine() != g {
		return goruntime.Running
	}
	return status
}

func isUserWait(status goruntime.Status) bool {
	return status == goruntime.SyncWait || status == goruntime.ExternalWait
}

func (m *monitor) tickIfDue() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if goruntime.Now()-m.lastTick >= tickPeriod {
		m.tickLocked()
	}
}

func (m *monitor) handleTimeout() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tickLocked()
}

func (m *monitor) tickLocked() {
	s := m.scheduler
	if s.terminated.Load() {
		return
	}
	m.lastTick = goruntime.Now()
	s.host.HandleTick(m.lastTick)
	period := min(time.Duration(m.period.Load())+tickPeriod/4, TimeSlice-tickPeriod)
	if s.isWorkStarved() && m.sampleWorkersLocked(m.lastTick) {
		period = 0
	}
	m.period.Store(int64(period))
	s.adjustSoftLimit(m.lastTick)

	chaos.Point()
	m.isArmed.Store(false)
	m.tryWakeProber(false)
	if m.needsFence.Swap(false) {
		m.exposeHiddenFrames()
	}
	s.Review() // which arms the monitor again if work still waits
	if !m.isArmed.Load() && !m.isProbing.Load() {
		m.period.Store(0)
		m.samples = nil
	}
}

// exposeHiddenFrames raises the hints for frames whose push was not visible when a
// worker last scanned. One barrier a tick serves the pool, so parking needs none.
func (m *monitor) exposeHiddenFrames() {
	s := m.scheduler
	hasOwners := false
	for _, n := range s.nodes {
		n.lowerHints(Hidden)
		hasOwners = hasOwners || len(n.active.load())+len(n.inactive.load()) > 0
	}
	if !hasOwners {
		return
	}
	if fence.Sync() {
		m.fenceCount.Add(1)
	}
	for _, n := range s.nodes {
		n.RaiseHints(n.ScanQueues(AnyWork))
	}
}

// sampleWorkersLocked retakes from the workers that are blocked, and reports whether it
// saw any. It must see a system call twice, since most return within a tick.
func (m *monitor) sampleWorkersLocked(now time.Duration) (sawBlocking bool) {
	m.sampler.Reset()
	var samples map[*Worker]blockSample
	for w, state := range m.scheduler.runningWorkers {
		w.Owner.RequestMaintenance() // its tasks may have become much longer than its budget assumes
		status := w.readStatus(m.sampler.ReadStatus)
		sample, isKnown := m.samples[w]
		if !isKnown || sample.state != state {
			sample = blockSample{state: state, status: goruntime.Running, since: now}
		}
		if status == goruntime.Running || status == goruntime.Unknown && sample.status == goruntime.Running {
			continue
		}
		if status != goruntime.Unknown {
			isBlocked := isUserWait(status) || status == goruntime.Syscall && sample.status == status || now-sample.since > runtimeWaitTimeout
			sawBlocking = sawBlocking || isBlocked || status == goruntime.Syscall
			if isBlocked && w.tryRetakeAndPassOn(state) {
				continue
			}
			sample.status = status
		}
		if samples == nil {
			samples = make(map[*Worker]blockSample)
		}
		samples[w] = sample
	}
	m.samples = samples
	return sawBlocking
}

// IsWaiting reports whether w is blocked, whether or not it has said so. Any
// goroutine may call it. It may be slow.
func (w *Worker) IsWaiting() bool {
	var sampler goruntime.Sampler
	sampler.Reset()
	status := w.readStatus(sampler.ReadStatus)
	return w.IsBlocked() || isUserWait(status) || status == goruntime.Syscall
}
