package goruntime

import (
	"io"
	"iter"
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// openPipe returns the read end of a pipe that is empty until the test ends.
func openPipe(t *testing.T) *os.File {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		writer.Close()
		reader.Close()
	})
	return reader
}

func readByte(file *os.File) { _, _ = file.Read(make([]byte, 1)) }

// pullOnce runs fn in a coroutine.
func pullOnce(fn func()) {
	next, stop := iter.Pull(func(func(int) bool) { fn() })
	defer stop()
	next()
}

type blockingCall struct {
	call     func()
	expected Status
}

// makeBlockingCalls returns calls that block at least until the test ends.
func makeBlockingCalls(t *testing.T) map[string]blockingCall {
	done := t.Context().Done()
	var mutex sync.Mutex
	var rwMutex sync.RWMutex
	var wg sync.WaitGroup
	mutex.Lock()
	rwMutex.Lock()
	wg.Add(1)
	t.Cleanup(rwMutex.Unlock)
	t.Cleanup(wg.Done)
	cond := sync.NewCond(new(sync.Mutex))
	t.Cleanup(cond.Broadcast)
	calls := map[string]blockingCall{
		"receive":      {func() { <-done }, SyncWait},
		"send":         {func() { make(chan int) <- 1 }, SyncWait},
		"nil channel":  {func() { <-(chan int)(nil) }, SyncWait},
		"empty select": {func() { select {} }, SyncWait},
		"select": {func() {
			select {
			case make(chan int) <- 1:
			case <-done:
			}
		}, SyncWait},
		"Mutex":     {mutex.Lock, SyncWait},
		"RWMutex":   {rwMutex.RLock, SyncWait},
		"WaitGroup": {wg.Wait, SyncWait},
		"Cond":      {func() { cond.L.Lock(); cond.Wait() }, SyncWait},
		"sleep":     {func() { time.Sleep(time.Hour) }, ExternalWait},
	}
	if runtime.GOOS == "linux" {
		idlePipe, lockedPipe := openPipe(t), openPipe(t)
		waitForStatus(t, "first reader", sampleStatus, startGoroutine(func() { readByte(lockedPipe) }), ExternalWait)
		calls["pipe"] = blockingCall{func() { readByte(idlePipe) }, ExternalWait}
		calls["file lock"] = blockingCall{func() { readByte(lockedPipe) }, SyncWait}
	}
	return calls
}

func TestBlockedGoroutineIsClassified(t *testing.T) {
	runWithAndWithoutLayout(t, func(t *testing.T) {
		for name, c := range makeBlockingCalls(t) {
			g := startGoroutine(c.call)
			waitForStatus(t, name, sampleStatus, g, c.expected)
			if getLayout().err == nil {
				waitForStatus(t, name, ReadStatus, g, c.expected)
			}
		}
	})
}

func TestBlockedCoroutineIsClassified(t *testing.T) {
	runWithAndWithoutLayout(t, func(t *testing.T) {
		for name, c := range makeBlockingCalls(t) {
			g := startGoroutine(func() { pullOnce(func() { pullOnce(c.call) }) })
			waitForStatus(t, name, sampleStatus, g, c.expected)
			if status := ReadStatus(g); getLayout().err == nil && status != CoroutineWait {
				t.Errorf("%s: ReadStatus = %v, expected CoroutineWait", name, status)
			}
		}
	})
}

func TestCoroutineIsAttributedToItsCurrentCaller(t *testing.T) {
	requireLayout(t)
	resume := make(chan struct{})
	next, stop := iter.Pull(func(yield func(int) bool) {
		for range resume {
			yield(0)
		}
	})
	defer stop()
	defer close(resume)
	var sampler Sampler
	for range 3 {
		returned := make(chan struct{})
		g := startGoroutine(func() {
			next()
			close(returned)
			pullOnce(func() { time.Sleep(time.Hour) })
		})
		waitForStatus(t, "shared coroutine", sampler.ReadStatus, g, SyncWait)
		resume <- struct{}{}
		<-returned
		waitForStatus(t, "second coroutine", sampler.ReadStatus, g, ExternalWait)
	}
	if sampler.dump.lastSize != 0 {
		t.Error("the sampler stopped the world")
	}
}

// Allocation starts garbage collections, whose semaphores have the wait reason
// of a file's lock.
func TestCPUBoundGoroutineIsNeverBlocked(t *testing.T) {
	runWithAndWithoutLayout(t, func(t *testing.T) {
		runtime.GC() // the first cycle waits on a channel for its workers to start
		var stop atomic.Bool
		var wg sync.WaitGroup
		defer wg.Wait()
		defer stop.Store(true)
		var sink atomic.Pointer[[1 << 14]*int]
		allocate := func() {
			defer wg.Done()
			for !stop.Load() {
				sink.Store(new([1 << 14]*int))
				runtime.Gosched()
			}
		}
		wg.Add(3)
		goroutines := []Goroutine{startGoroutine(allocate), startGoroutine(allocate), startGoroutine(func() { pullOnce(allocate) })}
		var sampler Sampler
		for range 200 {
			sampler.Reset()
			for _, g := range goroutines {
				if status := sampler.ReadStatus(g); status != Running && status != RuntimeWait && status != Unknown {
					t.Fatalf("the status is %v, expected Running, RuntimeWait or Unknown", status)
				}
			}
			runtime.Gosched()
		}
		for _, g := range goroutines {
			waitForStatus(t, "allocating", sampleStatus, g, Running)
		}
	})
}

