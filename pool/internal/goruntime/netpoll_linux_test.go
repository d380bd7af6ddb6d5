package goruntime

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/forkjoin/forkjoin/numa/numatest"
)

// Descriptors that are open when the runtime creates its poller, as inherited
// ones are, give the poller a high number.
func init() {
	if os.Getenv("RAISE_POLLER_FD") == "" {
		return
	}
	var fds []int
	for range 1100 {
		if fd, err := unix.Dup(0); err == nil {
			fds = append(fds, fd)
		}
	}
	if file, _, err := openEventFD(); err == nil {
		file.Close()
	}
	if os.Getenv("RAISE_POLLER_FD") == "then close" {
		for _, fd := range fds {
			unix.Close(fd)
		}
	}
}

func TestPollerIsFoundAboveManyDescriptors(t *testing.T) {
	for _, mode := range []string{"keep open", "then close"} {
		t.Run(mode, func(t *testing.T) {
			if !numatest.Subprocess(t, "RAISE_POLLER_FD="+mode) {
				return
			}
			fd, err := getPollerFD()
			if link, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", fd)); link != "anon_inode:[eventpoll]" {
				t.Fatalf("descriptor %d is %q (error %v), expected an epoll set", fd, link, err)
			}
			if fd < 1024 {
				t.Skipf("the poller is descriptor %d: the limit on open files is too low", fd)
			}
		})
	}
}

func TestPollNetworkRunsAWaitingReader(t *testing.T) {
	setProcCount(t, 1)
	countDescriptors := func() int {
		entries, _ := os.ReadDir("/proc/self/fd")
		return len(entries)
	}
	initialCount := countDescriptors()
	retryUntil(t, "the reader to run", func() bool {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer reader.Close()
		returned := make(chan struct{}, 1)
		g := startGoroutine(func() {
			readByte(reader)
			returned <- struct{}{}
		})
		waitForStatus(t, "reader", sampleStatus, g, ExternalWait)
		wasReady := IsNetworkReady()
		writer.Close()
		succeeded := !wasReady && IsNetworkReady() && PollNetwork() && len(returned) == 1
		<-returned
		return succeeded
	})
	if count := countDescriptors(); count > initialCount {
		t.Errorf("%d descriptors are open, expected at most %d", count, initialCount)
	}
}

func TestPollNetworkWithoutAFreeDescriptor(t *testing.T) {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 1, Max: limit.Max}); err != nil {
		t.Fatal(err)
	}
	polled := PollNetwork()
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &limit); err != nil || polled {
		t.Errorf("PollNetwork() = %t and the error is %v, expected false and nil", polled, err)
	}
}
