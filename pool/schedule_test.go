package pool_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/forkjoin/forkjoin/pool"
)

const maxDelay = time.Duration(math.MaxInt64)

var periodicSchedulers = map[string]func(context.Context, pool.Executor, time.Duration, time.Duration, func(*pool.Worker) error) *pool.Future[struct{}]{
	"rate": pool.ScheduleAtRate, "delay": pool.ScheduleWithDelay,
}

func TestScheduleIsNeverEarly(t *testing.T) {
	forEachCaller(t, func(t *testing.T, p *pool.Pool) {
		timed, cancel := context.WithTimeout(bg, testTimeout)
		defer cancel()
		for i, delay := range []time.Duration{math.MinInt64, 0, time.Millisecond, 2 * time.Millisecond} {
			start := time.Now()
			f := pool.Schedule(bg, p, delay, func(*pool.Worker) (time.Duration, error) { return time.Since(start), nil })
			waited, err := f.Wait([]context.Context{bg, timed}[i%2])
			expectNoError(t, err)
			expectEqual(t, "early", waited < delay, false)
		}
		_, err := pool.Schedule(bg, p, 1, makeResultTask(0, errInjected)).Wait(bg)
		expectError(t, "an error", err, errInjected)
		_, err = pool.Schedule(bg, p, 1, func(*pool.Worker) (int, error) { panic(errInjected) }).Wait(bg)
		expectEqual(t, "whether the error is a PanicError", errors.As(err, new(*pool.PanicError)), true)
	})
}

func TestLongDelayCanBeCanceled(t *testing.T) {
	forEachCaller(t, func(t *testing.T, p *pool.Pool) {
		shortCtx, cancel := context.WithTimeout(bg, time.Millisecond)
		defer cancel()
		f, expiring := pool.Schedule(bg, p, maxDelay, makeResultTask(1, nil)), pool.Schedule(shortCtx, p, maxDelay, makeResultTask(1, nil))
		_, err := f.Wait(shortCtx)
		expectError(t, "a timed Wait", err, context.DeadlineExceeded)
		expectEqual(t, "status", f.Status(), pool.Pending)
		_, err = expiring.Wait(bg)
		expectError(t, "a task whose context timed out", err, context.DeadlineExceeded)

		go f.Cancel()
		_, err = f.Wait(bg)
		expectError(t, "a canceled task", err, context.Canceled)
	})
}

func TestScheduledTaskThatRanKeepsItsResult(t *testing.T) {
	p := openPool(t, pool.Config{})
	ctx, cancel := context.WithCancel(bg)
	actual, err := waitForResult(t, pool.Schedule(ctx, p, 0, func(*pool.Worker) (int, error) {
		cancel()
		time.Sleep(time.Millisecond)
		return 7, nil
	}))
	expectNoError(t, err)
	expectEqual(t, "result", actual, 7)
}

func TestPeriodicRunsDoNotOverlapAndStopOnError(t *testing.T) {
	forEachCaller(t, func(t *testing.T, p *pool.Pool) {
		for name, schedule := range periodicSchedulers {
			runs, forks := 0, 0
			f := schedule(bg, p, 0, time.Nanosecond, func(w *pool.Worker) error {
				expectEqual(t, "forks of earlier runs", forks, runs)
				pool.Fork(w, func(*pool.Worker, int) int { forks++; return 0 }, 0)
				if runs++; runs == 20 {
					return errInjected
				}
				return nil
			})
			_, err := f.Wait(bg)
			expectError(t, name, err, errInjected)
			expectEqual(t, "runs", runs, 20)
		}
	})
}

func TestPeriodicRunsAreNeverEarly(t *testing.T) {
	const delay, period = 3 * time.Millisecond, 2 * time.Millisecond
	for name, schedule := range periodicSchedulers {
		earliest, runs := time.Now().Add(delay), 0
		_, err := waitForResult(t, schedule(bg, openPool(t, pool.Config{}), delay, period, func(*pool.Worker) error {
			expectEqual(t, name+": early", time.Now().Before(earliest), false)
			if time.Sleep(period / 2); name == "delay" {
				earliest = time.Now()
			}
			earliest = earliest.Add(period)
			if runs++; runs == 5 {
				panic(errInjected)
			}
			return nil
		}))
		expectError(t, name, err, errInjected)
	}
}

