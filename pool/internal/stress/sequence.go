package stress

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// This file has the step that calls a sequence function of package par, and may make it fail.

// A fault is what happens at one element of a sequence.
type fault string

const (
	noFault      fault = "no fault"
	callPanic    fault = "a panic of the function"
	inputPanic   fault = "a panic of the iterator"
	callError    fault = "an error of the function"
	inputError   fault = "an error of the iterator"
	cancellation fault = "a cancellation"
	loopBreak    fault = "a break"
	loopPanic    fault = "a panic of the loop body"
)

var faults = []fault{noFault, noFault, callPanic, inputPanic, callError, inputError, cancellation, loopBreak, loopPanic}

var errInjected = errors.New("injected failure")

// A sequenceFunction returns the sum of the elements that it has processed.
type sequenceFunction struct {
	name      string
	lastFault fault // it supports the faults up to this one
	run       func(r *sequenceRun, ctx context.Context, options []par.Option) (sum int, err error)
}

var sequenceFunctions = []sequenceFunction{
	{"ForSeq", inputPanic, (*sequenceRun).runForSeq},
	{"ForSeqErr", cancellation, (*sequenceRun).runForSeqErr},
	{"FoldSeq", cancellation, (*sequenceRun).runFoldSeq},
	{"MapSeq", loopPanic, (*sequenceRun).runMapSeq},
}

// A sequenceRun is one call of a sequence function over the indices of counts.
type sequenceRun struct {
	*call
	function           sequenceFunction
	fault              fault
	faultIndex         int
	grain, concurrency int // concurrency is 0 for the default
	cancel             context.CancelFunc

	// A call whose index is a multiple of slowPeriod is slow, and the iterator likewise. 0 is never.
	slowPeriod, inputSlowPeriod int
	callBlocks                  bool // a slow call sleeps in Block

	counts        leafCounts // plain, so that the race detector checks that every call has returned
	running       gauge
	finishedCount atomic.Int64
	yieldedCount  int // of MapSeq's results
	reportedCount int // the latest argument of Progress
}

func (r *sequenceRun) String() string {
	return fmt.Sprintf("%s of %d elements under %v (%s at %d, grain %d, concurrency %d)",
		r.function.name, len(r.counts), r.t, r.fault, r.faultIndex, r.grain, r.concurrency)
}

func (c *call) runSequenceCall(s *step) {
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(s.variant), 0))}
	r := &sequenceRun{
		call: c, function: pick(g, sequenceFunctions...), fault: noFault, counts: make(leafCounts, s.n),
		grain: pick(g, 1, 1, 1, 3), concurrency: pick(g, 0, 0, 0, 1, 2, 5),
		slowPeriod: pick(g, 0, 0, 1+s.n/50, 1+s.n/2), inputSlowPeriod: pick(g, 0, 0, 1+s.n/3), callBlocks: g.oneIn(3),
	}
	if s.n > 0 {
		r.fault, r.faultIndex = pick(g, faults[:slices.Index(faults, r.function.lastFault)+1]...), g.IntN(s.n)
	}
	options := []par.Option{par.Grain(r.grain)}
	if r.concurrency > 0 {
		options = append(options, par.Concurrency(r.concurrency))
	}
	hasProgress := g.oneIn(4)
	if hasProgress {
		options = append(options, par.Progress(r.checkProgress))
	}

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	r.cancel = cancel
	sum, err := r.runAndRecover(ctx, options)
	r.checkCalls()
	// A panic takes precedence over the error of a pool that has stopped at an earlier element.
	isPanic := (r.fault == callPanic || r.fault == inputPanic) && errors.Is(err, errInjected)
	if c.closeMode == shutdownDuring && (isPanic || errors.Is(err, context.Canceled)) {
		return
	}
	r.checkOutcome(sum, err)
	if hasProgress && r.fault == noFault && r.reportedCount != s.n {
		c.failf("%v reported %d elements as done", r, r.reportedCount)
	}
}

// runAndRecover returns a panic as an error.
func (r *sequenceRun) runAndRecover(ctx context.Context, options []par.Option) (sum int, err error) {
	defer func() {
		if value := recover(); value != nil {
			if err, _ = value.(error); err == nil {
				r.failf("%v panicked with %v", r, value)
			}
		}
	}()
	return r.function.run(r, ctx, options)
}

func (r *sequenceRun) isFaultAt(f fault, index int) bool {
	return r.fault == f && r.faultIndex == index
}

func (r *sequenceRun) yieldElements(yield func(int, error) bool) {
	for index := range r.counts {
		switch {
		case r.isFaultAt(inputPanic, index):
			panic(errInjected)
		case r.isFaultAt(inputError, index):
			yield(0, errInjected)
			return
		case r.inputSlowPeriod > 0 && index%r.inputSlowPeriod == 0:
			time.Sleep(time.Duration(index%4) * 500 * time.Microsecond) // some span a tick of the watchdog
		}
		bufferedCount := index + 1 - int(r.finishedCount.Load())
		if r.concurrency > 0 && r.fault == noFault && r.closeMode != shutdownDuring && bufferedCount > 2*r.concurrency*r.grain {
			r.failf("%v buffered %d elements", r, bufferedCount)
		}
		if !yield(index, nil) {
			return
		}
	}
}

