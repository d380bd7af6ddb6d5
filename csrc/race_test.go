//go:build race

package csrc

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestRaceDetectorSeesKernels(t *testing.T) {
	const inChild = "CSRC_TEST_RACE"
	if os.Getenv(inChild) != "" {
		xs, done := make([]int64, 4*minPartition), make(chan int)
		go func() { done <- PartitionLess(xs, 1) }()
		Sum(xs)
		<-done
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), inChild+"=1", "GORACE=atexit_sleep_ms=0")
	if out, _ := child.CombinedOutput(); !strings.Contains(string(out), "DATA RACE") {
		t.Errorf("summing during a partition was not reported:\n%s", out)
	}
}
