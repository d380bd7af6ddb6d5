package spin

import (
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

// A Stopwatch times a spin. It starts at the first Update, so that a spin that
// succeeds at once never reads the clock.
type Stopwatch struct {
	Elapsed time.Duration
	start   time.Duration
}

// Update reads the clock.
func (s *Stopwatch) Update() {
	now := goruntime.Now()
	if s.start == 0 {
		s.start = now
	}
	// A round of a spin takes longer than this, so it ends even if the clock is coarse.
	s.Elapsed = max(now-s.start, s.Elapsed+50*time.Nanosecond)
}

// Until spins for up to timeout while isReady returns false, with pauseCount pauses
// between calls, and reports whether it returned true.
func Until(timeout time.Duration, pauseCount int, isReady func() bool) bool {
	for s := (Stopwatch{}); s.Elapsed < timeout; s.Update() {
		for i := 0; i < 32; i += pauseCount {
			Pause(pauseCount)
			if isReady() {
				return true
			}
		}
	}
	return false
}
