package pipeline

import (
	"sync/atomic"
	"time"
)

const (
	// windowTime is the most work that a window of batches of several elements
	// holds. It is below the documented millisecond, to allow for estimation error.
	windowTime = 800 * time.Microsecond

	// Larger batches are hardly faster, and their elements may turn out to be slow.
	maxBatchLength = 128
	maxBatchBytes  = 64 << 10

	// A call that is cheaper than handoffCost gains little from another core, and a
	// window of such calls holds thousands of elements, which may turn out to be slow.
	handoffCost = 200 * time.Nanosecond

	// A call is negligible if it is cheaper than the handoff, or if it takes a small
	// fraction of the producer's time and at most maxNegligibleCost.
	maxNegligibleCost = time.Microsecond

	// A call is quick if it takes less time than parking and unparking the producer.
	maxQuickCost = 50 * time.Microsecond

	// A pipeline is short if it ends about as soon as a sleeping worker could start.
	maxShortTime = 50 * time.Microsecond

	// A slower call, up to maxSteadyCost, is steady unless a recent one took outlierRatio
	// times as long. While the producer runs a steady call, the window lasts the helpers.
	maxSteadyCost = 2 * time.Millisecond
	outlierRatio  = 4

	// estimateHorizon is the duration of the samples that an estimate is based on.
	estimateHorizon = time.Millisecond
)

// An estimate is the mean duration of one stage for an element, over the recent
// samples. The zero estimate is unknown.
type estimate struct{ nanoseconds, count float64 }

// record adds a sample of count elements. Older samples decay with the duration
// of newer ones, so one slow element outweighs many quick ones.
func (e *estimate) record(elapsed time.Duration, count int) {
	if count == 0 {
		return
	}
	const horizon = float64(estimateHorizon)
	sample := estimate{float64(max(elapsed, 1)), float64(count)}
	if elapsed > estimateHorizon/2 {
		*e = sample.scale(min(1, horizon/sample.nanoseconds))
		return
	}
	*e = e.scale(1 - sample.nanoseconds/horizon)
	e.nanoseconds += sample.nanoseconds
	e.count += sample.count
}

func (e estimate) scale(factor float64) estimate {
	return estimate{e.nanoseconds * factor, e.count * factor}
}

func (e estimate) isKnown() bool { return e.count > 0 }

// getCost returns nanoseconds per element, or 0 if that is unknown.
func (e estimate) getCost() float64 {
	if !e.isKnown() {
		return 0
	}
	return e.nanoseconds / e.count
}

// countElements returns how many elements are expected to take duration. It
// extrapolates to no more than half as many as have been measured.
func (e estimate) countElements(duration time.Duration) int {
	return int(e.count * min(0.5, float64(duration)/max(e.nanoseconds, 1)))
}

// A costModel has the estimates for the stages of a pipeline: the sequence, the
// function, and the consumer's loop body.
type costModel struct {
	input, call, output estimate
	outlierTime         time.Duration // how much more call time must pass before calls are steady
	wasQuick            bool          // at the end of the previous call from the same site
	isShort             bool          // so was that call, and this one may still be: it submits no helper
}

// minNegligibleCount is how many elements must be measured to show that calls are negligible.
const minNegligibleCount = 16

func (m *costModel) isQuick() bool {
	if !m.call.isKnown() {
		return m.wasQuick
	}
	return m.call.getCost() < float64(maxQuickCost)
}

// recordCalls adds a sample of count calls.
func (m *costModel) recordCalls(elapsed time.Duration, count int) {
	m.outlierTime = max(0, m.outlierTime-elapsed)
	if count > 0 && float64(elapsed) > outlierRatio*float64(count)*m.call.getCost() {
		m.outlierTime = max(m.outlierTime, outlierRatio*elapsed)
	}
	m.call.record(elapsed, count)
}

func (m *costModel) isSteady() bool {
	return m.call.isKnown() && m.outlierTime == 0 && m.call.getCost() < float64(maxSteadyCost)
}

// isNegligible reports whether helpers would gain nothing.
func (m *costModel) isNegligible() bool {
	threshold := float64(handoffCost)
	if m.input.count >= minNegligibleCount {
		threshold = min(max(m.input.getCost()/4, threshold), float64(maxNegligibleCost))
	}
	return (m.call.count >= minNegligibleCount || m.wasQuick && m.call.count > 2) && m.call.getCost()+m.output.getCost() < threshold
}

// A siteSet is a direct-mapped set of call sites.
type siteSet [256]atomic.Uintptr

var (
	// quickSites are those whose calls were last quick. That saves a sequence from
	// waiting for a helper to measure its first element.
	quickSites siteSet

	// shortSites are those whose whole pipeline last took under maxShortTime.
	shortSites siteSet
)

func (s *siteSet) getSlot(site uintptr) *atomic.Uintptr {
	const functionAlignment = 32
	return &s[site/functionAlignment%uintptr(len(s))]
}

func (s *siteSet) hasSite(site uintptr) bool { return s.getSlot(site).Load() == site }

func (s *siteSet) setMembership(site uintptr, isMember bool) {
	switch slot := s.getSlot(site); {
	case isMember == s.hasSite(site): // keep the cache line shared
	case isMember:
		slot.Store(site)
	default:
		slot.Store(0)
	}
}
