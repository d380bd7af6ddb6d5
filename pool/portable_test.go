package pool_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/csrc"
	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool"
)

// exercisePool runs steals, blocking and every entry point on p.
func exercisePool(t *testing.T, p *pool.Pool) {
	for _, entry := range entryPoints {
		expectNoError(t, entry.call(bg, p, func(w *pool.Worker) error {
			runs := make(runCounts, 300)
			runs.runRange(w, forkMethods[0], 0, len(runs))
			runs.expectEachRanOnce(t)
			return nil
		}))
	}
	runOnWorker(t, p, func(w *pool.Worker) {
		w.Block(func() { time.Sleep(100 * time.Microsecond) })
		for range 10 {
			pool.Fork(w, fib, 5)
		}
		runOnThief(t, w, noOp) // the newest fork, which a thief may have to publish with a fence
	})
}

func TestDeniedSystemCalls(t *testing.T) {
	expectedMissing := map[string]string{"membarrier": "membarrier", "sched_setaffinity": "sched_setaffinity", "sched_getaffinity": "sched_getaffinity", "prctl": "thread names", "getcpu": ""}
	if !asm.BufferedStores {
		expectedMissing["membarrier"] = "" // not needed
	}
	for call, substring := range expectedMissing {
		for _, errno := range []syscall.Errno{syscall.EPERM, syscall.ENOSYS, syscall.EINVAL} {
			t.Run(fmt.Sprintf("%s,%d", call, errno), func(t *testing.T) {
				cpus, two := getAllowedCPUs(t), makeTwoNodeTopology(t)
				if !numatest.Refuse(t, errno, call) {
					return
				}
				var missing []string
				for _, c := range []pool.Config{{}, {Parallelism: 3, Pin: pool.PinNone}, {Topology: two}, {OnStart: noOp}, {CPUs: cpus}} {
					p := openPool(t, c)
					exercisePool(t, p)
					expectNoError(t, p.Close())
					missing = append(missing, p.Stats().Missing...)
				}
				exercisePool(t, pool.Common())
				if substring != "" {
					expectContains(t, strings.Join(missing, "\n"), substring, errno.Error())
				}
			})
		}
	}
}

func TestMembarrierDeniedLater(t *testing.T) {
	if !numatest.Subprocess(t) {
		return
	}
	expectNoError(t, openPool(t, pool.Config{}).Close()) // waits for the registration
	p := openPool(t, pool.Config{Parallelism: 2})
	exercisePool(t, p)
	numatest.Refuse(t, syscall.EPERM, "membarrier")
	waitUntil(t, "Stats.Missing to report membarrier", func() bool {
		exercisePool(t, p)
		return !asm.BufferedStores || strings.Contains(fmt.Sprint(p.Stats().Missing), "membarrier")
	})
	exercisePool(t, p)
}

func TestUnavailablePlacementIsAnError(t *testing.T) {
	two, one := makeTwoNodeTopology(t), getLastCPU(t)
	if !numatest.Refuse(t, syscall.EPERM, "sched_setaffinity") {
		return
	}
	for substring, c := range map[string]pool.Config{"Pin is cpu": {Pin: pool.PinCPU}, "Pin is node": {Pin: pool.PinNode, Topology: two}, "CPUs is": {CPUs: one}} {
		_, err := pool.New(c)
		expectContains(t, err, substring)
		expectError(t, substring, err, syscall.EPERM)
	}
	p := openPool(t, pool.Config{Topology: two})
	_, err := p.Partition(1)
	expectError(t, "Partition", err, syscall.EPERM)
	expectEqual(t, "Pin", p.Stats().Pin, pool.PinNone)
}

func TestOversubscribedPools(t *testing.T) {
	t.Run("one CPU", func(t *testing.T) {
		p := openPool(t, pool.Config{CPUs: getLastCPU(t)})
		expectEqual(t, "Parallelism", p.Parallelism(), 1)
		exercisePool(t, p)
	})
	t.Run("one P", func(t *testing.T) { setGOMAXPROCS(t, 1); forEachPool(t, exercisePool) })
	t.Run("far more workers than CPUs", func(t *testing.T) {
		forEachPool(t, func(t *testing.T, p *pool.Pool) { expectBroadcast(t, p); exercisePool(t, p) }, 200)
	})
}

func TestStatsReportMissingCKernels(t *testing.T) {
	isReported := strings.Contains(fmt.Sprint(openPool(t, pool.Config{}).Stats().Missing), "cgo")
	expectEqual(t, "whether cgo is named as missing", isReported, len(csrc.Kernels()) == 1)
}
