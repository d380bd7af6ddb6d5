package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/bench/internal/machine"
	"github.com/forkjoin/forkjoin/bench/internal/report"
	"github.com/forkjoin/forkjoin/numa"
)

// scale runs the jobs in a new process for each set of CPUs, so that the runtime
// and its garbage collector are confined too.
func (s *session) scale(ctx context.Context) error {
	if s.cpuSets == nil {
		s.cpuSets = getCPUSets(s.report.Machine.Topology, s.report.Machine.Allowed)
	}
	for _, cpus := range s.cpuSets {
		runs, err := s.runChild(ctx, cpus)
		if s.report.Runs = append(s.report.Runs, runs...); err != nil {
			return cmp.Or(ctx.Err(), fmt.Errorf("on CPUs %s: %w", cpus, err))
		}
	}
	// Sets of one size would look alike in the results.
	for i, run := range s.report.Runs {
		if slices.ContainsFunc(s.cpuSets, func(c affinity.Set) bool { return c.Len() == run.CPUs.Len() && c != run.CPUs }) {
			s.report.Runs[i].Setup = "cpus=" + run.CPUs.String()
		}
	}
	return nil
}

// getCPUSets returns sets of 1, 2, 4... CPUs, one with a CPU of every core, and one with all.
func getCPUSets(t *numa.Topology, allowed affinity.Set) (sets []affinity.Set) {
	order := machine.Spread(t, allowed)
	cores := slices.DeleteFunc(t.Cores(), func(core affinity.Set) bool { return core.Intersect(allowed).Len() == 0 })
	sizes := append(getPoolSizes(len(order)), len(cores))
	slices.Sort(sizes)
	for _, n := range slices.Compact(sizes) {
		sets = append(sets, affinity.Of(order[:n]...))
	}
	return sets
}

func (s *session) runChild(ctx context.Context, cpus affinity.Set) ([]report.Run, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, "run", "-format=json",
		"-workloads="+strings.Join(s.workloads, ","), "-sizes="+strings.Join(s.sizes, ","), "-forms="+strings.Join(s.forms, ","),
		"-pin="+s.pin.String(), "-name="+s.name,
		fmt.Sprint("-count=", s.count), fmt.Sprint("-time=", s.time), fmt.Sprint("-record=", s.record))
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, s.progress
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // it then reports what it has
	if err := startOn(cpus, cmd); err != nil {
		return nil, err
	}
	err = cmd.Wait()
	var child report.Report
	decodeErr := json.Unmarshal(out.Bytes(), &child)
	if child.Interrupted { // Ctrl-C may end the child before it reaches ctx
		return child.Runs, context.Canceled
	}
	return child.Runs, cmp.Or(err, decodeErr)
}

// startOn starts cmd from a thread pinned to cpus, which the child inherits.
func startOn(cpus affinity.Set, cmd *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	was, err := affinity.Thread()
	if err == nil {
		err = affinity.Pin(cpus)
	}
	if err != nil {
		return err
	}
	startErr := cmd.Start()
	return cmp.Or(startErr, affinity.Pin(was))
}
