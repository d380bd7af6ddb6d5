package pipeline

import (
	"time"

	"github.com/forkjoin/forkjoin/asm"
)

// In inline mode the producer of an unordered pipeline calls the function itself,
// as a range loop would. It does not time the calls: the watchdog samples its state.

// inlineStride is the number of inline calls between two readings of the clock.
const inlineStride = 128

type inlineState struct {
	isActive asm.Owned // 1 or 0; written under pipeline.mu
	steps    asm.Owned // starts and ends of calls, so odd during one; written by the producer
}

// tryBeginCall reports whether the producer is to call the function itself.
func (s *inlineState) tryBeginCall() bool {
	if s.isActive.Peek() == 0 {
		return false
	}
	s.steps.Set(s.steps.Get() + 1)
	return true
}

// endCall reports whether a stride has ended.
func (s *inlineState) endCall() bool {
	steps := s.steps.Get() + 1
	s.steps.Set(steps)
	return steps&(2*inlineStride-1) == 0
}

func (s *inlineState) isInCall() bool { return s.steps.Get()&1 != 0 }

func (p *pipeline[T, U]) isInlineLocked() bool { return p.inline.isActive.Peek() != 0 }

func (p *pipeline[T, U]) exitInlineLocked() { p.inline.isActive.Set(0) }

func (p *pipeline[T, U]) endStride() {
	p.caller.runMaintenanceIfDue(p.readClock())
	p.reportProgress(0)
}

// enterInlineIfUsefulAndRelock starts inline mode if buffering would gain nothing. It
// first runs the buffered elements, for which it releases mu.
func (p *pipeline[T, U]) enterInlineIfUsefulAndRelock() {
	for p.shouldRunInlineLocked() {
		hasRun := p.tryRunOnCallerAndRelock()
		if !hasRun {
			p.caller.isRunning = true
			p.producer.batch, p.producer.length = nil, 0
			p.inline.isActive.Set(1)
			return
		}
	}
}

func (p *pipeline[T, U]) shouldRunInlineLocked() bool {
	// No other call can start beside an inline call that blocks, which Concurrency promises.
	if p.isOrdered || p.Concurrency > 1 || p.Grain > 1 || p.isStopped() {
		return false
	}
	limit := p.getLimitLocked()
	isSerial := limit == 1 && p.costs.call.isKnown() && p.costs.isQuick()
	return (isSerial || p.costs.isNegligible()) && p.helperCount < limit
}

// sampleInlineCallsLocked ends inline mode if the sequence is blocked, or if the
// calls are no longer negligible. Two successive ticks during calls show that it is
// the function, and not the sequence, that has taken the elapsed time.
func (p *pipeline[T, U]) sampleInlineCallsLocked(elapsed time.Duration) {
	previousSteps, steps := p.watchdog.inlineSteps, p.inline.steps.Peek()
	p.watchdog.inlineSteps = steps
	callCount := (steps-previousSteps)/2 + 1
	switch {
	case !p.isInlineLocked():
	case previousSteps&steps&1 != 0 && elapsed > time.Duration(callCount)*2*handoffCost:
		p.costs.input, p.costs.call = estimate{}, estimate{}
		p.costs.call.record(elapsed, int(callCount))
		p.exitInlineLocked()
	case steps == previousSteps:
		p.exitInlineLocked()
	}
}
