package pool_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool"
)

// parseStatusField returns one field of a /proc status file.
func parseStatusField(status []byte, name string) string {
	_, rest, _ := strings.Cut("\n"+string(status), "\n"+name+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// readThreadFields returns one field of the status of every thread of the process.
func readThreadFields(name string) (values []string) {
	files, _ := filepath.Glob("/proc/self/task/*/status")
	for _, file := range files {
		if status, err := os.ReadFile(file); err == nil {
			values = append(values, parseStatusField(status, name))
		}
	}
	return values
}

func getThreadName(tb testing.TB) string {
	name, err := os.ReadFile(fmt.Sprintf("/proc/self/task/%d/comm", unix.Gettid()))
	expectNoError(tb, err)
	return strings.TrimSuffix(string(name), "\n")
}

func getThreadCPUs(tb testing.TB) affinity.Set {
	cpus, err := affinity.Thread()
	expectNoError(tb, err)
	return cpus
}

func TestWorkerAffinityMatchesStats(t *testing.T) {
	all := getAllowedCPUs(t)
	p := openPool(t, pool.Config{Parallelism: all.Len(), Pin: pool.PinCPU, Name: "io", OnStart: func(*pool.Worker) {
		expectEqual(t, "the number of CPUs in OnStart", getThreadCPUs(t).Len(), 1)
	}})
	var mu sync.Mutex
	var covered affinity.Set
	expectNoError(t, p.Broadcast(bg, func(w *pool.Worker) error {
		cpu := getWorkerStats(t, w).CPU
		expectEqual(t, "the thread's CPUs", getThreadCPUs(t), affinity.Of(cpu))
		expectEqual(t, "the thread's name", getThreadName(t), fmt.Sprintf("io/n%d/c%d", w.Node(), cpu))
		expectEqual(t, "Allowed", getAllowedCPUs(t), all)
		mu.Lock()
		defer mu.Unlock()
		covered = covered.Union(affinity.Of(cpu))
		return nil
	}))
	expectEqual(t, "the CPUs with a worker", covered, all)
}

func TestEachPinning(t *testing.T) {
	two, one, all := makeTwoNodeTopology(t), getLastCPU(t), getAllowedCPUs(t)
	for name, c := range map[string]struct {
		config   pool.Config
		expected func(*pool.Worker) affinity.Set
	}{
		"none":         {pool.Config{Pin: pool.PinNone, Topology: two}, func(*pool.Worker) affinity.Set { return all }},
		"none in CPUs": {pool.Config{Pin: pool.PinNone, CPUs: one, Parallelism: 3}, func(*pool.Worker) affinity.Set { return one }},
		"auto in CPUs": {pool.Config{CPUs: one}, func(*pool.Worker) affinity.Set { return one }},
		"node":         {pool.Config{Pin: pool.PinNode, Topology: two}, func(w *pool.Worker) affinity.Set { return two.Nodes[w.Node()].CPUs }},
	} {
		p := openPool(t, c.config)
		check := func(w *pool.Worker) { expectEqual(t, name+": the thread's CPUs", getThreadCPUs(t), c.expected(w)) }
		expectNoError(t, p.Broadcast(bg, func(w *pool.Worker) error { check(w); return nil }))
		runOnWorker(t, p, func(w *pool.Worker) { runOnThief(t, w, check) })
		expectNoError(t, p.Close())
	}
}

func TestPinAutoAvoidsAnotherPoolsCPUs(t *testing.T) {
	if !numatest.Subprocess(t) {
		return
	}
	n := getAllowedCPUs(t).Len()
	expectEqual(t, "Pin with more workers than CPUs", openPool(t, pool.Config{Parallelism: n + 1}).Stats().Pin, pool.PinNode)
	first, second := openPool(t, pool.Config{Parallelism: n}), openPool(t, pool.Config{Parallelism: n})
	runOnWorker(t, first, noOp)
	runOnWorker(t, second, noOp)
	expectEqual(t, "the two pools' Pin", [2]pool.Pinning{first.Stats().Pin, second.Stats().Pin}, [2]pool.Pinning{pool.PinCPU, pool.PinNode})
	expectNoError(t, first.Close())
	expectEqual(t, "the second pool's Pin, alone", second.Stats().Pin, pool.PinCPU)
}

func TestThreadNamesAreValidUTF8(t *testing.T) {
	for name, expected := range map[string]string{"": "fork", "a\nb\x00c": "a_b_c", "éééééééééééé": "éé", "%d) R": "%d) R"} {
		runOnWorker(t, openPool(t, pool.Config{Pin: pool.PinCPU, Name: name}), func(w *pool.Worker) {
			actual := getThreadName(t)
			if !strings.HasPrefix(actual, expected) || !strings.HasSuffix(actual, fmt.Sprint("/c", getWorkerStats(t, w).CPU)) || strings.ToValidUTF8(actual, "?") != actual {
				t.Errorf("the thread of pool %q is named %q", name, actual)
			}
		})
	}
}

func TestBlockClearsAffinity(t *testing.T) {
	all := getAllowedCPUs(t)
	p := openPool(t, pool.Config{Pin: pool.PinCPU, CPUs: getLastCPU(t)})
	runOnWorker(t, p, func(w *pool.Worker) {
		recoverPanic(func() {
			w.Block(func() {
				expectEqual(t, "the CPUs in Block", getThreadCPUs(t), all)
				expectNoError(t, p.Run(bg, func(*pool.Worker) error {
					expectEqual(t, "the CPUs of a task run from Block", getThreadCPUs(t), getLastCPU(t))
					return nil
				}))
				expectEqual(t, "the CPUs in Block, afterwards", getThreadCPUs(t), all)
				panic(errInjected)
			})
		})
		expectEqual(t, "the CPUs after Block", getThreadCPUs(t), getLastCPU(t))
	})
}

func TestProcessStartedInBlockGetsAllCPUs(t *testing.T) {
	if !numatest.Subprocess(t) {
		return
	}
	cat, err := exec.LookPath("cat")
	if err != nil {
		t.Skip(err)
	}
	runOnWorker(t, openPool(t, pool.Config{Pin: pool.PinCPU}), func(w *pool.Worker) {
		w.Block(func() {
			status, err := exec.Command(cat, "/proc/self/status").Output()
			expectNoError(t, err)
			cpus, err := affinity.Parse(parseStatusField(status, "Cpus_allowed_list"))
			expectNoError(t, err)
			expectEqual(t, "the CPUs that the child lacks", getAllowedCPUs(t).Difference(cpus), affinity.Set{})
		})
	})
}

func TestProcessWithOneCPU(t *testing.T) {
	// The child inherits this thread's pin, as from taskset.
	runtime.LockOSThread()
	defer func(all affinity.Set) { expectNoError(t, affinity.Pin(all)); runtime.UnlockOSThread() }(getAllowedCPUs(t))
	one := getLastCPU(t)
	if err := affinity.Pin(one); err != nil {
		t.Skip(err)
	}
	if !numatest.Subprocess(t, "GOMAXPROCS=") {
		return
	}
	expectEqual(t, "the common pool's Parallelism", pool.Common().Parallelism(), 1)
	exercisePool(t, pool.Common())
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		exercisePool(t, p)
		runOnWorker(t, p, func(w *pool.Worker) {
			w.Block(func() { expectEqual(t, "the CPUs in Block", getThreadCPUs(t), one) })
		})
	})
}

