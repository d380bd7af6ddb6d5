package thread

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Yield lets the kernel run another thread on this CPU.
func Yield() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// Name returns the calling thread's name.
func Name() (string, error) {
	var buf [16]byte
	if _, _, errno := unix.RawSyscall(unix.SYS_PRCTL, unix.PR_GET_NAME, uintptr(unsafe.Pointer(&buf)), 0); errno != 0 {
		return "", errno
	}
	return unix.ByteSliceToString(buf[:]), nil
}

// SetName names the calling thread, for top and perf.
func SetName(name string) error {
	var buf [16]byte
	copy(buf[:len(buf)-1], name)
	if _, _, errno := unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&buf)), 0); errno != 0 {
		return errno
	}
	return nil
}

// CanPin returns the reason why this process may not pin threads, if any. It
// changes nothing: it asks about a thread that cannot exist.
func CanPin() error {
	var set unix.CPUSet
	set.Set(0)
	if err := unix.SchedSetaffinity(-1, &set); err != unix.ESRCH {
		return err
	}
	return nil
}
