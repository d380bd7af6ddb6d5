package numatest_test

import (
	"fmt"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/forkjoin/forkjoin/numa/numatest"
)

func TestMachine(t *testing.T) {
	m := numatest.Machine(3, 2, 1, 2)
	actual := fmt.Sprint(m.Nodes[1].CPUs, m.Nodes[1].Caches, m.Nodes[1].Distances)
	if expected := "2-3,8-9 [2,8 3,9] map[0:16 1:10 2:22]"; actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestRefuseReachesEveryThread(t *testing.T) {
	start, result := make(chan struct{}), make(chan unix.Errno)
	go func() {
		runtime.LockOSThread() // a thread from before the filter
		start <- struct{}{}
		<-start
		_, _, errno := unix.Syscall(unix.SYS_GETCPU, 0, 0, 0)
		result <- errno
	}()
	<-start
	var expected unix.Errno
	if numatest.Refuse(t, unix.EXDEV, "prctl", "getcpu") {
		expected = unix.EXDEV
	}
	close(start)
	if actual := <-result; actual != expected {
		t.Errorf("getcpu: %v, expected %v", actual, expected)
	}
}

func TestGuestNeedsMoreThanTheVariable(t *testing.T) {
	if os.Getenv("NUMA_GUEST") != "" {
		t.Skip("this is the guest")
	}
	t.Setenv("NUMA_GUEST", "2x2")
	t.Run("skips", func(t *testing.T) { t.Errorf("took this machine for guest %s", numatest.Guest(t)) })
}
