package par_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

type (
	seqBody = func(context.Context, int) error

	// A seqFunc is a sequence function in the form of ForSeqErr.
	seqFunc = func(context.Context, iter.Seq2[int, error], seqBody, ...par.Option) error
)

// A workerContext is canceled with the calling task's context. It looks that up
// only when asked, which is slow without assembly.
type workerContext struct{ context.Context }

func (workerContext) Done() <-chan struct{} { return pool.Current().Context().Done() }
func (workerContext) Err() error            { return pool.Current().Context().Err() }

var fallibleSeqFuncs = map[string]seqFunc{
	"ForSeqErr": par.ForSeqErr[int],
	"FoldSeq": func(ctx context.Context, in iter.Seq2[int, error], f seqBody, opts ...par.Option) error {
		add := func(_, x int) (int, error) { return 0, f(workerContext{ctx}, x) }
		_, err := par.FoldSeq(ctx, in, getZero, add, addInts, opts...)
		return err
	},
	"MapSeq": func(ctx context.Context, in iter.Seq2[int, error], f seqBody, opts ...par.Option) error {
		_, err := collectResults(par.MapSeq(ctx, in, func(ctx context.Context, x int) (int, error) { return x, f(ctx, x) }, opts...))
		return err
	},
}

// A seqLoop is a sequence function in the form of ForSeq.
type seqLoop = func(iter.Seq[int], func(int), ...par.Option)

// runOnSeqLoops runs test for each sequence function. An error becomes a panic.
func runOnSeqLoops(t *testing.T, test func(*testing.T, seqLoop)) {
	t.Run("ForSeq", func(t *testing.T) { test(t, par.ForSeq[int]) })
	for name, run := range fallibleSeqFuncs {
		t.Run(name, func(t *testing.T) {
			test(t, func(seq iter.Seq[int], body func(int), opts ...par.Option) {
				err := run(context.Background(), par.ToSeq2(seq), func(_ context.Context, x int) error { body(x); return nil }, opts...)
				if err != nil {
					panic(err)
				}
			})
		})
	}
}

// collectResults returns the results before the first error, and panics if anything follows that.
func collectResults[U any](results iter.Seq2[U, error]) (values []U, firstErr error) {
	for value, err := range results {
		switch {
		case firstErr != nil:
			panic(fmt.Sprintf("MapSeq yielded (%v, %v) after the error %v", value, err, firstErr))
		case err != nil:
			firstErr = err
		default:
			values = append(values, value)
		}
	}
	return values, firstErr
}

var errInput = errors.New("input failed")

// A seqCase is a random input of a sequence function, with its serial outcome.
type seqCase struct {
	length         int
	phaseLength    int // the cost of the calls changes at each multiple
	inputErrIndex  int // at least length if there is no error
	bodyErrIndex   int
	grain          int
	concurrency    int
	seed           uint64
	expectedLength int
	expectedErr    error
}

func newSeqCase(seed uint64) seqCase {
	random := rand.New(rand.NewPCG(seed, 0))
	c := seqCase{seed: seed, length: random.IntN(1 << random.IntN(15)), grain: 1}
	c.phaseLength = 1 + random.IntN(c.length+1)
	c.inputErrIndex, c.bodyErrIndex = random.IntN(4*c.length+1), random.IntN(4*c.length+1)
	if random.IntN(4) == 0 {
		c.grain = 1 + random.IntN(40)
	}
	if random.IntN(4) == 0 {
		c.concurrency = 1 + random.IntN(12)
	}
	c.expectedLength = min(c.length, c.inputErrIndex, c.bodyErrIndex)
	switch c.expectedLength {
	case c.length:
	case c.inputErrIndex:
		c.expectedErr = errInput
	default:
		c.expectedErr = errBody
	}
	return c
}

func (c seqCase) getOptions() []par.Option {
	if c.concurrency > 0 {
		return []par.Option{par.Grain(c.grain), par.Concurrency(c.concurrency)}
	}
	return []par.Option{par.Grain(c.grain)}
}

