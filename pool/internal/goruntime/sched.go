package goruntime

import (
	"fmt"
	"runtime/metrics"
	"sync"
	"unsafe"

	"github.com/forkjoin/forkjoin/asm"
)

// SchedStats is an approximate snapshot of the runtime's scheduler.
type SchedStats struct {
	ProcCount     int // GOMAXPROCS
	RunningCount  int // goroutines that execute Go code
	SyscallCount  int // goroutines in a system call or in C, with or without a P
	RunnableCount int
}

var schedMetricNames = [...]string{
	"/sched/gomaxprocs:threads",
	"/sched/goroutines/running:goroutines",
	"/sched/goroutines/not-in-go:goroutines",
	"/sched/goroutines/runnable:goroutines",
}

// A SchedReader reads SchedStats without allocating. The zero value is ready
// for use, by one goroutine at a time.
type SchedReader struct {
	samples [len(schedMetricNames)]metrics.Sample
}

// ReadStats holds the runtime's scheduler lock while it visits every P.
func (r *SchedReader) ReadStats() (SchedStats, error) {
	for i, name := range schedMetricNames {
		r.samples[i].Name = name
	}
	metrics.Read(r.samples[:])
	var counts [len(schedMetricNames)]int
	for i, sample := range r.samples {
		if sample.Value.Kind() != metrics.KindUint64 {
			return SchedStats{}, fmt.Errorf("metric %s is not a uint64", sample.Name)
		}
		counts[i] = int(sample.Value.Uint64())
	}
	return SchedStats{ProcCount: counts[0], RunningCount: counts[1], SyscallCount: counts[2], RunnableCount: counts[3]}, nil
}

var checkSchedMetrics = sync.OnceValue(func() error {
	_, err := new(SchedReader).ReadStats()
	return err
})

// A procLayout has the offsets of fields of the runtime's p. It is immutable.
type procLayout struct {
	err error // if not nil, the offsets are invalid

	mProc, queueHead, queueTail, runNext uintptr
	timerDeadlines                       [2]uintptr // of the heap's first timer, and of the earliest modified one
}

var getProcLayout = sync.OnceValue(func() *procLayout {
	var f fieldFinder
	p := &procLayout{
		mProc:     f.findOffset("runtime.puintptr", "m", "p"),
		queueHead: f.findOffset("uint32", "p", "runqhead"),
		queueTail: f.findOffset("uint32", "p", "runqtail"),
		runNext:   f.findOffset("runtime.guintptr", "p", "runnext"),
		timerDeadlines: [...]uintptr{
			f.findOffset("atomic.Int64", "p", "timers", "minWhenHeap"),
			f.findOffset("atomic.Int64", "p", "timers", "minWhenModified"),
		},
	}
	p.err = f.err
	return p
})

// LocalWork is what waits for one P.
type LocalWork struct {
	RunnableCount int // goroutines in its run queue
	HasDueTimer   bool
}

// ReadLocalWork returns what waits for the caller's P, without taking a lock.
// ok is false if the layout is unverified.
func ReadLocalWork() (work LocalWork, ok bool) {
	l, offsets := getLayout(), getProcLayout()
	if l.err != nil || offsets.err != nil {
		return LocalWork{}, false
	}
	p := load[unsafe.Pointer](load[unsafe.Pointer](asm.G(), l.gM), offsets.mProc)
	if p == nil {
		return LocalWork{}, true // the caller was preempted, and its former thread is idle
	}
	head := loadAcquire(p, offsets.queueHead)
	work.RunnableCount = int(int32(loadAcquire(p, offsets.queueTail) - head))
	if load[uintptr](p, offsets.runNext) != 0 {
		work.RunnableCount++
	}
	for _, offset := range offsets.timerDeadlines {
		if deadline := load[int64](p, offset); deadline != 0 && deadline <= nanotime() {
			work.HasDueTimer = true
		}
	}
	return work, true
}
