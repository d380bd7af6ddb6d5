package par_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// A peakCounter records the highest value of a count.
type peakCounter struct {
	mu          sync.Mutex
	count, peak int
}

func (c *peakCounter) addCount(delta int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count += delta
	c.peak = max(c.peak, c.count)
}

func TestSeqBoundsBufferAndConcurrency(t *testing.T) {
	const parallelism = 3
	runOnSeqLoops(t, func(t *testing.T, loop seqLoop) {
		for _, c := range []struct {
			option                 par.Option
			callLimit, bufferLimit int
		}{{par.Option{}, parallelism, 4 * parallelism}, {par.Concurrency(1), 1, 2}, {par.Concurrency(9), 9, 18}} {
			runInPool(t, pool.Config{Parallelism: parallelism}, func() {
				var buffered, running peakCounter
				delay := time.Duration(0)
				body := func(index int) {
					running.addCount(1)
					if index == 3 {
						time.Sleep(15 * delay) // long enough for the watchdog to inspect the calls
					}
					time.Sleep(delay)
					running.addCount(-1)
					buffered.addCount(-1)
				}
				// The first pass teaches the call site a cost that is wrong for the second.
				for _, delay = range []time.Duration{0, time.Millisecond} {
					buffered.peak, running.peak = 0, 0
					loop(func(yield func(int) bool) {
						for index := range 40 {
							buffered.addCount(1)
							yield(index)
						}
					}, body, c.option)
				}
				if running.peak > c.callLimit || buffered.peak > c.bufferLimit {
					t.Errorf("%d calls and %d elements at once, expected at most %d and %d", running.peak, buffered.peak, c.callLimit, c.bufferLimit)
				}
			})
		}
	})
}

func TestMapSeqBoundsBufferBeforeASlowConsumer(t *testing.T) {
	const parallelism = 2
	runInPool(t, pool.Config{Parallelism: parallelism}, func() {
		var buffered peakCounter
		blocks := func(yield func([]byte, error) bool) {
			for range 40 {
				buffered.addCount(1)
				yield(make([]byte, 1<<20), nil)
			}
		}
		for _, err := range par.MapSeq(t.Context(), blocks, func(_ context.Context, block []byte) ([]byte, error) { return block, nil }) {
			expectNoError(t, err)
			time.Sleep(time.Millisecond)
			buffered.addCount(-1)
		}
		if buffered.peak > 4*parallelism {
			t.Errorf("%d blocks at once, expected at most %d", buffered.peak, 4*parallelism)
		}
	})
}

func TestSeqBoundsBufferOfQuickCalls(t *testing.T) {
	const parallelism, maxElementsPerWorker = 2, 512
	runOnSeqLoops(t, func(t *testing.T, loop seqLoop) {
		runInPool(t, pool.Config{Parallelism: parallelism}, func() {
			var finishedCount atomic.Int64
			peak := 0
			loop(func(yield func(int) bool) {
				for index := 0; index < 100_000 && yield(index); index++ {
					peak = max(peak, index+1-int(finishedCount.Load()))
				}
			}, func(int) { finishedCount.Add(1) })
			if peak > maxElementsPerWorker*parallelism {
				t.Errorf("%d elements at once, expected at most %d", peak, maxElementsPerWorker*parallelism)
			}
		})
	})
}

// A call site that was short submits no helper, so the watchdog has to.
func TestSeqGetsHelpersAfterShortCalls(t *testing.T) {
	runOnSeqLoops(t, func(t *testing.T, loop seqLoop) {
		runInPool(t, pool.Config{Parallelism: 2}, func() {
			var visit func()
			body := func(int) { visit() }
			runShortCalls := func() {
				visit = func() {}
				for range 100 {
					loop(generateIndices(3), body)
				}
			}
			runShortCalls()
			visit = newBlockingBarrier(3)
			loop(generateIndices(3), body)

			runShortCalls()
			hasRun := make(chan struct{})
			visit = func() { close(hasRun) }
			loop(func(yield func(int) bool) { yield(0); <-hasRun }, body)
		})
	})
}

func TestSeqReachesConcurrencyAfterQuickCalls(t *testing.T) {
	runOnSeqLoops(t, func(t *testing.T, loop seqLoop) {
		for _, concurrency := range []int{2, 12, 300} {
			if concurrency > 12 && asm.G() == nil {
				break // without assembly, detecting each blocked worker takes a stack dump
			}
			const quickCount = 2000
			waitForAll := newBlockingBarrier(concurrency)
			loop(generateIndices(quickCount+concurrency), func(index int) {
				if index >= quickCount {
					waitForAll()
				}
			}, par.Concurrency(concurrency))
		}
	})
}

func TestSeqCallsThatWaitForEachOtherComplete(t *testing.T) {
	runOnSeqLoops(t, func(t *testing.T, loop seqLoop) {
		const callCount = 8
		runInPool(t, pool.Config{Parallelism: 2}, func() {
			waitForAll := newBlockingBarrier(callCount)
			loop(generateIndices(callCount), func(int) { waitForAll() })

			// Sleeping does not raise the limit, so only Block can.
			var arrivedCount atomic.Int64
			loop(generateIndices(callCount), func(int) {
				pool.Current().Block(func() {
					for arrivedCount.Add(1); arrivedCount.Load() < callCount; {
						time.Sleep(100 * time.Microsecond)
					}
				})
			})
		})
	})
}

