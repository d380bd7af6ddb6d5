package pool

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
	"github.com/forkjoin/forkjoin/pool/timeline"
)

// Record starts recording each worker's tasks, steals, parks and blocks, and
// returns the function that ends the recording. That function may be called
// more than once, and after Close.
//
// The first maxEvents events to begin are kept, at under 100 bytes each, and
// later ones are counted. What began before Record is left out. A pool makes
// one recording at a time.
func (p *Pool) Record(maxEvents int) (stop func() *timeline.Timeline, err error) {
	if maxEvents < 1 {
		return nil, fmt.Errorf("pool: Record: maxEvents is %d (expected 1 or more)", maxEvents)
	}
	p = p.resolve(Current())
	r := &recorder{start: goruntime.Now(), limit: int64(maxEvents)}
	if !p.recorder.CompareAndSwap(nil, r) {
		return nil, errors.New("pool: Record: the pool is being recorded already")
	}
	return sync.OnceValue(func() *timeline.Timeline {
		p.recorder.Store(nil)
		return r.finish(p.config.Name)
	}), nil
}

// A recorder is a recording in progress.
type recorder struct {
	start      time.Duration
	limit      int64
	_          asm.Pad
	eventCount atomic.Int64 // events, kept or not
	_          asm.Pad

	mu         spin.Mutex
	buffers    []*eventBuffer
	isFinished bool
}

// An eventBuffer is one worker's part of a recording.
type eventBuffer struct {
	recorder *recorder

	mu       spin.Mutex // only finish contends with the worker
	events   []timeline.Event
	open     []int // the events that have not ended, outermost first
	isSealed bool
}

// A span is an event that has yet to end. The zero span stands for one that is
// not being recorded.
type span struct {
	buffer *eventBuffer
	event  int
}

// beginEvent starts an event. It inlines to one load while nothing is recorded.
func (w *Worker) beginEvent(kind timeline.Kind) (s span) {
	if w.pool.recorder.Load() != nil {
		s = w.recordEvent(kind, nil)
	}
	return s
}

// recordSteal records that w has taken work from v.
func (w *Worker) recordSteal(v *Worker) {
	if w.pool.recorder.Load() != nil {
		w.recordEvent(timeline.Steal, v)
	}
}

// recordEvent adds an event to w's eventBuffer: an instant if it has a victim, and else an open one.
func (w *Worker) recordEvent(kind timeline.Kind, victim *Worker) span {
	r := w.pool.recorder.Load()
	if r == nil || r.eventCount.Add(1) > r.limit {
		return span{}
	}
	if w.events == nil || w.events.recorder != r {
		w.events = r.newBuffer()
	}
	b, now := w.events, goruntime.Now()-r.start
	e := timeline.Event{
		Kind: kind, Start: now, End: now, Victim: -1, VictimNode: -1,
		Worker: w.Index(), Caller: w.isExternal, Node: w.Node(), CPU: w.pool.placer.System.GetCPU(),
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.isSealed {
		return span{}
	}
	e.Depth = len(b.open)
	if victim != nil {
		e.Victim, e.VictimNode = victim.Index(), victim.Node()
	} else {
		b.open = append(b.open, len(b.events))
	}
	b.events = append(b.events, e)
	return span{b, len(b.events) - 1}
}

func (r *recorder) newBuffer() *eventBuffer {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := &eventBuffer{recorder: r, isSealed: r.isFinished}
	if !r.isFinished {
		r.buffers = append(r.buffers, b)
	}
	return b
}

// end ends the event, once.
func (s *span) end() {
	if s.buffer != nil {
		s.close()
	}
}

func (s *span) close() {
	b := s.buffer
	s.buffer = nil
	b.mu.Lock()
	b.endFrom(s.event)
	b.mu.Unlock()
}

// endFrom ends the open events from the given one on. The caller holds mu.
func (b *eventBuffer) endFrom(event int) {
	now := goruntime.Now() - b.recorder.start
	for n := len(b.open); n > 0 && b.open[n-1] >= event; n-- {
		b.events[b.open[n-1]].End = now
		b.open = b.open[:n-1]
	}
}

// finish empties the buffers, which the workers may go on pointing to.
func (r *recorder) finish(name string) *timeline.Timeline {
	r.mu.Lock()
	buffers := r.buffers
	r.buffers, r.isFinished = nil, true
	r.mu.Unlock()

	parts := make([][]timeline.Event, len(buffers))
	for i, b := range buffers {
		b.mu.Lock()
		b.endFrom(0)
		parts[i], b.events, b.open, b.isSealed = b.events, nil, nil, true
		b.mu.Unlock()
	}
	t := &timeline.Timeline{Pool: name, Duration: goruntime.Now() - r.start, Dropped: int(max(0, r.eventCount.Load()-r.limit))}
	t.Events = slices.Concat(parts...)
	slices.SortStableFunc(t.Events, func(a, b timeline.Event) int { return cmp.Compare(a.Start, b.Start) })
	return t
}
