package pipeline

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	progressPeriod = 100 * time.Millisecond

	// unknownTotal is the total that Progress gets before the sequence has ended.
	unknownTotal = -1
)

// A progressReporter makes the calls of Spec.Progress, one at a time.
type progressReporter struct {
	doneCount  atomic.Int64 // excludes inline calls
	mu         sync.Mutex   // held during a call
	reportTime time.Duration
}

func (p *pipeline[T, U]) countDone() int {
	return int(p.progress.doneCount.Load() + p.inline.steps.Peek()/2)
}

// reportProgress counts count more elements as done, and calls Progress if that is
// due. It does not wait for another participant's call.
func (p *pipeline[T, U]) reportProgress(count int) {
	if p.Progress == nil {
		return
	}
	p.progress.doneCount.Add(int64(count))
	isLocked := p.progress.mu.TryLock()
	if !isLocked {
		return
	}
	defer p.progress.mu.Unlock()
	if p.readClock()-p.progress.reportTime < progressPeriod {
		return
	}
	p.callProgress(unknownTotal)
	p.progress.reportTime = p.readClock()
}

func (p *pipeline[T, U]) callProgress(total int) {
	hasReturned := false
	defer func() {
		if !hasReturned {
			p.failWithPanic(0, newPanicError(recover()))
		}
	}()
	p.Progress(p.countDone(), total)
	hasReturned = true
}

// reportEnd makes the last call of Progress, unless there has been a panic.
func (p *pipeline[T, U]) reportEnd(isComplete bool) {
	switch {
	case p.Progress == nil || p.getPanic() != nil:
	case isComplete:
		p.callProgress(p.countDone())
	default:
		p.callProgress(unknownTotal)
	}
}
