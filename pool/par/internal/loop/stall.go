package loop

import (
	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/par/internal/stall"
)

// This file shows the calls in progress to package stall.

// A progressSample identifies the call that a range's owner was in.
type progressSample struct {
	goroutine goruntime.Goroutine
	cursor    int64
}

// sampleProgress reports whether a call has finished since the previous sample.
func (l *Loop) sampleProgress() (hasFinished bool) {
	for r := range l.ranges.visitAll {
		sample := progressSample{goruntime.Goroutine(r.owner.goroutine.Load()), r.cursor.Peek()}
		if sample != r.sample {
			hasFinished = hasFinished || r.sample.goroutine != 0
			r.sample = sample
		}
	}
	return hasFinished
}

// visitCalls yields the goroutines of the calls that sampleProgress has just found.
func (l *Loop) visitCalls(yield func(goruntime.Goroutine) bool) {
	for r := range l.ranges.visitAll {
		goroutine := r.sample.goroutine
		if goroutine == 0 {
			continue
		}
		if r.owner.getWaitState().Load() == busyInEngine {
			goroutine = stall.InEngine
		}
		if !yield(goroutine) {
			return
		}
	}
}

// The engine's own waits, for a permit or for the helpers of a nested loop, are
// waits on a channel to the runtime. A wait state tells them from the body's.
const (
	inBody          = iota // the goroutine's status is its call's
	busyInEngine           // it waits for a permit, or for calls that are busy
	waitingInEngine        // it waits for the calls of a nested loop, which is stalled
)

// initWaitState makes the caller of a nested loop share the wait state of the
// enclosing call, since they share a goroutine. If that goroutine is in the
// engine, it is only helping in a join, and the loop is no part of that call.
func (p *participant) initWaitState() {
	state := &p.ownWaitState
	if parent, ok := p.previousObserver.(*participant); ok && p.role == callerRole && parent.getWaitState().Load() == inBody {
		state = parent.getWaitState()
	}
	if p.waitState.Load() != state {
		p.waitState.Store(state)
	}
}

func (p *participant) getWaitState() *asm.Uint64 { return p.waitState.Load() }

// isNested reports whether p is the caller of a loop inside a call of another.
func (p *participant) isNested() bool { return p.getWaitState() != &p.ownWaitState }

func (p *participant) runMaintenance() {
	state := p.getWaitState()
	state.StoreRelease(busyInEngine)
	p.worker.RunMaintenance()
	state.StoreRelease(inBody)
}