// Serial execution of the slow calls never has two at once.
func TestSeqRunsSlowCallsInParallelAfterQuickOnes(t *testing.T) {
	runOnSeqLoops(t, func(t *testing.T, loop seqLoop) {
		for _, quickCost := range []int{0, 150} {
			runInPool(t, pool.Config{Parallelism: 4}, func() {
				const quickCount, slowCount = 20_000, 30
				var runningCount atomic.Int64
				var hasOverlapped atomic.Bool
				loop(generateIndices(quickCount+slowCount), func(index int) {
					if index < quickCount {
						for value := range uint64(quickCost) {
							quickSink(mixBits(value))
						}
						return
					}
					if runningCount.Add(1) > 1 {
						hasOverlapped.Store(true)
					}
					if !hasOverlapped.Load() {
						time.Sleep(50 * time.Millisecond)
					}
					runningCount.Add(-1)
				})
				if !hasOverlapped.Load() {
					t.Errorf("%d slow calls ran serially after calls of cost %d", slowCount, quickCost)
				}
			})
		}
	})
}

//go:noinline
func quickSink(uint64) {}

// The sequence waits for the result of every element that it has yielded.
func TestMapSeqYieldsWhileInputIsBlocked(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		const length, burstLength = 5000, 997
		acknowledgements := make(chan struct{})
		in := func(yield func(int, error) bool) {
			for index := 0; index < length && yield(index, nil); index++ {
				if index%burstLength == 0 {
					<-acknowledgements
				}
			}
		}
		for index, err := range par.MapSeq(t.Context(), in, getElement) {
			expectNoError(t, err)
			if index%burstLength == 0 {
				acknowledgements <- struct{}{}
			}
		}
	})
}

// A call waits for the consumer to receive the previous result, which may be in its own batch.
func TestMapSeqYieldsWhileALaterCallIsBlocked(t *testing.T) {
	runOnPools(t, func(t *testing.T) {
		const length, period = 10_000, 997
		acknowledgements := make(chan struct{}, 1)
		for index, err := range par.MapSeq(t.Context(), par.ToSeq2(generateIndices(length)), func(_ context.Context, index int) (int, error) {
			if index == length/2 {
				<-acknowledgements
			}
			if index%period < period/2 {
				consumeTime(index)
			}
			return index, nil
		}) {
			expectNoError(t, err)
			if index == length/2-1 {
				acknowledgements <- struct{}{}
			}
		}
	})
}

func TestMapSeqAbandonsBlockedInput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	unblock, shouldContinue := make(chan struct{}), make(chan bool)
	runInPool(t, pool.Config{Parallelism: 1}, func() { // the pool must close while the input is blocked
		var values []int
		for value, err := range par.MapSeq(ctx, func(yield func(int, error) bool) {
			yield(1, nil)
			<-unblock
			shouldContinue <- yield(2, nil)
		}, getElement) {
			if cancel(); !errors.Is(err, context.Canceled) {
				values = append(values, value)
			}
		}
		if !slices.Equal(values, []int{1}) {
			t.Errorf("values are %v, expected [1] and then Canceled", values)
		}
	})
	close(unblock)
	if <-shouldContinue {
		t.Error("yield returned true after MapSeq had ended")
	}
}

func TestMapSeqWaitsForBusyInput(t *testing.T) {
	var hasReturned atomic.Bool
	for _, err := range par.MapSeq(t.Context(), func(yield func(int, error) bool) {
		yield(1, nil)
		for start := time.Now(); time.Since(start) < 150*time.Millisecond; {
		}
		hasReturned.Store(true)
	}, getElement) {
		expectNoError(t, err)
		break
	}
	if !hasReturned.Load() {
		t.Error("MapSeq ended while its input was running")
	}
}

func TestIdleSeqsDoNotExhaustThePool(t *testing.T) {
	runOnSeqLoops(t, func(t *testing.T, loop seqLoop) {
		const seqCount = 300 // above the default MaxSpares
		var started, finished sync.WaitGroup
		started.Add(seqCount)
		for range seqCount {
			finished.Go(func() {
				loop(func(yield func(int) bool) {
					yield(0)
					started.Wait()
				}, func(int) { started.Done() })
			})
		}
		finished.Wait()
	})
}

func TestSeqInBubble(t *testing.T) {
	runOnSeqLoops(t, func(t *testing.T, loop seqLoop) {
		synctest.Test(t, func(t *testing.T) {
			loop(generateIndices(1000), func(int) {})
			start := time.Now()
			loop(generateIndices(100), func(int) {
				sleep := func() { time.Sleep(time.Hour) }
				if asm.G() == nil {
					pool.Current().Block(sleep) // the fake clock does not wait for a stack dump
				} else {
					sleep()
				}
			}, par.Concurrency(25))
			if elapsed := time.Since(start); elapsed != 4*time.Hour {
				t.Errorf("100 sleeps of an hour took %v under Concurrency(25), expected 4h", elapsed)
			}

			const callCount = 14 // beyond the initial buffer
			runInPool(t, pool.Config{Parallelism: 2}, func() {
				waitForAll := newBlockingBarrier(callCount)
				loop(generateIndices(callCount), func(int) { waitForAll() })
			})
		})
	})
}

func TestMapSeqInputTimeout(t *testing.T) {
	for _, delay := range []time.Duration{95 * time.Millisecond, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			for _, err := range par.MapSeq(t.Context(), func(yield func(int, error) bool) {
				yield(1, nil)
				time.Sleep(delay)
			}, getElement) {
				expectNoError(t, err)
				break
			}
			if elapsed, expected := time.Since(start), min(delay, 100*time.Millisecond); elapsed != expected {
				t.Errorf("MapSeq ended after %v with its input blocked for %v, expected %v", elapsed, delay, expected)
			}
			time.Sleep(delay)
		})
	}
}
