package affinity

import (
	"errors"
	"fmt"
)

// Allowed returns the online CPUs that the process may use now, as narrowed by
// taskset and its cpuset. The answer is the same on a thread pinned by [Pin].
//
// Linux has no mask for a process, so this is the main thread's, as for taskset -p.
//
// Off Linux it returns CPUs 0 to runtime.NumCPU()-1.
func Allowed() (Set, error) {
	s, err := processCPUs()
	if err != nil {
		return Set{}, fmt.Errorf("affinity: reading the process's CPUs: %w", err)
	}
	return s, nil
}

// Thread returns the online CPUs that the calling thread may run on.
//
// Off Linux it returns the same as [Allowed].
func Thread() (Set, error) {
	s, err := threadCPUs()
	if err != nil {
		return Set{}, fmt.Errorf("affinity: reading the thread's CPUs: %w", err)
	}
	return s, nil
}

// Pin confines the calling thread to the CPUs of s. The caller must have called
// [runtime.LockOSThread], and must either restore the thread's former CPUs
// before it unlocks or exit still locked. The latter terminates the thread, which
// sends the Pdeathsig of every child process that was started from it.
//
// The kernel leaves out CPUs that are offline or outside the cpuset, and fails
// with EINVAL if none remains. A later change to the cpuset may undo the pin;
// [Thread] tells what is in force.
//
// Off Linux the error matches [errors.ErrUnsupported].
func Pin(s Set) error {
	if s == (Set{}) {
		return errors.New("affinity: cannot pin a thread to an empty set of CPUs")
	}
	if err := pin(s); err != nil {
		return fmt.Errorf("affinity: pinning to CPUs %v: %w", s, err)
	}
	return nil
}
