package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/forkjoin/forkjoin/affinity"
)

func TestScaleConfinesEachProcess(t *testing.T) {
	allowed, err := affinity.Allowed()
	if err != nil {
		t.Fatal(err)
	}
	last := affinity.Of(slices.Max(slices.Collect(allowed.All())))
	r := runOneSample(t, "scale", "-cpus", last.String(), "-cpus", allowed.String(), "-workloads", "fib", "-sizes", "10", "-record")
	if len(r.Runs) != 2 || r.Runs[0].CPUs != last || r.Runs[1].CPUs != allowed {
		t.Fatalf("got %+v", r.Runs)
	}
	if first := r.Runs[0]; first.Workers != 1 || first.Placement[0].CPUs != last || first.Results[0].Timeline == nil {
		t.Errorf("got %+v", first)
	}
}

func TestCtrlCKeepsResults(t *testing.T) {
	for _, command := range []string{"run", "scale"} {
		t.Run(command, func(t *testing.T) {
			// One call of the second size would take minutes.
			cmd := exec.Command(os.Args[0], command, "-workloads=fib", "-sizes=10,50", "-time=0", "-format=json")
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			var stdout strings.Builder
			cmd.Stdout = &stdout
			stderr, err := cmd.StderrPipe()
			if err == nil {
				err = cmd.Start()
			}
			if err != nil {
				t.Fatal(err)
			}
			words := bufio.NewScanner(stderr)
			words.Split(bufio.ScanWords)
			for words.Scan() && words.Text() != "[2/2]" {
			}
			// A terminal signals the whole process group.
			if err := syscall.Kill(-cmd.Process.Pid, syscall.SIGINT); err != nil {
				t.Error(err)
			}
			log, _ := io.ReadAll(stderr)
			if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
				t.Fatalf("%v: %s", err, log)
			}
			r := decodeReport(t, stdout.String())
			if !r.Interrupted || len(r.Runs) != 1 || len(r.Runs[0].Results) != 1 || r.Runs[0].Results[0].Answer != "55" {
				t.Errorf("got %+v", r)
			}
		})
	}
}
