package stall

import (
	"iter"
	"sync"

	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
)

// shared is one Sampler for all watchdogs, because a sample may stop the world, and
// a Sampler limits only its own rate.
var shared struct {
	sync.Mutex
	goruntime.Sampler
}

// InEngine stands for the goroutine of a participant that is not in its call. The
// engine's own waits are waits on a channel or a lock to the runtime, but no stall.
const InEngine goruntime.Goroutine = 0

// SampleCalls returns the activity of the calls that the goroutines are in.
func SampleCalls(goroutines iter.Seq[goruntime.Goroutine], isInBubble bool) (result Activity) {
	sampler := &shared.Sampler
	if isInBubble {
		sampler = new(goruntime.Sampler) // hours of fake time could pass within its rate limit
	}
	shared.Lock()
	defer shared.Unlock()
	sampler.Reset()
	for g := range goroutines {
		if g == InEngine {
			return SomeBusy
		}
		switch sampler.ReadStatus(g) {
		case goruntime.SyncWait:
			result = max(result, AllWaiting)
		case goruntime.Unknown, goruntime.RuntimeWait:
			result = SomeUnknown
		default:
			return SomeBusy
		}
	}
	return result
}

// IsRunning reports whether g is running or runnable.
func IsRunning(g goruntime.Goroutine) bool {
	shared.Lock()
	defer shared.Unlock()
	shared.Reset()
	return shared.ReadStatus(g) == goruntime.Running
}
