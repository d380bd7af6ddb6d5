package loop

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/par/internal/stall"
)

// A watchdog does for a loop what its participants cannot while they are inside
// long calls: it requests more helpers, and raises the limit if the loop stalls.
// It begins once its timer has seen the same call of the loop twice. One timer
// serves all the calls of a period, so a call pays only two atomic operations.
type watchdog struct {
	loop *Loop

	// callNumber is odd from start until either stop or the timeout makes it even.
	callNumber atomic.Uint64
	isArmed    atomic.Bool // written under mu

	// The caller's. start writes them before callNumber.
	caller      *participant // nil if the call is not watched
	callerNode  int
	burstLength uint32 // the calls since the timer was last idle

	mu             sync.Mutex // guards the rest
	timer          *time.Timer
	lastCallNumber uint64
	hasTimedOut    bool
	age, period    time.Duration
	detector       stall.Detector
	joinState      *asm.Uint64 // see beginJoin
}

func (d *watchdog) init(l *Loop) {
	d.loop = l
	if chaos.Enabled {
		d.callNumber.Store(math.MaxUint64 - 7) // it may wrap
	}
}

// start watches the call of the loop that caller is about to take part in.
func (d *watchdog) start(caller *participant) {
	if spec := &d.loop.spec; spec.N <= spec.Grain || spec.Concurrency == 1 {
		return
	}
	d.caller, d.callerNode = caller, caller.worker.Node()
	// Pairs with handleTimeout: it sees the call, or we see that the timer has fired.
	d.callNumber.Add(1)
	if !d.isArmed.Load() {
		d.mu.Lock()
		d.armLocked(stall.MinPeriod)
		d.mu.Unlock()
		d.burstLength = 0
		if chaos.Enabled {
			d.burstLength = chaos.NearWrap // it may wrap too
		}
	}
	d.burstLength++
}

func (d *watchdog) armLocked(period time.Duration) {
	d.isArmed.Store(true)
	d.period = period
	if d.timer == nil {
		d.timer = time.AfterFunc(period, d.handleTimeout)
	} else {
		d.timer.Reset(period)
	}
}

// stop ends the watch. It must precede caller.clear.
func (d *watchdog) stop() {
	if d.caller == nil {
		return
	}
	chaos.Point()
	callNumber := d.callNumber.Load()
	isBeforeTimeout := callNumber&1 == 1 && d.callNumber.CompareAndSwap(callNumber, callNumber+1)
	if !isBeforeTimeout || d.joinState != nil || d.loop.bubble != 0 {
		d.mu.Lock()
		if !isBeforeTimeout || d.loop.bubble != 0 {
			d.timer.Stop()
			d.isArmed.Store(false)
		}
		if d.joinState != nil {
			d.joinState.StoreRelease(inBody)
		}
		d.hasTimedOut, d.joinState = false, nil
		d.mu.Unlock()
	}
	d.caller = nil
}

// beginJoin precedes the caller's wait for its helpers. The loops around this one
// can sample only the caller's goroutine, so until stop, the watchdog keeps its
// wait state equal to that of the helpers' calls.
func (d *watchdog) beginJoin() {
	if d.caller == nil || !d.caller.isNested() || d.loop.isStillShort() {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.joinState = d.caller.getWaitState()
	d.joinState.StoreRelease(busyInEngine)
	d.resumeLocked()
}

// resume restarts a watchdog that stopped its timer because it could do nothing.
func (d *watchdog) resume() {
	// handleTimeout clears isArmed before it reads queuedCount. A pool from outside
	// a bubble can send a helper that must not touch the timer.
	if !d.isArmed.Load() && goruntime.CurrentBubble() == d.loop.bubble {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.resumeLocked()
	}
}

func (d *watchdog) resumeLocked() {
	if d.hasTimedOut && !d.isArmed.Load() {
		d.armLocked(stall.MinPeriod)
	}
}

func (d *watchdog) handleTimeout() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.isArmed.Store(false)
	chaos.Point()
	if d.hasTimedOut {
		d.superviseLocked(d.sampleActivity())
		return
	}
	callNumber := d.callNumber.Load()
	if callNumber&1 == 0 {
		return
	}
	if callNumber != d.lastCallNumber {
		d.lastCallNumber = callNumber
		d.armLocked(stall.MinPeriod)
		return
	}
	d.hasTimedOut = d.callNumber.CompareAndSwap(callNumber, callNumber+1)
	if !d.hasTimedOut {
		return
	}
	d.age, d.detector = 0, stall.Detector{}
	if d.loop.isStillShort() {
		// Even if no worker is free, the participants should go back to short chunks.
		d.loop.markMispredicted()
		d.loop.preemptChunks()
	}
	d.loop.sampleProgress()
	d.superviseLocked(stall.SomeFinished)
}

func (d *watchdog) sampleActivity() stall.Activity {
	if d.loop.sampleProgress() {
		return stall.SomeFinished
	}
	return stall.SampleCalls(d.loop.visitCalls, d.loop.bubble != 0)
}

// superviseLocked acts on a sample, and arms the timer unless only another goroutine
// can change anything. So a deadlocked loop leaves no timer, and synctest reports it.
func (d *watchdog) superviseLocked(sample stall.Activity) {
	l, w := d.loop, d.caller.worker
	d.age += d.period
	d.detector.Update(sample, d.period)
	isStalled := d.detector.IsStalled
	if d.joinState != nil && isStalled {
		d.joinState.StoreRelease(waitingInEngine)
	} else if d.joinState != nil {
		d.joinState.StoreRelease(busyInEngine)
	}

	hasWork := l.hasUnstartedIndices()
	if hasWork && l.spec.Concurrency == 0 {
		l.limit.StoreRelease(uint64(min(l.computeBaseLimit(w)+d.detector.LimitIncrease, maxLimit)))
	}
	requestCount := 0
	if hasWork && l.requests.queuedCount.Load() == 0 {
		if isStalled {
			requestCount = l.reserveHelpers(math.MaxInt)
		} else {
			requestCount = l.reserveGrowth(math.MaxInt)
		}
		l.submitHelpers(w, d.callerNode, requestCount)
	}

	switch {
	case isStalled && hasWork && l.spec.Concurrency == 0 && (requestCount > 0 || l.requests.queuedCount.Load() == 0):
		d.armLocked(stall.ComputePeriod(d.detector.StallTime))
	case isStalled, !hasWork && d.joinState == nil:
	case l.bubble != 0:
		d.armLocked(stall.ComputePeriod(d.age))
	default:
		d.armLocked(min(stall.ComputePeriod(d.age), stall.MaxPeriod))
	}
}
