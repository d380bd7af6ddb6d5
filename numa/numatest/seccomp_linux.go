package numatest

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

var callNumbers = map[string]uint32{
	"get_mempolicy":     unix.SYS_GET_MEMPOLICY,
	"getcpu":            unix.SYS_GETCPU,
	"madvise":           unix.SYS_MADVISE,
	"mbind":             unix.SYS_MBIND,
	"membarrier":        unix.SYS_MEMBARRIER,
	"move_pages":        unix.SYS_MOVE_PAGES,
	"prctl":             unix.SYS_PRCTL,
	"sched_getaffinity": unix.SYS_SCHED_GETAFFINITY,
	"sched_setaffinity": unix.SYS_SCHED_SETAFFINITY,
	"set_mempolicy":     unix.SYS_SET_MEMPOLICY,
}

// isEmulated reports whether this is qemu-user, which denies that seccomp exists.
func isEmulated() bool {
	return errors.Is(unix.Prctl(unix.PR_GET_SECCOMP, 0, 0, 0, 0), unix.EINVAL)
}

// installFilter makes calls fail with errno in this process, for good. It injects
// faults and is no sandbox, so it does not check the caller's architecture.
func installFilter(errno syscall.Errno, calls []string) error {
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // load the call's number
	for _, name := range calls {
		number, ok := callNumbers[name]
		if !ok {
			return fmt.Errorf("numatest: Refuse does not know the system call %q", name)
		}
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}

	// Both calls must come from one thread; the second spreads both to the rest.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("%w: prctl: %w", errNoSeccomp, err)
	}
	tid, _, e := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program)))
	if e != 0 {
		return fmt.Errorf("%w: %w", errNoSeccomp, e)
	}
	if tid != 0 {
		return fmt.Errorf("numatest: thread %d could not take the seccomp filter", tid)
	}
	return nil
}
