package pipeline

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
	"github.com/forkjoin/forkjoin/pool/par/internal/stall"
)

const (
	watchdogPeriod = stall.MinPeriod

	// A stall enlarges the window only after windowDelay, and ever more slowly, because
	// calls that wait for a stalled receiver look like calls that wait for each other.
	windowDelay = 500 * time.Millisecond

	// Only a synctest bubble reaches maxStallTime. It detects a deadlock once no timer is left.
	maxStallTime = 365 * 24 * time.Hour
)

// A watchdog is a timer that runs while the pipeline has elements. pipeline.mu
// guards its fields.
type watchdog struct {
	timer  *time.Timer
	period time.Duration // 0 while the timer is not armed
	detach func()        // unlinks the pipeline from the timer, which the runtime retains after Stop

	// As of the previous tick.
	tickTime, progressTime time.Duration
	progressCount          int64
	inlineSteps            int64

	inputTickCount int // ticks for which the producer has stayed in the sequence

	starvationTimeout time.Duration
	isStarved         bool // no helper has started within starvationTimeout

	detector        stall.Detector
	extraBatchCount int // added to the window
}

// getStarvationTimeout returns how long the caller waits for a helper to start
// before it runs slow calls itself.
func getStarvationTimeout(w taskapi.Worker) time.Duration {
	if w.FreePermitCount() > 0 {
		return 20 * time.Millisecond // only the operating system can delay a helper
	}
	return watchdogPeriod
}

// armWatchdogLocked arranges a tick within watchdogPeriod, if there is anything to watch.
func (p *pipeline[T, U]) armWatchdogLocked() {
	d := &p.watchdog
	if d.period == watchdogPeriod || p.batchCount == 0 && !p.isInlineLocked() {
		return
	}
	if d.period == 0 {
		d.progressTime = p.readClock()
	}
	d.period = watchdogPeriod
	if d.timer == nil {
		target := new(atomic.Pointer[pipeline[T, U]])
		target.Store(p)
		d.detach = func() { target.Store(nil) }
		d.timer = time.AfterFunc(d.period, func() {
			if p := target.Load(); p != nil {
				p.handleTick()
			}
		})
	} else {
		d.timer.Reset(d.period)
	}
}

func (d *watchdog) stop() {
	if d.timer != nil {
		d.timer.Stop()
		d.detach()
	}
}

func (p *pipeline[T, U]) handleTick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isFinished {
		return
	}
	d, now := &p.watchdog, p.readClock()
	p.sampleInlineCallsLocked(now - d.tickTime)
	d.tickTime, p.costs.isShort = now, false
	if !p.caller.isRunning && !p.isProducerWaiting {
		d.inputTickCount++
	}

	progressCount, hasSlowBatch := p.inspectBatchesLocked()
	hasProgressed := progressCount != d.progressCount
	isCallerLate := !hasProgressed && p.waiting.length > 0 && p.getHelperLimitLocked() == 0
	if hasSlowBatch || isCallerLate {
		p.assumeSlowCallsLocked()
	}
	if !hasProgressed {
		p.handleNoProgressLocked(now)
	} else {
		d.progressCount, d.progressTime = progressCount, now
		d.detector.Update(stall.SomeFinished, d.period)
		d.extraBatchCount /= 2
	}

	d.period = watchdogPeriod // so that scheduleLocked does not arm the timer
	p.scheduleLocked()
	if p.batchCount == 0 && !p.isInlineLocked() {
		d.period = 0
		return
	}
	// The period grows while no call ends, so that long calls cost few ticks.
	d.period = stall.ComputePeriod(now - d.progressTime)
	if d.detector.IsStalled {
		d.period = stall.ComputePeriod(d.detector.StallTime)
	}
	if now-d.progressTime < maxStallTime {
		d.timer.Reset(d.period)
	}
}

// inspectBatchesLocked shares each batch that has been running for a whole period,
// and reports whether there is one. progressCount changes whenever a call ends.
func (p *pipeline[T, U]) inspectBatchesLocked() (progressCount int64, hasSlowBatch bool) {
	progressCount = p.progressCount + p.watchdog.inlineSteps
	for r := range p.visitParticipants {
		if r.batch == nil {
			continue
		}
		progressCount += max(0, r.batch.claimCount.Load()-1)
		if r.isSeen {
			p.shareBatchLocked(r.batch)
			hasSlowBatch = true
		}
		r.isSeen = true
	}
	return progressCount, hasSlowBatch
}

func (p *pipeline[T, U]) assumeSlowCallsLocked() {
	if p.costs.isQuick() {
		p.costs.call.record(watchdogPeriod, 1)
	}
}

// handleNoProgressLocked follows a tick at which no call has ended since the previous one.
func (p *pipeline[T, U]) handleNoProgressLocked(now time.Duration) {
	d, hasWork := &p.watchdog, p.countAvailableLocked() > 0
	if hasWork && p.helperCount == 0 && now-d.progressTime >= d.starvationTimeout {
		d.isStarved = true
	}
	if p.Concurrency > 0 {
		return
	}
	activity := stall.SampleCalls(p.visitCallsLocked, p.isInBubble)
	if activity == stall.NoneActive { // the producer or the consumer is busy
		activity = stall.SomeBusy
	}
	d.detector.Update(activity, d.period)
	if stallTime := d.detector.StallTime; d.detector.IsStalled && !hasWork && p.isProducerWaiting && stallTime > windowDelay {
		d.extraBatchCount = max(d.extraBatchCount, int(64*math.Sqrt(stallTime.Seconds())))
	}
}

// visitCallsLocked yields the goroutines of the calls in progress.
func (p *pipeline[T, U]) visitCallsLocked(yield func(goruntime.Goroutine) bool) {
	for r := range p.visitParticipants {
		// isInBatch is read after the status: a participant clears it before it can wait for mu.
		if r.isRunning && (!yield(r.goroutine) || !r.isInBatch.Load() && !yield(stall.InEngine)) {
			return
		}
	}
}

func (p *pipeline[T, U]) visitParticipants(yield func(*participant[T, U]) bool) {
	if !yield(&p.caller) {
		return
	}
	for _, helper := range p.helpers {
		if !yield(helper) {
			return
		}
	}
}
