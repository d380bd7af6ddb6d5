package osthread

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/forkjoin/forkjoin/affinity"
)

func isMainThread() bool { return unix.Gettid() == unix.Getpid() }

func requestAllCPUs() error {
	mask := unix.NewCPUSet(affinity.MaxCPU + 1)
	mask.Fill()
	return os.NewSyscallError("sched_setaffinity", unix.SchedSetaffinityDynamic(0, mask))
}
