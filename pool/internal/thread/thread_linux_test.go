package thread

import (
	"errors"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/forkjoin/forkjoin/affinity/osthread"
	"github.com/forkjoin/forkjoin/numa/numatest"
)

func waitUntil(t *testing.T, description string, condition func() bool) {
	t.Helper()
	for start := time.Now(); !condition(); time.Sleep(100 * time.Microsecond) {
		if time.Since(start) > 30*time.Second {
			t.Fatal("timed out waiting for", description)
		}
	}
}

func TestIsSleepingSkipsParenthesesInTheName(t *testing.T) {
	ids, done := make(chan int), make(chan struct{})
	defer close(done)
	go osthread.RunLocked(func() {
		original, _ := Name()
		defer func() { _ = SetName(original) }()
		const name = "a) R (b) S"
		err := SetName(name)
		if actual, err2 := Name(); actual != name || err != nil || err2 != nil {
			t.Errorf("the name is %q, with errors %v and %v", actual, err, err2)
		}
		if sleeping, err := new(StateReader).IsSleeping(syscall.Gettid()); sleeping || err != nil {
			t.Errorf("IsSleeping of the running thread is %v, %v", sleeping, err)
		}
		ids <- syscall.Gettid()
		<-done
	})
	id := <-ids
	waitUntil(t, "the thread to sleep", func() bool { sleeping, err := new(StateReader).IsSleeping(id); return sleeping && err == nil })
	if _, err := new(StateReader).IsSleeping(-1); err == nil {
		t.Error("no error for a thread that does not exist")
	}
}

func TestCanPin(t *testing.T) {
	if err := CanPin(); err != nil {
		t.Skip(err)
	}
	if numatest.Refuse(t, syscall.EPERM, "sched_setaffinity") && !errors.Is(CanPin(), syscall.EPERM) {
		t.Errorf("CanPin is %v under a filter", CanPin())
	}
}

func TestIsSleepingUnderAnAncestorNamespacesProc(t *testing.T) {
	self := fstest.MapFS{"status": {Data: []byte("Name:\tx\nNSpid:\t500\t1\n")}}
	addThread := func(directory, id, state string) {
		self["task/"+directory+"/status"] = &fstest.MapFile{Data: []byte("Name:\tx\nNSpid:\t" + directory + "\t" + id + "\n")}
		self["task/"+directory+"/stat"] = &fstest.MapFile{Data: []byte(directory + " (x) " + state + " 1")}
	}
	var reader StateReader
	reader.open(self)
	expectSleeping := func(id int, expected bool) {
		t.Helper()
		if actual, err := reader.IsSleeping(id); actual != expected || err != nil {
			t.Errorf("IsSleeping(%d) = %t, %v, expected %t", id, actual, err, expected)
		}
	}
	addThread("500", "1", "R")
	expectSleeping(1, false)
	addThread("501", "500", "S")
	expectSleeping(500, true)

	delete(self, "task/501/status")
	delete(self, "task/501/stat")
	addThread("502", "500", "R") // reuses the ID
	expectSleeping(500, false)
	expectSleeping(1, false)
	if _, err := reader.IsSleeping(502); err == nil {
		t.Error("IsSleeping accepted an ID from the namespace of /proc")
	}
}
