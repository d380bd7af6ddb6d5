package loop

import "math"

// A cost is nanoseconds per index, or 0 if unknown.
type cost float64

// maxEstimate stands for any time too long to matter.
const maxEstimate nanos = 1 << 50

// estimateTime returns the time for n indices: maxEstimate, if c is unknown.
func (c cost) estimateTime(n int) nanos {
	if t := float64(c) * float64(n); c != 0 && t < float64(maxEstimate) {
		return nanos(t)
	}
	return maxEstimate
}

// estimateIndexCount returns how many indices take about t: one, if c is unknown.
func (c cost) estimateIndexCount(t nanos) int {
	if c == 0 {
		return 1
	}
	return max(1, int(min(float64(t)/float64(c), math.MaxInt32)))
}

// A costCache has what each loop in the program's text cost when it last ran on
// this Loop. It decides only how a call starts: one closure may run any code.
type costCache struct {
	sites   map[uintptr]*callSiteCost
	lastKey uintptr
	last    *callSiteCost // of lastKey
}

type callSiteCost struct {
	cost             cost
	callsUntilSample int
}

func (c *costCache) getCallSite(key uintptr) *callSiteCost {
	if c.lastKey == key && c.last != nil {
		return c.last
	}
	site := c.sites[key]
	if site == nil {
		if c.sites == nil {
			c.sites = make(map[uintptr]*callSiteCost)
		}
		site = new(callSiteCost)
		c.sites[key] = site
	}
	c.lastKey, c.last = key, site
	return site
}

// samplePeriod is a prime, not to alias with a program's own period.
const samplePeriod = 17

// isSampleDue reports whether to time all of this call of a short loop.
func (s *callSiteCost) isSampleDue() bool {
	s.callsUntilSample--
	if s.callsUntilSample > 0 {
		return false
	}
	s.callsUntilSample = samplePeriod
	return true
}

// recordTime notes that n indices took t. A loop that has been slow once may well
// be again, so the estimate rises at once, and takes some twenty calls to become
// short. Not many more: a slow call may only mean that its thread was preempted.
func (s *callSiteCost) recordTime(t nanos, n int, isShort bool) {
	const slowDecayTime = 4 * shortLoopTime
	decay := cost(15.0 / 16)
	if isShort {
		decay, t = 1.0/3, min(t, slowDecayTime) // the sample stands for samplePeriod calls
	} else if s.cost.estimateTime(n) > slowDecayTime {
		decay = 1.0 / 2
	}
	s.cost = max(cost(t)/cost(n), s.cost*decay)
}
