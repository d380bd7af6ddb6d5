package affinity_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa/numatest"
)

// pinAndRestore pins the calling thread to each CPU in turn, and checks that
// Thread follows and Allowed does not.
func pinAndRestore() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	all, err := affinity.Allowed()
	if err != nil {
		return err
	}
	var sets []affinity.Set
	for cpu := range all.All() {
		sets = append(sets, affinity.Of(cpu))
	}
	for _, s := range append(sets, all) {
		// The kernel drops a CPU that doesn't exist.
		if err := affinity.Pin(s.Union(affinity.Of(affinity.MaxCPU))); err != nil {
			return err
		}
		thread, _ := affinity.Thread()
		if allowed, _ := affinity.Allowed(); thread != s || allowed != all {
			return fmt.Errorf("pinned to %v of %v, but Thread is %v and Allowed is %v", s, all, thread, allowed)
		}
	}
	return nil
}

func TestPin(t *testing.T) {
	if all, err := affinity.Allowed(); err != nil || all.Len() != runtime.NumCPU() {
		t.Errorf("Allowed = %v, %v, with %d CPUs", all, err, runtime.NumCPU())
	}
	var expected error
	if runtime.GOOS != "linux" {
		expected = errors.ErrUnsupported
	}
	if err := pinAndRestore(); !errors.Is(err, expected) {
		t.Errorf("got %v, expected %v", err, expected)
	}
	for _, s := range []affinity.Set{{}, affinity.Of(affinity.MaxCPU)} {
		if affinity.Pin(s) == nil {
			t.Errorf("Pin(%q) succeeded", s)
		}
	}
}

func TestRefused(t *testing.T) {
	for _, errno := range []syscall.Errno{syscall.EPERM, syscall.ENOSYS, syscall.EINVAL} {
		t.Run(errno.Error(), func(t *testing.T) {
			if !numatest.Refuse(t, errno, "sched_getaffinity", "sched_setaffinity") {
				return
			}
			_, allowedErr := affinity.Allowed()
			_, threadErr := affinity.Thread()
			errs := []error{allowedErr, threadErr, affinity.Pin(affinity.Of(0))}
			if slices.ContainsFunc(errs, func(err error) bool { return !errors.Is(err, errno) }) {
				t.Errorf("got %q, expected %q from each", errs, errno)
			}
		})
	}
}