func TestNoThreadStaysPinnedAndTheMainOneNeverIs(t *testing.T) {
	if !numatest.Subprocess(t) {
		return
	}
	masks, names := readThreadFields("Cpus_allowed_list"), readThreadFields("Name")
	for range scaleCount(100) {
		p := openPool(t, pool.Config{Parallelism: 3, Pin: pool.PinCPU})
		expectNoError(t, p.Broadcast(bg, func(*pool.Worker) error {
			expectEqual(t, "whether a worker is on the main thread", unix.Gettid() == os.Getpid(), false)
			return nil
		}))
		expectNoError(t, p.Close())
		for field, expected := range map[string]string{"Cpus_allowed_list": masks[0], "Name": names[0]} {
			for _, actual := range readThreadFields(field) {
				if actual != "" { // as it is for a thread that is exiting
					expectEqual(t, "a thread's "+field+" after Close", actual, expected)
				}
			}
		}
	}
	waitUntil(t, "the threads to exit", func() bool { return len(readThreadFields("Name")) <= len(names)+2*getAllowedCPUs(t).Len()+8 })
}

// getResourceUsage returns the process's CPU time, and how often its threads have gone to sleep.
func getResourceUsage(tb testing.TB) (cpu time.Duration, sleeps int64) {
	var u unix.Rusage
	expectNoError(tb, unix.Getrusage(unix.RUSAGE_SELF, &u))
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), int64(u.Nvcsw) //nolint:unconvert // 32 bits on some systems
}