func (r *sequenceRun) visitElement(_ context.Context, index int) (int, error) {
	r.running.enter()
	defer r.running.leave()
	defer r.finishedCount.Add(1)
	r.checkCallNode(r.function.name)
	r.counts[index]++
	switch {
	case r.isFaultAt(callPanic, index):
		panic(errInjected)
	case r.isFaultAt(callError, index):
		return 0, errInjected
	case r.isFaultAt(cancellation, index):
		r.cancel()
	case r.slowPeriod == 0 || index%r.slowPeriod != 0:
	case r.callBlocks:
		pool.Current().Block(func() { time.Sleep(10 * time.Microsecond) })
	default:
		runtime.Gosched() // so that calls overlap even on one CPU
	}
	return index, nil
}

func (r *sequenceRun) checkProgress(doneCount, total int) {
	if doneCount < r.reportedCount || doneCount > len(r.counts) || total != -1 && total != doneCount {
		r.failf("%v reported %d of %d after %d", r, doneCount, total, r.reportedCount)
	}
	r.reportedCount = doneCount
}

func (r *sequenceRun) runForSeq(ctx context.Context, options []par.Option) (int, error) {
	var sum atomic.Int64
	par.ForSeq(func(yield func(int) bool) {
		r.yieldElements(func(index int, _ error) bool { return yield(index) })
	}, func(index int) {
		value, _ := r.visitElement(ctx, index) // no fault of ForSeq is an error
		sum.Add(int64(value))
	}, options...)
	return int(sum.Load()), nil
}

func (r *sequenceRun) runForSeqErr(ctx context.Context, options []par.Option) (int, error) {
	var sum atomic.Int64
	err := par.ForSeqErr(ctx, r.yieldElements, func(ctx context.Context, index int) error {
		value, err := r.visitElement(ctx, index)
		sum.Add(int64(value))
		return err
	}, options...)
	return int(sum.Load()), err
}

func (r *sequenceRun) runFoldSeq(ctx context.Context, options []par.Option) (int, error) {
	return par.FoldSeq(ctx, r.yieldElements, returnZero, func(sum, index int) (int, error) {
		value, err := r.visitElement(ctx, index)
		return sum + value, err
	}, add, options...)
}

func (r *sequenceRun) runMapSeq(ctx context.Context, options []par.Option) (sum int, lastErr error) {
	for value, err := range par.MapSeq(ctx, r.yieldElements, r.visitElement, options...) {
		if lastErr != nil || err == nil && value != r.yieldedCount {
			r.failf("%v yielded %d and %v after %d results and the error %v", r, value, err, r.yieldedCount, lastErr)
		}
		if lastErr = err; err != nil {
			continue
		}
		if r.isFaultAt(loopPanic, value) {
			panic(errInjected)
		}
		if r.isFaultAt(loopBreak, value) {
			break
		}
		sum += value
		r.yieldedCount++
	}
	return sum, lastErr
}

// checkCalls checks what holds however the sequence has ended.
func (r *sequenceRun) checkCalls() {
	if index := slices.IndexFunc(r.counts, func(count uint8) bool { return count > 1 }); index >= 0 {
		r.failf("%v ran element %d %d times", r, index, r.counts[index])
	}
	maxConcurrency := math.MaxInt
	if r.concurrency > 0 {
		maxConcurrency = r.concurrency
	} else if r.w != nil && !r.callBlocks {
		maxConcurrency = r.fixtures[r.t.pool].maxParallelism
	}
	if peak := int(r.running.peak.Load()); peak > maxConcurrency {
		r.failf("%v ran %d calls at once, expected at most %d", r, peak, maxConcurrency)
	}
}

func (r *sequenceRun) checkOutcome(sum int, err error) {
	n, isOrdered := len(r.counts), r.function.name == "MapSeq"
	isComplete := err == nil && sum == n*(n-1)/2
	_, isPanicError := errors.AsType[*pool.PanicError](err)
	minRunCount := r.yieldedCount
	var isExpected bool
	switch r.fault {
	case noFault:
		isExpected, minRunCount = isComplete, n
	case cancellation: // it may come too late to skip anything
		isExpected = isComplete || errors.Is(err, context.Canceled)
	case loopBreak:
		isExpected = err == nil
	case inputError:
		isExpected, minRunCount = errors.Is(err, errInjected) && !isPanicError, r.faultIndex
	default:
		isExpected = errors.Is(err, errInjected) && isPanicError == (r.fault == callPanic || r.fault == inputPanic)
	}
	if isOrdered && r.fault != noFault && r.fault != cancellation && r.yieldedCount != r.faultIndex {
		isExpected = false
	}
	if !isExpected {
		r.failf("%v yielded %d results, and ended with the sum %d and the error %v", r, r.yieldedCount, sum, err)
	}
	if index := slices.Index(r.counts[:minRunCount], 0); index >= 0 {
		r.failf("%v skipped element %d", r, index)
	}
}
