// Package stall decides how far a loop or a pipeline raises its limit on concurrent calls.
//
// The calls are stalled while each active one waits on a channel or a lock, and none
// finishes. They may be waiting for a call that has not started, so the limit must
// rise. They may as well be waiting for a slow consumer or a server, so it rises gradually.
package stall

import (
	"math"
	"time"
)

const (
	// MinPeriod and MaxPeriod bound the time between two samples of a loop. In a
	// synctest bubble there is no maximum: a call may sleep for years there.
	MinPeriod = time.Millisecond
	MaxPeriod = 8 * time.Millisecond

	// maxIncrease keeps the sum of a limit and its increase within an int32.
	maxIncrease = math.MaxInt32 / 2

	// A stall that lasts k times stallTimeUnit raises the limit by k², rounded up: 25
	// in 50 ms, and 10,000 in a second.
	stallTimeUnit = 10 * time.Millisecond

	// Calls that do other things wait on a channel now and then, as exec.Cmd.Output
	// does, so one or two samples raise nothing.
	minStallTime = 3 * MinPeriod

	// The increase is kept until there has been no stall for increaseLifetime, so
	// calls that meet repeatedly do not have to wait for it each time.
	increaseLifetime = 50 * time.Millisecond

	// A call whose status stays unreadable for so long counts as waiting.
	unknownStatusTimeout = 250 * time.Millisecond
)

// ComputePeriod returns how soon to sample again a state that has lasted for age.
func ComputePeriod(age time.Duration) time.Duration { return max(MinPeriod, age/16) }

// A Detector is a watchdog's view of the calls in progress.
type Detector struct {
	IsStalled     bool
	StallTime     time.Duration // since a call last finished, how long the loop was stalled
	unstalledTime time.Duration // since it was last stalled
	unknownTime   time.Duration // since a call last finished or every status was known
	LimitIncrease int
}

// An Activity summarizes the calls in progress.
type Activity uint8

const (
	NoneActive  Activity = iota // any call in progress has declared that it blocks
	AllWaiting                  // on a channel or a lock
	SomeUnknown                 // and the rest waiting
	SomeBusy                    // running, sleeping, or in a system call or an I/O wait
	SomeFinished
)

// Update accounts for a sample that was taken period after the previous one.
func (d *Detector) Update(sample Activity, period time.Duration) {
	if sample == SomeUnknown {
		d.unknownTime += period
		d.IsStalled = d.IsStalled || d.unknownTime > unknownStatusTimeout
	} else {
		d.unknownTime = 0
		d.IsStalled = sample <= AllWaiting
	}
	if sample == SomeFinished {
		d.StallTime = 0
	}
	if d.IsStalled && sample != NoneActive {
		// The stall may have begun just now, so period would overstate it.
		d.StallTime += ComputePeriod(d.StallTime)
		d.unstalledTime = 0
		if d.StallTime >= minStallTime {
			units := float64(d.StallTime) / float64(stallTimeUnit)
			d.LimitIncrease = max(d.LimitIncrease, int(min(math.Ceil(units*units), maxIncrease)))
		}
		return
	}
	d.unstalledTime += min(period, MaxPeriod)
	if d.StallTime == 0 && d.unstalledTime > increaseLifetime {
		d.LimitIncrease = 0
	}
}
