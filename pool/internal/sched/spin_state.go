package sched

import (
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

const (
	// MaxSpinTime is about what parking and unparking a locked thread costs. A
	// spinning worker holds a P that other goroutines may need.
	MaxSpinTime = 50 * time.Microsecond

	// After so many short parks in a row, a worker spins even though a goroutine
	// needs its P. If that fails, it does not try again for spinBackoff.
	frequentParkCount = 8
	spinBackoff       = 10 * time.Millisecond
)

// spinState is what a worker knows about how often work arrives.
type spinState struct {
	shortParkCount uint8         // parks in a row that were too short to have been worthwhile
	noSpinUntil    time.Duration // applies only while a goroutine needs its P
}

func (s *spinState) recordPark(duration time.Duration) {
	if duration > 4*MaxSpinTime {
		s.shortParkCount = 0
	} else {
		s.shortParkCount = min(s.shortParkCount+1, frequentParkCount)
	}
}

// IsProcNeeded reports whether a goroutine is queued for the caller's P, such as one
// that the caller has just readied. Spinning would keep it waiting.
func IsProcNeeded() bool {
	work, isKnown := goruntime.ReadLocalWork()
	return work.RunnableCount > 0 || !isKnown
}

// SpinTimeout returns how long w should search before it parks. Spinning pays only
// if work has lately been arriving faster than a worker can park and unpark.
//
// If a goroutine needs w's P, w should park at once. But for a locked thread that is
// slow, and a goroutine that keeps submitting and waiting is better off on a P of its
// own with both sides spinning. w then spins until the runtime has moved it.
func (w *Worker) SpinTimeout(isThreadLocked bool) time.Duration {
	s := &w.spin
	switch {
	case s.shortParkCount == 0 || !w.node.scheduler.Limits().CanSpin:
		return 0
	case !IsProcNeeded():
		return MaxSpinTime
	case isThreadLocked && s.shortParkCount == frequentParkCount && goruntime.Now() >= s.noSpinUntil:
		return 3 * MaxSpinTime
	}
	return 0
}

// RecordFailedSpin follows a search of the given timeout that found nothing.
func (w *Worker) RecordFailedSpin(timeout time.Duration) {
	if timeout > MaxSpinTime {
		w.spin.noSpinUntil = goruntime.Now() + spinBackoff
	}
}

// CanSpin reports whether a Searching worker may keep its permit, and would leave
// a P to whoever is to submit the next task.
func (w *Worker) CanSpin(timeout time.Duration) bool {
	s := w.node.scheduler
	return !s.IsPermitOwed() && (s.FreePermitCount() > 0 || w.node.LoadControl().SearchingCount() == 1) &&
		(timeout > MaxSpinTime || !IsProcNeeded())
}
