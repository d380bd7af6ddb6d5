package sched

import (
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

// An Owner is the part of a worker that knows about tasks. Any goroutine may call
// its methods.
type Owner interface {
	// ScanQueues returns the kinds of work that others could take from the worker.
	ScanQueues() Hints
	// HasBroadcast reports whether a task is queued for this worker alone.
	HasBroadcast() bool
	// RequestMaintenance makes the worker check at its next fork whether to yield.
	RequestMaintenance()
	// CanResumeWithoutPermit is asked of a worker in the resume queue, under its lock.
	CanResumeWithoutPermit() bool
	// StartGoroutine starts the goroutine of a new worker.
	StartGoroutine()
}

// A State is what a worker is doing.
type State uint8

const (
	Stopped   State = iota // not started yet, detached, or told to exit
	Parked                 // in an idle queue
	Searching              // has a permit and no task; bound to check the hints before it parks
	Running                // has a permit, in a task or between two
	Blocked                // has released its permit, and acquires one before its task continues
	Retaken                // has lost its permit, and acquires one at its next fork or task
	Unbounded              // runs without a permit by design
	Suspended              // Unbounded, and blocked
)

// A workerState is a State, the worker's part in the permit word, and above them
// a sequence number that makes the monitor's compare-and-swap fail after any transition.
type workerState uint64

const (
	stateMask    workerState = 7
	countBlocked workerState = 8
	countLimited workerState = 16
	oneSequence  workerState = 32
)

func (s workerState) state() State { return State(s & stateMask) }

func (s workerState) hasPermit() bool { return s.state() == Searching || s.state() == Running }

// permitCounts returns what a worker in this state adds to the permit word.
func (s workerState) permitCounts() permitState {
	if s.hasPermit() {
		return onePermit
	}
	return permitState(s&countBlocked/countBlocked)*oneBlocked + permitState(s&countLimited/countLimited)*oneLimited
}

// controlCounts returns what a worker in this state adds to its node's control word.
func (s workerState) controlCounts() ControlState {
	switch {
	case s.state() == Searching:
		return oneActive + oneSearching
	case s.hasPermit():
		return oneActive
	}
	return 0
}

// NoCPUIndex is the CPU index of a spare or an external worker.
const NoCPUIndex = -1

// A Worker is the scheduler's record of one worker. Only the worker's goroutine
// may call its methods, except where a method says otherwise.
type Worker struct {
	// Fixed by Init.
	Owner Owner
	node  *Node

	state     asm.Uint64 // a workerState; see transition.go
	goroutine asm.Uint64 // a goruntime.Goroutine; 0 while the monitor must not read it

	// exemptionCount is positive while the running task bounds its own concurrency.
	exemptionCount asm.Owned

	// Under node.mu.
	activeIndex   int32        // in node.active
	inactiveIndex atomic.Int32 // in node.inactive, or -1; see Worker.SignalWork
	cpuIndex      atomic.Int32 // in node.cores, or NoCPUIndex
	isStarting    bool         // counted in node.startingCount
	spin          spinState    // the worker's alone

	// The links of an idle queue, under node.mu, or of the resume queue, under its lock.
	previous, next *Worker
	parkTime       time.Duration

	// handoffDeadline is how long the worker keeps its permit although others wait
	// to resume. It is set before the worker is unparked.
	handoffDeadline time.Duration

	// wake gets one value for each Park, and each wait for a permit. It is made on
	// first use, since most spares never need it.
	wake chan struct{}
}

// Init prepares w, in state Stopped.
func (w *Worker) Init(n *Node, owner Owner) {
	w.Owner, w.node = owner, n
	w.inactiveIndex.Store(-1)
	w.cpuIndex.Store(NoCPUIndex)
	w.spin.shortParkCount = 1
}

func (w *Worker) loadState() workerState { return workerState(w.state.Load()) }

// State returns the worker's state. Any goroutine may call it.
func (w *Worker) State() State { return w.loadState().state() }

// HasPermit reports whether the worker is Searching or Running.
func (w *Worker) HasPermit() bool { return w.loadState().hasPermit() }

// CPUIndex returns the worker's index among its node's core workers, or
// NoCPUIndex. Any goroutine may call it.
func (w *Worker) CPUIndex() int { return int(w.cpuIndex.Load()) }

// SetGoroutine tells the monitor which goroutine runs w. While that is 0, the
// monitor leaves w its permit.
func (w *Worker) SetGoroutine(g goruntime.Goroutine) { w.goroutine.StoreRelease(uint64(g)) }

// Goroutine returns what SetGoroutine set. Any goroutine may call it.
func (w *Worker) Goroutine() goruntime.Goroutine { return goruntime.Goroutine(w.goroutine.Load()) }

// AddExemption adds delta to the number of reasons why the soft limit on spares
// should not count w when it blocks.
func (w *Worker) AddExemption(delta int) { w.exemptionCount.Set(w.exemptionCount.Get() + int64(delta)) }

// WakeChannel returns the channel on which a worker in state Blocked or Suspended
// learns that Ready has taken effect.
func (w *Worker) WakeChannel() <-chan struct{} { return w.wake }

func (w *Worker) makeWakeChannel() {
	if w.wake == nil {
		w.wake = make(chan struct{}, 1)
	}
}

// getBlockedState returns state, with the counts of a worker that blocks now.
func (w *Worker) getBlockedState(state State) workerState {
	next := workerState(state) | countBlocked
	if w.exemptionCount.Peek() == 0 && w.node.scheduler.loadPermits().limitedCount() < maxLimitedCount {
		next |= countLimited
	}
	return next
}
