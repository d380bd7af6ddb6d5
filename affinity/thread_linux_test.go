package affinity_test

import (
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa/numatest"
)

var mainThreadErr error

// Initialization is the one time that code is sure to run on the main thread.
func init() {
	if os.Getenv("PIN_MAIN_THREAD") != "" {
		mainThreadErr = pinAndRestore()
	}
}

func TestPinOnMainThread(t *testing.T) {
	if numatest.Subprocess(t, "PIN_MAIN_THREAD=1") && mainThreadErr != nil {
		t.Error(mainThreadErr)
	}
}

func TestAllowedFollowsTaskset(t *testing.T) {
	if !numatest.Subprocess(t, "PIN_MAIN_THREAD=1") {
		return
	}
	all, _ := affinity.Allowed()
	last := slices.Max(slices.Collect(all.All()))
	mask := unix.NewCPUSet(last + 1)
	mask.Set(last)
	if err := unix.SchedSetaffinityDynamic(os.Getpid(), mask); err != nil { // as taskset -p does
		t.Fatal(err)
	}
	if actual, err := affinity.Allowed(); err != nil || actual != affinity.Of(last) {
		t.Errorf("Allowed = %v, %v; expected %d", actual, err, last)
	}
}