func TestPeriodicStops(t *testing.T) {
	for name, schedule := range periodicSchedulers {
		t.Run(name, func(t *testing.T) {
			p := openPool(t, pool.Config{Parallelism: 2})
			var runs atomic.Int64
			tick := func(*pool.Worker) error { runs.Add(1); return nil }
			_, err := waitForResult(t, schedule(bg, p, 0, 0, tick))
			expectContains(t, err, "period is 0s")
			_, err = waitForResult(t, schedule(bg, p, 0, 1, nil))
			expectContains(t, err, "nil task")

			waiting, canceled := schedule(bg, p, 0, maxDelay, tick), schedule(bg, p, 0, maxDelay, tick)
			waitUntil(t, "the first runs", func() bool { return runs.Load() == 2 })
			expectEqual(t, "Cancel", canceled.Cancel(), true)
			_, err = waitForResult(t, canceled)
			expectError(t, "Cancel", err, context.Canceled)

			started := make(chan int, 1)
			running := schedule(bg, p, 0, maxDelay, func(w *pool.Worker) error {
				started <- 0
				receiveValue(t, "Close", waiting.Done())
				return w.Context().Err()
			})
			receiveValue(t, "the run", started)
			unstarted := schedule(bg, p, maxDelay, maxDelay, tick)
			busy := schedule(bg, p, 0, 1, func(*pool.Worker) error { return nil })
			expectNoError(t, receiveValue(t, "Close", runInBackground(p.Close)))
			for _, f := range []*pool.Future[struct{}]{waiting, running, unstarted, busy, schedule(bg, p, 0, 1, tick)} {
				_, err = f.Wait(newCanceledContext())
				expectError(t, "after Close", err, pool.ErrClosed)
			}
			expectEqual(t, "runs", runs.Load(), 2)
		})
	}
}

func TestDelayedTasksSurviveCloseAndAFullQueue(t *testing.T) {
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		c.MaxQueued, c.MaxSpares = 1, -1
		p := openPool(t, c)
		release := blockAllWorkers(t, p)
		var futures []*pool.Future[int]
		for i := range 10 {
			futures = append(futures, pool.Schedule(bg, p, time.Duration(i/5)*10*time.Millisecond, makeResultTask(i, nil)))
		}
		waitUntil(t, "tasks to be due", func() bool { return p.Stats().Queued >= 5 })
		release()
		expectNoError(t, receiveValue(t, "Close", runInBackground(p.Close)))
		for i, f := range futures {
			actual, err := f.Wait(newCanceledContext())
			expectNoError(t, err)
			expectEqual(t, "result", actual, i)
		}
		_, err := waitForResult(t, pool.Schedule(bg, p, 0, makeResultTask(0, nil)))
		expectError(t, "Schedule after Close", err, pool.ErrClosed)
	})
}

// Whichever of its timer and Shutdown comes first, each task is accounted for once.
func TestForcedShutdownCountsDelayedTasks(t *testing.T) {
	for round := range scaleCount(200) {
		p := openPool(t, pool.Config{Parallelism: 2, Pin: pool.PinNone})
		var ran atomic.Int64
		futures := []*pool.Future[int]{pool.Schedule(bg, p, maxDelay, makeResultTask(0, nil))}
		for i := range 20 {
			futures = append(futures, pool.Schedule(bg, p, time.Duration(i*round)*time.Microsecond/10,
				func(*pool.Worker) (int, error) { ran.Add(1); return 0, nil }))
		}
		var forced *pool.ShutdownError
		if err := p.Shutdown(newCanceledContext()); !errors.As(err, &forced) {
			t.Fatalf("Shutdown returned %v", err)
		}
		receiveValue(t, "the pool to terminate", p.Done())
		skipped := 0
		for _, f := range futures {
			if _, err := f.Wait(newCanceledContext()); err != nil {
				expectError(t, "a skipped task", err, pool.ErrClosed)
				skipped++
			}
		}
		expectEqual(t, "tasks run or skipped", int(ran.Load())+skipped, len(futures))
		expectEqual(t, "Cancelled", forced.Cancelled, skipped)
	}
}

func TestCanceledScheduleRetainsNothing(t *testing.T) {
	p := openPool(t, pool.Config{})
	ctx, cancel := context.WithCancel(bg)
	defer cancel()
	captured := new([1 << 10]byte)
	once := pool.Schedule(ctx, p, maxDelay, makeResultTask(0, nil))
	periodic := func(captured *[1 << 10]byte) *pool.Future[struct{}] {
		return pool.ScheduleAtRate(ctx, p, maxDelay, maxDelay, func(*pool.Worker) error { captured[0]++; return nil })
	}(captured)
	future, closure := weak.Make(once), weak.Make(captured)
	expectEqual(t, "Cancel", once.Cancel() && periodic.Cancel(), true)
	waitUntil(t, "the garbage collector", func() bool { runtime.GC(); return future.Value() == nil && closure.Value() == nil })
	expectEqual(t, "status", periodic.Status(), pool.Cancelled)
}
