package pool_test

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

func isThreadAlive(threadID int) bool { return unix.Tgkill(os.Getpid(), threadID, 0) == nil }

func countThreads() int { return len(readThreadFields("Name")) }

func TestTaskThatReturnsLockedTerminatesItsThread(t *testing.T) {
	if asm.G() == nil {
		t.Skip("without assembly the pool cannot read a goroutine's thread lock")
	}
	if !numatest.Subprocess(t) {
		return
	}
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		for name, run := range map[string]func(action){
			"Go":     func(fn action) { expectNoError(t, p.Go(fn)) },
			"Submit": func(fn action) { runOnWorker(t, p, fn) },
			"Group": func(fn action) {
				g, _ := pool.NewGroup(bg, p)
				g.Go(func(w *pool.Worker) error { fn(w); return nil })
			},
			"stolen fork": func(fn action) { runTask(t, p, func(w *pool.Worker) { runOnThief(t, w, fn) }) },
		} {
			lockedThread := make(chan int, 1)
			run(func(*pool.Worker) { runtime.LockOSThread(); lockedThread <- unix.Gettid() })
			threadID := receiveValue(t, name, lockedThread)
			for range 20 {
				runOnWorker(t, p, func(*pool.Worker) {
					expectEqual(t, name+": whether a later task runs on the locked thread", unix.Gettid() == threadID, false)
				})
			}
			if t.Failed() {
				return
			}
			if threadID != os.Getpid() { // the runtime parks the main thread instead
				waitUntil(t, name+": the thread to exit", func() bool { return !isThreadAlive(threadID) })
			}
		}
		expectConcurrency(t, p, p.Parallelism())
	}, 1, 2)
}

func TestQueuedTasksAvoidAThreadThatWasLeftLocked(t *testing.T) {
	if asm.G() == nil {
		t.Skip("without assembly the pool cannot read a goroutine's thread lock")
	}
	if !numatest.Subprocess(t) {
		return
	}
	const taskCount = 20
	for _, usesGroup := range []bool{false, true} {
		p := openSerialPool(t)
		g, _ := pool.NewGroup(bg, p)
		release := blockAllWorkers(t, p)
		threadIDs := make(map[int]bool)
		task := func(*pool.Worker) { runtime.LockOSThread(); threadIDs[unix.Gettid()] = true }
		for range taskCount {
			if usesGroup {
				g.Go(func(w *pool.Worker) error { task(w); return nil })
			} else {
				expectNoError(t, p.Go(task))
			}
		}
		release()
		waitForQuiescence(t, p)
		expectEqual(t, fmt.Sprintf("usesGroup = %t: the number of threads", usesGroup), len(threadIDs), taskCount)
	}
}

// The kernel sends Pdeathsig to the children of a thread that exits, whichever goroutine started them.
func TestExitingWorkersTerminateNoThread(t *testing.T) {
	if !numatest.Subprocess(t) {
		return
	}
	var threadIDs sync.Map
	for range 5 {
		for _, c := range []pool.Config{
			{}, {Pin: pool.PinCPU}, {CPUs: getLastCPU(t)}, {OnStart: noOp}, {Topology: makeTwoNodeTopology(t)},
			{Pin: pool.PinCPU, IdleTimeout: time.Millisecond},
		} {
			p := openPool(t, c)
			expectNoError(t, p.Broadcast(bg, func(*pool.Worker) error { threadIDs.Store(unix.Gettid(), true); return nil }))
			expectError(t, "Goexit", waitForError(bg, pool.Submit(bg, p, toFutureTask(func(*pool.Worker) error {
				threadIDs.Store(unix.Gettid(), true)
				runtime.Goexit()
				return nil
			}))), pool.ErrGoexit)
			if c.IdleTimeout > 0 {
				waitUntil(t, "the workers to exit", func() bool { return p.Stats().Workers == 0 })
			}
			expectNoError(t, p.Close())
		}
	}
	for threadID := range threadIDs.Range {
		expectEqual(t, fmt.Sprintf("whether thread %d is alive", threadID), isThreadAlive(threadID.(int)), true)
	}
}

