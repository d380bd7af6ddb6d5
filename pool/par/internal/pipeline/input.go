package pipeline

import (
	"iter"
	"sync"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/par/internal/stall"
)

const (
	// inputTimeout is how long a sequence may stay blocked before Map stops waiting for it.
	inputTimeout = 100 * time.Millisecond

	inputPollPeriod = 10 * time.Millisecond
)

// An input is the goroutine that advances the sequence of an ordered pipeline. It
// is not a task, so a sequence that never returns holds nothing of the pool's.
type input struct {
	done       chan struct{}
	isInBubble bool

	mu          sync.Mutex
	goroutine   goruntime.Goroutine // zero until it has started
	isAbandoned bool                // only the caller writes it
}

func (p *pipeline[T, U]) startInput(in iter.Seq2[T, error]) *input {
	input := &input{done: make(chan struct{}), isInBubble: p.isInBubble}
	p.consumerWake = make(chan struct{}, 1)
	go p.runInput(input, in)
	return input
}

func (p *pipeline[T, U]) runInput(input *input, in iter.Seq2[T, error]) {
	input.mu.Lock()
	input.goroutine = goruntime.CurrentGoroutine(asm.Goroutine())
	input.mu.Unlock()

	hasFailed, hasReturned := false, false
	defer func() {
		input.mu.Lock()
		defer input.mu.Unlock()
		defer close(input.done)
		switch {
		case hasReturned:
			p.endInput(nil)
		case !input.isAbandoned: // otherwise nobody can receive a panic, so it ends the program
			err := newPanicError(recover())
			p.recordPanic(err)
			p.endInput(err)
		}
	}()
	in(func(x T, err error) bool {
		if err != nil {
			hasFailed = true
			p.endInput(err) // at once, because in may block before it returns
		}
		return !hasFailed && p.push(x)
	})
	hasReturned = true
}

// endInput records that the sequence has ended, with err unless that is nil.
func (p *pipeline[T, U]) endInput(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endInputLocked()
	if err != nil {
		p.failLocked(p.producer.firstIndex, err)
	}
}

// wait waits for the goroutine to exit, unless it stays blocked for inputTimeout.
func (input *input) wait() {
	select {
	case <-input.done:
		return
	default:
	}
	ticker := time.NewTicker(inputPollPeriod)
	defer ticker.Stop()
	for blockedSince := time.Now(); !input.isAbandoned; {
		select {
		case <-input.done:
			return
		case <-ticker.C:
		}
		input.mu.Lock()
		if !input.isInBubble && (input.goroutine == 0 || stall.IsRunning(input.goroutine)) {
			blockedSince = time.Now()
		}
		input.isAbandoned = time.Since(blockedSince) >= inputTimeout
		input.mu.Unlock()
	}
}
