package numatest

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// childVariable holds the name of the test that a child process is to run.
const childVariable = "NUMATEST_CHILD"

// Subprocess runs the calling test again in a new process, with env ("KEY=value")
// added to its environment. It returns true there. In the parent it waits, fails
// or skips as the child did, and returns false:
//
//	if !numatest.Subprocess(t) {
//		return
//	}
//
// It skips the test under qemu-user.
func Subprocess(t *testing.T, env ...string) bool {
	t.Helper()
	if strings.HasPrefix(os.Getenv(childVariable)+"/", t.Name()+"/") {
		return true
	}
	if isEmulated() {
		t.Skip("under qemu-user the test binary can't start itself, and the attempt may hang")
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(self, childFlags(t)...)
	cmd.Env = append(os.Environ(), childVariable+"="+t.Name(),
		"GORACE=atexit_sleep_ms=0 "+os.Getenv("GORACE")) // or each child lingers for a second
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.CombinedOutput()
	ended := func(how string) bool { return bytes.Contains(out, []byte("--- "+how+": "+t.Name()+" (")) }
	quoted := "\n| " + strings.ReplaceAll(strings.TrimSpace(string(out)), "\n", "\n| ")
	switch {
	case err != nil:
		t.Fatalf("child process: %v%s", err, quoted)
	case ended("SKIP"):
		t.Skipf("child process skipped:%s", quoted)
	case !ended("PASS"):
		t.Fatalf("child process did not run the test:%s", quoted)
	}
	t.Logf("child process:%s", quoted)
	return false
}

func childFlags(t *testing.T) []string {
	levels := strings.Split(t.Name(), "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	flags := []string{"-test.v", "-test.run=" + strings.Join(levels, "/"), fmt.Sprint("-test.short=", testing.Short())}
	if deadline, ok := t.Deadline(); ok {
		// A child that hangs must time out first, for its stacks to be shown.
		flags = append(flags, fmt.Sprint("-test.timeout=", time.Until(deadline)*9/10))
	}
	if f := flag.Lookup("test.gocoverdir"); f != nil && f.Value.String() != "" {
		flags = append(flags, "-test.gocoverdir="+f.Value.String())
	}
	return flags
}

// Refuse is [Subprocess] with a seccomp filter that makes the named system calls
// fail with errno, on every thread of the child, from the time that it returns:
//
//	if !numatest.Refuse(t, syscall.EPERM, "mbind", "move_pages") {
//		return
//	}
//
// It knows get_mempolicy, getcpu, madvise, mbind, membarrier, move_pages, prctl,
// sched_getaffinity, sched_setaffinity and set_mempolicy. It skips the test
// where there is no seccomp: off Linux, or under qemu-user.
func Refuse(t *testing.T, errno syscall.Errno, calls ...string) bool {
	t.Helper()
	if !Subprocess(t) {
		return false
	}
	err := installFilter(errno, calls)
	if errors.Is(err, errNoSeccomp) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return true
}

var errNoSeccomp = errors.New("seccomp filters are not available")