func TestBlockedTasksHoldNoThreads(t *testing.T) {
	if !numatest.Subprocess(t) {
		return
	}
	for name, c := range map[string]pool.Config{"default": {}, "two nodes": {Topology: makeTwoNodeTopology(t)}} {
		p := openPool(t, c)
		maxThreads := countThreads() + 2*runtime.GOMAXPROCS(0) + 32
		taskCount := maxThreads + 100
		gate := make(chan struct{})
		var started sync.WaitGroup
		started.Add(2 * taskCount)
		g, _ := pool.NewGroup(bg, p)
		for range taskCount {
			g.Go(func(*pool.Worker) error { started.Done(); <-gate; return nil })
			expectNoError(t, p.Go(func(w *pool.Worker) { started.Done(); w.Block(func() { <-gate }) }))
		}
		waitForAll(t, "the tasks to block", &started)
		if threadCount := countThreads(); threadCount > maxThreads {
			t.Errorf("%s: %d threads with %d blocked tasks, expected at most %d", name, threadCount, 2*taskCount, maxThreads)
		}
		close(gate)
		expectNoError(t, p.Close())
	}
}

func TestSparesThatLockThreadsStayBelowTheRuntimeLimit(t *testing.T) {
	if testing.Short() || raceEnabled {
		t.Skip("starts thousands of threads")
	}
	if !numatest.Subprocess(t) {
		return
	}
	const runtimeLimit = 10_000
	p := openPool(t, pool.Config{MaxSpares: 32767, OnStart: noOp})
	gate := make(chan struct{})
	defer close(gate)
	for range runtimeLimit {
		expectNoError(t, p.Go(func(w *pool.Worker) { w.Block(func() { <-gate }) }))
	}
	waitUntil(t, "the pool to stop adding spares", func() bool { s := p.Stats(); return s.SparesDenied > 0 || s.Queued == 0 })
	if threadCount := countThreads(); threadCount > runtimeLimit*3/4 {
		t.Errorf("%d threads, expected well below %d", threadCount, runtimeLimit)
	}
}

func TestBlockingSystemCallsUseBoundedThreads(t *testing.T) {
	if !numatest.Subprocess(t) {
		return
	}
	const maxConcurrent = 600
	p := openPool(t, pool.Config{})
	var inSystemCall gauge
	for range max(scaleCount(2000), 100) {
		expectNoError(t, p.Go(func(w *pool.Worker) {
			w.Block(func() {
				inSystemCall.enter()
				defer inSystemCall.leave()
				_ = unix.Nanosleep(new(unix.NsecToTimespec(20e6)), nil) // an interrupted sleep is as good
			})
		}))
	}
	waitForQuiescence(t, p)
	if peak := inSystemCall.peak.Load(); peak > maxConcurrent {
		t.Errorf("%d tasks were in system calls at once, expected at most %d", peak, maxConcurrent)
	}
}

// killOnSetAffinity makes sched_setaffinity fatal in this process, as systemd's
// SystemCallFilter does. The caller is a subprocess that numatest.Refuse started.
func killOnSetAffinity(tb testing.TB) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // loads the system call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SCHED_SETAFFINITY, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_KILL_PROCESS},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	expectNoError(tb, unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}))
	threadID, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program)))
	if threadID != 0 || errno != 0 {
		tb.Fatalf("seccomp returned thread %d and errno %v, expected 0 for both", threadID, errno)
	}
}

func TestPinNoneNeverSetsAffinity(t *testing.T) {
	t.Setenv("FORKJOIN_PIN", "none")
	if !numatest.Refuse(t, syscall.EPERM, "sched_setaffinity") {
		return
	}
	killOnSetAffinity(t)
	par.For(1000, func(int) {})
	exercisePool(t, pool.Common())
	for _, c := range []pool.Config{{}, {OnStart: noOp, OnStop: noOp}, {Topology: makeTwoNodeTopology(t)}} {
		c.Pin = pool.PinNone
		p := openPool(t, c)
		exercisePool(t, p)
		expectBroadcast(t, p)
		for _, partition := range p.Partitions() {
			runTask(t, partition, noOp)
		}
		p.Stats()
		expectNoError(t, p.Close())
	}
}