// waitForIdleProcess waits for an interval in which the process uses almost no CPU time.
// A periodic timer or a spinning thread prevents one.
func waitForIdleProcess(tb testing.TB) {
	waitUntil(tb, "the process to become idle", func() bool {
		cpu0, sleeps0 := getResourceUsage(tb)
		time.Sleep(100 * time.Millisecond)
		cpu1, sleeps1 := getResourceUsage(tb)
		return cpu1-cpu0 < 5*time.Millisecond && sleeps1-sleeps0 < 10
	})
}

func TestIdlePoolUsesNoCPU(t *testing.T) {
	if !numatest.Subprocess(t) {
		return
	}
	gate := make(chan struct{})
	defer close(gate)
	var pools []*pool.Pool
	for _, pin := range []pool.Pinning{pool.PinNone, pool.PinCPU} {
		p := openPool(t, pool.Config{Parallelism: 2, Pin: pin})
		pools = append(pools, p)
		for range 6 {
			expectNoError(t, p.Go(func(w *pool.Worker) { fib(w, 18); time.Sleep(3 * time.Millisecond) }))
		}
		waitForQuiescence(t, p)
	}
	waitForIdleProcess(t)

	// Tasks that wait, with nothing queued, need no monitor ticks either.
	for _, p := range pools {
		expectNoError(t, p.Go(func(w *pool.Worker) { w.Block(func() { <-gate }) }))
		expectNoError(t, p.Go(func(w *pool.Worker) { runOnThief(t, w, func(*pool.Worker) { <-gate }) }))
	}
	waitForIdleProcess(t)
}

func TestLowTaskRateUsesLittleCPU(t *testing.T) {
	if !numatest.Subprocess(t) {
		return
	}
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		const tasks = 50
		// Waiting for a CPU adds no CPU time, and one attempt without interference suffices.
		waitUntil(t, "low CPU usage at a low task rate", func() bool {
			cpu0, _ := getResourceUsage(t)
			start, wakes := time.Now(), p.Stats().Wakes
			for range tasks {
				expectNoError(t, p.Go(noOp))
				time.Sleep(time.Millisecond)
			}
			cpu1, _ := getResourceUsage(t)
			return cpu1-cpu0 < time.Since(start)/2 && p.Stats().Wakes-wakes <= 2*tasks
		})
	}, 2, 8)
}

func TestNoSpinningOnADescheduledPeer(t *testing.T) {
	if !numatest.Subprocess(t) {
		return
	}
	n := 27
	if raceEnabled || testing.Short() {
		n = 19
	}
	measureCPUTime := func(c pool.Config) time.Duration {
		p := openPool(t, c)
		expectBroadcast(t, p)
		before, _ := getResourceUsage(t)
		for range 10 {
			runOnWorker(t, p, func(w *pool.Worker) { expectEqual(t, "fib", fib(w, n), serialFib(n)) })
		}
		after, _ := getResourceUsage(t)
		expectNoError(t, p.Close())
		return after - before
	}
	// Seven workers that spun through their time slices would cost eight times as much.
	isCheap := func(c pool.Config) func() bool {
		return func() bool {
			return measureCPUTime(c) < 4*measureCPUTime(pool.Config{Parallelism: 1})+20*time.Millisecond
		}
	}
	waitUntil(t, "a cheap run on one CPU", isCheap(pool.Config{Parallelism: 8, CPUs: getLastCPU(t)}))
	setGOMAXPROCS(t, 1)
	waitUntil(t, "a cheap run on one P", isCheap(pool.Config{Parallelism: 8}))
}