func (c seqCase) generateInput(yield func(int, error) bool) {
	for index := range c.length {
		var err error
		if index == c.inputErrIndex {
			err = errInput
		}
		if !yield(index, err) {
			return
		}
	}
}

// runElement is free, costly or, once in a phase, slow enough for the watchdog to notice.
func (c seqCase) runElement(index int) error {
	switch phase := index / c.phaseLength; mixBits(c.seed+uint64(phase)) % 4 {
	case 0:
		consumeTime(index)
	case 1:
		if phase < 4 && index%c.phaseLength == c.phaseLength/2 {
			time.Sleep(3 * time.Millisecond)
		}
	}
	if index == c.bodyErrIndex {
		return errBody
	}
	return nil
}

func checkSeqProperty(t *testing.T, property func(c seqCase) bool) {
	caseCount := uint64(120)
	if testing.Short() {
		caseCount = 25
	}
	runOnPools(t, func(t *testing.T) {
		for seed := range caseCount {
			if c := newSeqCase(seed); !property(c) {
				t.Errorf("the result differs from the serial one for %+v", c)
			}
		}
	})
}

// isEachVisitedOnce reports whether visitCounts is consistent with c's serial outcome.
func (c seqCase) isEachVisitedOnce(visitCounts []int) bool {
	for index, count := range visitCounts {
		isRequired := index < c.expectedLength && !errors.Is(c.expectedErr, errBody)
		if count > 1 || count == 0 && isRequired || count == 1 && index >= c.inputErrIndex {
			return false
		}
	}
	return true
}

func TestMapSeqMatchesSerial(t *testing.T) {
	checkSeqProperty(t, func(c seqCase) bool {
		values, err := collectResults(par.MapSeq(t.Context(), c.generateInput, func(_ context.Context, index int) (int, error) {
			return index, c.runElement(index)
		}, c.getOptions()...))
		return errors.Is(err, c.expectedErr) && slices.Equal(values, slices.Collect(generateIndices(c.expectedLength)))
	})
}

func TestForSeqErrMatchesSerial(t *testing.T) {
	checkSeqProperty(t, func(c seqCase) bool {
		visitCounts := make([]int, c.length)
		err := par.ForSeqErr(t.Context(), c.generateInput, func(_ context.Context, index int) error {
			visitCounts[index]++
			return c.runElement(index)
		}, c.getOptions()...)
		return errors.Is(err, c.expectedErr) && c.isEachVisitedOnce(visitCounts)
	})
}

func TestFoldSeqMatchesSerial(t *testing.T) {
	checkSeqProperty(t, func(c seqCase) bool {
		indices, err := par.FoldSeq(t.Context(), c.generateInput,
			func() []int { return []int{} },
			func(indices []int, index int) ([]int, error) { return append(indices, index), c.runElement(index) },
			func(a, b []int) []int { return append(a, b...) }, c.getOptions()...)
		if c.expectedErr != nil {
			return errors.Is(err, c.expectedErr) && indices == nil
		}
		slices.Sort(indices)
		return err == nil && indices != nil && slices.Equal(indices, slices.Collect(generateIndices(c.length)))
	})
}

func TestForSeqMatchesSerial(t *testing.T) {
	checkSeqProperty(t, func(c seqCase) bool {
		// Each grain's counter is unguarded: one worker must run its elements, in order.
		visitCounts := make([]int, c.length/c.grain+1)
		var orderedCount atomic.Int64
		par.ForSeq(generateIndices(c.length), func(index int) {
			_ = c.runElement(index)
			if visitCounts[index/c.grain] == index%c.grain {
				orderedCount.Add(1)
			}
			visitCounts[index/c.grain]++
		}, c.getOptions()...)
		visitCount := 0
		for _, count := range visitCounts {
			visitCount += count
		}
		return visitCount == c.length && orderedCount.Load() == int64(c.length)
	})
}

func TestToSeq2StopsAtABreak(t *testing.T) {
	var values []int
	for value, err := range par.ToSeq2(generateIndices(100)) {
		if err != nil || value == 3 {
			break
		}
		values = append(values, value)
	}
	if expected := []int{0, 1, 2}; !slices.Equal(values, expected) {
		t.Errorf("values are %v, expected %v", values, expected)
	}
}

