package pool

import (
	"math"
	"testing"
	"time"
)

func TestFixedRateKeepsToItsPeriod(t *testing.T) {
	for _, c := range []struct{ elapsed, period, expected time.Duration }{
		{0, 10, 10},
		{7, 10, 10},  // however long the run took
		{13, 10, 10}, // overdue, so it starts at once
		{47, 10, 40}, // three are dropped
		{5, math.MaxInt64, math.MaxInt64},
	} {
		if got := getNextPeriod(c.elapsed, c.period); got != c.expected {
			t.Errorf("getNextPeriod(%d, %d) = %d, expected %d", c.elapsed, c.period, got, c.expected)
		}
	}
}
