package osthread_test

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/affinity/osthread"
	"github.com/forkjoin/forkjoin/numa/numatest"
)

// Only initialization is sure to run on the main thread.
var lockedMainThread, threadUsedFromMain = func() (bool, int) {
	threadID := make(chan int, 1)
	osthread.RunLocked(func() { threadID <- unix.Gettid() })
	return osthread.Lock(), <-threadID
}()

func TestMainThreadIsNotLent(t *testing.T) {
	if lockedMainThread || threadUsedFromMain == os.Getpid() {
		t.Errorf("on the main thread %d, Lock() = %t and RunLocked used thread %d", os.Getpid(), lockedMainThread, threadUsedFromMain)
	}
}

func TestRunLockedKeepsItsThreadAlive(t *testing.T) {
	for _, finish := range []func(){func() {}, runtime.Goexit} {
		for range 10 {
			threadIDs := make(chan [2]int)
			go osthread.RunLocked(func() {
				first := unix.Gettid()
				time.Sleep(10 * time.Microsecond)
				threadIDs <- [2]int{first, unix.Gettid()}
				finish()
			})
			ids := <-threadIDs
			time.Sleep(time.Millisecond) // a terminated thread would be gone by now
			if err := unix.Tgkill(os.Getpid(), ids[0], 0); err != nil || ids[0] != ids[1] {
				t.Fatalf("fn ran on threads %v (error %v), expected one that still exists", ids, err)
			}
		}
	}
}

// checkRestore saves and pins a thread, calls whilePinned, and restores the thread.
func checkRestore(t *testing.T, initial, pinned, expected affinity.Set, whilePinned func()) {
	t.Helper()
	done := make(chan struct{})
	go osthread.RunLocked(func() {
		defer close(done)
		initialErr := affinity.Pin(initial)
		saved, saveErr := osthread.SaveAffinity()
		pinErr := affinity.Pin(pinned)
		whilePinned()
		restoreErr := saved.Restore()
		actual, _ := affinity.Thread()
		if err := errors.Join(initialErr, saveErr, pinErr, restoreErr); err != nil || actual != expected {
			t.Errorf("the thread has CPUs %v (error %v), expected %v", actual, err, expected)
		}
	})
	<-done
}

func TestRestore(t *testing.T) {
	all, _ := affinity.Allowed()
	cpus := slices.Collect(all.All())
	if len(cpus) < 2 {
		t.Skip("needs two CPUs")
	}
	if !numatest.Subprocess(t) {
		return
	}
	first, second := affinity.Of(cpus[0]), affinity.Of(cpus[1])
	checkRestore(t, all, first, all, func() {})
	checkRestore(t, second, first, second, func() {})
	checkRestore(t, all, first, second, func() { // as taskset -p does
		mask := unix.NewCPUSet(cpus[1] + 1)
		mask.Set(cpus[1])
		if err := unix.SchedSetaffinityDynamic(os.Getpid(), mask); err != nil {
			t.Error(err)
		}
	})
	checkRestore(t, second, first, second, func() {})
}