func TestMapSeqCanBeChainedAndRepeated(t *testing.T) {
	const length = 3000
	increment := func(_ context.Context, x int) (int, error) { return x + 1, nil }
	results := par.MapSeq(t.Context(), par.MapSeq(t.Context(), par.ToSeq2(generateIndices(length)), increment), increment)
	expected := slices.Collect(generateIndices(length + 2))[2:]
	runOnPools(t, func(t *testing.T) {
		if values, err := collectResults(results); err != nil || !slices.Equal(values, expected) {
			t.Errorf("%d values and error %v, expected %d in order", len(values), err, length)
		}
	})
}

func TestSeqCallsRunInTheCallersPool(t *testing.T) {
	runOnSeqLoops(t, func(t *testing.T, loop seqLoop) {
		runInPool(t, pool.Config{Parallelism: 2}, func() {
			expected := pool.Current().Pool()
			var foreignCount atomic.Int64
			loop(generateIndices(5000), func(index int) {
				if index%100 != 0 {
					return
				}
				if w := pool.Current(); w == nil || w.Pool() != expected {
					foreignCount.Add(1)
				}
			})
			if foreignCount.Load() != 0 {
				t.Errorf("%d calls ran outside the caller's pool", foreignCount.Load())
			}
		})
	})
}

// With no worker to take them, early elements must not wait for the end of a
// sequence, which may itself be waiting for them.
func TestSeqProgressesWithoutHelpers(t *testing.T) {
	runOnSeqLoops(t, func(t *testing.T, loop seqLoop) {
		for _, delay := range []time.Duration{0, 200 * time.Microsecond} {
			runInPool(t, pool.Config{Parallelism: 1, MaxSpares: -1}, func() {
				const earlyCount = 30
				var doneCount atomic.Int64
				loop(func(yield func(int) bool) {
					for index := 0; doneCount.Load() < earlyCount && yield(index); {
						index++
					}
				}, func(index int) {
					if index < earlyCount {
						time.Sleep(delay)
						doneCount.Add(1)
					}
				})
			})
		}
	})
}

// A for statement allows this, as long as the calls of yield do not overlap.
func TestSeqYieldsFromAnotherGoroutine(t *testing.T) {
	runOnSeqLoops(t, func(t *testing.T, loop seqLoop) {
		const slowCount, length = 50, 5000
		runInPool(t, pool.Config{Parallelism: 2}, func() {
			var doneCount atomic.Int64
			loop(func(yield func(int) bool) {
				panicValue := make(chan any)
				go func() { panicValue <- recoverPanic(func() { generateIndices(length)(yield) }) }()
				if value := <-panicValue; value != nil {
					t.Errorf("yield panicked: %v", value)
				}
			}, func(index int) {
				if index < slowCount {
					time.Sleep(200 * time.Microsecond)
				}
				doneCount.Add(1)
			})
			if doneCount.Load() != length {
				t.Errorf("%d elements ran, expected %d", doneCount.Load(), length)
			}
		})
	})
}

func TestSeqReportsProgress(t *testing.T) {
	runOnSeqLoops(t, func(t *testing.T, loop seqLoop) {
		var reports [][2]int // unguarded, for the race detector to check
		var hasReported atomic.Bool
		length := 0
		loop(func(yield func(int) bool) {
			for !hasReported.Load() && yield(length) {
				length++
			}
		}, func(int) {}, par.Progress(func(done, total int) {
			reports = append(reports, [2]int{done, total})
			hasReported.Store(true)
		}))
		isSorted := slices.IsSortedFunc(reports, func(a, b [2]int) int { return a[0] - b[0] })
		if !isSorted || reports[0][1] != -1 || reports[len(reports)-1] != [2]int{length, length} {
			t.Errorf("reports are %v, expected a total of -1 and finally %d of %d", reports, length, length)
		}
	})
}

func expectNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Errorf("MapSeq yielded the error %v", err)
	}
}
