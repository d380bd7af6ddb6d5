package affinity

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"
)

// Linux keeps a mask for each thread and none for the process; by convention the
// main thread's stands for it. A goroutine can find itself on the main thread
// without asking to, so mainThread remembers what a Pin there replaced.
var mainThread struct {
	sync.Mutex
	pinned  Set // the mask that Pin left; empty if it never ran there
	process Set // the process's CPUs for as long as that mask stands
}

func processCPUs() (Set, error) {
	mainThread.Lock()
	defer mainThread.Unlock()
	return processCPUsLocked()
}

func processCPUsLocked() (Set, error) {
	s, err := getAffinity(unix.Getpid())
	if err != nil {
		return Set{}, err
	}
	if s == mainThread.pinned {
		return mainThread.process, nil
	}
	mainThread.pinned = Set{} // changed from outside, by taskset -p or a cpuset
	return s, nil
}

func threadCPUs() (Set, error) { return getAffinity(0) }

func pin(s Set) error {
	if unix.Gettid() != unix.Getpid() {
		return setAffinity(s)
	}
	mainThread.Lock()
	defer mainThread.Unlock()
	process, err := processCPUsLocked()
	if err != nil {
		return err
	}
	if err := setAffinity(s); err != nil {
		return err
	}
	mainThread.process = process
	mainThread.pinned, err = threadCPUs()
	return err
}

func setAffinity(s Set) error {
	mask := unix.NewCPUSet(8 * len(s.bits))
	for cpu := range s.All() {
		mask.Set(cpu)
	}
	return unix.SchedSetaffinityDynamic(0, mask)
}

func getAffinity(tid int) (Set, error) {
	// The kernel answers EINVAL until the mask has room for every possible CPU.
	for size := 1024; ; size *= 2 {
		mask := unix.NewCPUSet(size)
		err := unix.SchedGetaffinityDynamic(tid, mask)
		if errors.Is(err, unix.EINVAL) && size <= MaxCPU {
			continue
		}
		if err != nil {
			return Set{}, err
		}
		var b bitmap
		for cpu, left := 0, mask.Count(); left > 0; cpu++ {
			if mask.IsSet(cpu) {
				b.add(cpu)
				left--
			}
		}
		return b.set(), nil
	}
}
