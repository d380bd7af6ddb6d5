package loop

import (
	"sync"
	"sync/atomic"
	"time"
)

const progressPeriod = nanos(100 * time.Millisecond)

// A progressReporter makes the calls of Spec.Progress, one at a time.
type progressReporter struct {
	doneCount atomic.Int64
	dueTime   atomic.Int64
	mu        sync.Mutex // held during a call
}

func (p *progressReporter) reset() {
	p.doneCount.Store(0)
	p.dueTime.Store(readClock() + progressPeriod)
}

// addDone counts n more indices as done, and reports that if it is due. It leaves
// the last report to the caller, and never waits for another participant's report.
func (p *progressReporter) addDone(spec *Spec, n int, now nanos) {
	p.doneCount.Add(int64(n))
	if n == 0 || now < p.dueTime.Load() {
		return
	}
	isLocked := p.mu.TryLock()
	if !isLocked {
		return
	}
	defer p.mu.Unlock()
	if doneCount := int(p.doneCount.Load()); doneCount < spec.N && now >= p.dueTime.Load() {
		spec.Progress(doneCount, spec.N)
		p.dueTime.Store(readClock() + progressPeriod)
	}
}
