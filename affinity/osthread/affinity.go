package osthread

import "github.com/forkjoin/forkjoin/affinity"

// A SavedAffinity is the CPU mask that a thread had before it was pinned.
type SavedAffinity struct {
	cpus           affinity.Set
	followsProcess bool // cpus was the process's mask too
}

// SaveAffinity reads the mask of the calling thread, which must be locked. It
// changes nothing.
func SaveAffinity() (SavedAffinity, error) {
	cpus, err := affinity.Thread()
	if err != nil {
		return SavedAffinity{}, err
	}
	processCPUs, err := affinity.Allowed()
	if err != nil {
		return SavedAffinity{}, err
	}
	return SavedAffinity{cpus: cpus, followsProcess: cpus == processCPUs}, nil
}

// Restore gives the calling thread the saved mask, or the process's current mask
// if the two were equal when it was saved. It calls sched_setaffinity. For the
// zero SavedAffinity it does nothing.
//
// Since Linux 6.2 a requested mask outlives changes of the cpuset, so a thread
// that requested today's cpuset would not grow with it. Only a request for every
// CPU clears that, but it also escapes taskset. So Restore requests every CPU,
// and narrows the mask only if the result is not the one expected.
func (s SavedAffinity) Restore() error {
	if s == (SavedAffinity{}) {
		return nil
	}
	expected := s.cpus
	if s.followsProcess {
		if processCPUs, err := affinity.Allowed(); err == nil {
			expected = processCPUs
		}
	}
	if err := requestAllCPUs(); err != nil {
		return err
	}
	if cpuset, err := affinity.Thread(); err == nil && cpuset == expected {
		return nil
	}
	return affinity.Pin(expected)
}