func TestRuntimeSemaphoreIsRuntimeWait(t *testing.T) {
	requireLayout(t)
	var stop atomic.Bool
	defer stop.Store(true)
	stopWorld := func() { // concurrent calls wait on the runtime's worldsema
		for !stop.Load() {
			runtime.ReadMemStats(new(runtime.MemStats))
		}
	}
	setProcCount(t, 4)
	goroutines := []Goroutine{startGoroutine(stopWorld), startGoroutine(stopWorld), startGoroutine(stopWorld)}
	l := getLayout()
	for start := time.Now(); time.Since(start) < testTimeout; runtime.Gosched() {
		for _, g := range goroutines {
			isWaiting := l.loadStatus(g.toPointer()) == gWaiting
			reason := load[uint8](g.toPointer(), l.gWaitReason)
			if status := ReadStatus(g); status == SyncWait {
				t.Fatal("the status is SyncWait, expected RuntimeWait")
			}
			if isWaiting && getWaitReasons().statuses[reason] == semaphoreWait {
				return
			}
		}
	}
	t.Error("no goroutine waited on a semaphore")
}

func TestSystemCallIsClassified(t *testing.T) {
	requireLayout(t)
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	pipe := openPipe(t)
	pipe.Fd() // switches to blocking mode
	g := startGoroutine(func() { readByte(pipe) })
	waitForStatus(t, "blocking read", ReadStatus, g, Syscall)
	waitForStatus(t, "blocking read", sampleStatus, g, Syscall)
}

func TestLeakedGoroutineIsSyncWait(t *testing.T) {
	requireLayout(t)
	g := startGoroutine(func() { <-make(chan int) })
	waitForStatus(t, "before the profile", ReadStatus, g, SyncWait)
	if err := pprof.Lookup("goroutineleak").WriteTo(io.Discard, 1); err != nil {
		t.Fatal(err)
	}
	if raw, status := getLayout().loadStatus(g.toPointer()), ReadStatus(g); raw != gLeaked || status != SyncWait {
		t.Errorf("g.atomicstatus is %d and the status %v, expected %d and SyncWait", raw, status, gLeaked)
	}
}

func TestWaitInBubbleIsClassified(t *testing.T) {
	runWithAndWithoutLayout(t, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			var wg sync.WaitGroup
			wg.Add(1)
			defer wg.Done()
			done := make(chan struct{})
			defer close(done)
			goroutines := []Goroutine{startGoroutine(wg.Wait), startGoroutine(func() { <-done })}
			synctest.Wait()
			for i, g := range goroutines {
				if status := sampleStatus(g); status != SyncWait {
					t.Errorf("goroutine %d has status %v, expected SyncWait", i, status)
				}
			}
		})
	})
}

func TestDumpsAreRateLimited(t *testing.T) {
	failLayoutCheck(t)
	g := startGoroutine(func() { <-t.Context().Done() })
	var sampler Sampler
	start := nanotime()
	sampler.ReadStatus(g)
	if sampler.dump.nextDump <= start {
		t.Errorf("the next dump is due at %d, expected after %d", sampler.dump.nextDump, start)
	}
	sampler.dump.nextDump += int64(time.Hour)
	sameRound := sampler.ReadStatus(g)
	sampler.Reset()
	if nextRound := sampler.ReadStatus(g); sameRound == Unknown || nextRound != Unknown {
		t.Errorf("the status is %v in the dump's round and %v in the next, expected Unknown only in the next", sameRound, nextRound)
	}
}

func TestParseDump(t *testing.T) {
	goroutines := parseDump(`goroutine 1 [running] {request: "goroutine 9 [sleep]"}:

goroutine 7 [chan receive, 3 minutes, locked to thread]:

goroutine 8 gp=0xc000 m=nil [sync.Mutex.Lock]:

goroutine 10 [semacquire]:
runtime.gcStart()

goroutine 11 [coroutine]:

goroutine 12 [GC assist wait]:

goroutine 13 [syscall]:
`)
	for id, expected := range map[uint64]Status{1: Running, 7: SyncWait, 8: SyncWait, 9: Unknown, 10: RuntimeWait, 11: RuntimeWait, 12: RuntimeWait, 13: RuntimeWait} {
		if actual := resolveStatus(goroutines, id); actual != expected {
			t.Errorf("goroutine %d has status %v, expected %v", id, actual, expected)
		}
	}
}
