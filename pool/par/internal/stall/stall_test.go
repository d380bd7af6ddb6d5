package stall

import (
	"testing"
	"time"
)

// simulateSamples gives d the samples of a watchdog for duration, and returns its last increase.
func simulateSamples(d *Detector, sample Activity, duration time.Duration) int {
	for elapsed := time.Duration(0); elapsed < duration; {
		period := ComputePeriod(d.StallTime)
		d.Update(sample, period)
		elapsed += period
	}
	return d.LimitIncrease
}

func TestLimitRisesGraduallyAndOnlyInAStall(t *testing.T) {
	var d Detector
	for _, step := range []struct {
		description              string
		sample                   Activity
		duration                 time.Duration
		minExpected, maxExpected int
	}{
		{"busy calls", SomeBusy, time.Minute, 0, 0},
		{"declared blocking", NoneActive, time.Minute, 0, 0},
		{"two samples", AllWaiting, 2 * time.Millisecond, 0, 0},
		{"a brief stall", AllWaiting, 5 * time.Millisecond, 1, 1},
		{"a longer stall", AllWaiting, 45 * time.Millisecond, 20, 30},
		{"the new calls run", SomeBusy, time.Second, 20, 30},
		{"the stall continues", AllWaiting, time.Second, 10_000, 15_000},
		{"calls finish", SomeFinished, 10 * time.Millisecond, 10_000, 15_000},
		{"calls keep finishing", SomeFinished, increaseLifetime, 0, 0},
		{"briefly unknown", SomeUnknown, unknownStatusTimeout, 0, 0},
		{"still unknown", SomeUnknown, time.Second, 10_000, 15_000},
		{"a stall without end", AllWaiting, 24 * time.Hour, maxIncrease, maxIncrease},
	} {
		if increase := simulateSamples(&d, step.sample, step.duration); increase < step.minExpected || increase > step.maxExpected {
			t.Errorf("%s: the increase is %d, expected %d to %d", step.description, increase, step.minExpected, step.maxExpected)
		}
	}
}

func TestSlowConsumerRaisesTheLimitByAConstant(t *testing.T) {
	var d Detector
	for range 10_000 {
		simulateSamples(&d, AllWaiting, 20*time.Millisecond)
		d.Update(SomeFinished, time.Millisecond)
	}
	if d.LimitIncrease > 5 {
		t.Errorf("the increase is %d after stalls of 20 ms, expected at most 5", d.LimitIncrease)
	}
}
