package goruntime

import (
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// getPollerFD returns the runtime's epoll descriptor, which is never closed.
var getPollerFD = sync.OnceValues(findPollerFD)

// findPollerFD registers a new descriptor with the runtime, and looks for the
// epoll set that it can be removed from. On any other descriptor that request
// changes nothing.
func findPollerFD() (int, error) {
	file, fd, err := openEventFD()
	if err != nil {
		return -1, err
	}
	defer file.Close()
	tryRemove := func(candidate int) bool { return unix.EpollCtl(candidate, unix.EPOLL_CTL_DEL, fd, nil) == nil }

	// The runtime opens its poller early, so only inherited descriptors precede it.
	const lowFDCount = 64
	for candidate := range max(lowFDCount, fd) {
		removed := tryRemove(candidate)
		if removed {
			return candidate, nil
		}
	}
	entries, _ := os.ReadDir("/proc/self/fd") // without /proc the search ends here
	for _, entry := range entries {
		candidate, err := strconv.Atoi(entry.Name())
		removed := err == nil && tryRemove(candidate)
		if removed {
			return candidate, nil
		}
	}
	return -1, errors.New("the runtime's epoll descriptor was not found")
}

func checkPoller() error {
	_, err := getPollerFD()
	return err
}

// IsNetworkReady reports whether the runtime's poller has events, and leaves
// them there. It returns false if it cannot tell.
func IsNetworkReady() bool {
	fd, err := getPollerFD()
	if err != nil {
		return false
	}
	var timeout unix.Timespec
	request := unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}
	readyCount, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&request)), 1, uintptr(unsafe.Pointer(&timeout)), 0, 0, 0)
	return errno == 0 && readyCount > 0
}

// PollNetwork blocks until the runtime has polled the network and run the
// goroutines that became runnable. It returns false if it has no descriptor to
// do that with.
//
// It waits for a descriptor that is already ready, which only a poll can detect.
// That takes two goroutine switches, each a thread switch for a locked caller,
// so another goroutine makes them.
func PollNetwork() bool {
	done := make(chan bool)
	go func() {
		polled := waitForPoll()
		runtime.Gosched() // the poll queued this goroutine ahead of the others
		done <- polled
	}()
	return <-done
}

func waitForPoll() bool {
	file, fd, err := openEventFD()
	if err != nil {
		return false
	}
	defer file.Close()
	conn, err := file.SyscallConn()
	if err != nil {
		return false
	}
	// Read discards earlier events before its first callback, so signal only then.
	signaled := false
	err = conn.Read(func(uintptr) (done bool) {
		if signaled {
			return true
		}
		_, err := unix.Write(fd, binary.NativeEndian.AppendUint64(nil, 1))
		signaled = err == nil
		return !signaled
	})
	return err == nil && signaled
}

// openEventFD returns an event descriptor that the runtime polls. Each use opens
// its own, in microseconds, so that none stays open.
func openEventFD() (file *os.File, fd int, err error) {
	fd, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, -1, os.NewSyscallError("eventfd", err)
	}
	return os.NewFile(uintptr(fd), "eventfd"), fd, nil
}
