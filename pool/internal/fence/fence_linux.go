package fence

import "golang.org/x/sys/unix"

// Commands of membarrier(2).
const (
	privateExpedited         = 1 << 3
	registerPrivateExpedited = 1 << 4
)

func register() error {
	if _, _, errno := unix.Syscall(unix.SYS_MEMBARRIER, registerPrivateExpedited, 0, 0); errno != 0 {
		return errno
	}
	return membarrier()
}

// membarrier keeps its P, because its callers hold spin locks.
func membarrier() error {
	if _, _, errno := unix.RawSyscall(unix.SYS_MEMBARRIER, privateExpedited, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
