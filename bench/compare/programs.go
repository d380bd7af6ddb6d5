package main

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/bench/internal/protocol"
	"github.com/forkjoin/forkjoin/bench/internal/units"
)

const oursPackage = "github.com/forkjoin/forkjoin/bench/peers/ours"

// programs builds and runs the programs.
type programs struct {
	cpus  affinity.Set
	paths map[string]string // of those that are built
	log   io.Writer
}

func (p *programs) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stderr = p.log
	return cmd
}

// build compiles ours into tempDir and the peers into peersDir. It returns the peers that could be built.
func (p *programs) build(ctx context.Context, tempDir, peersDir string, peers []string) (built []string, err error) {
	source, err := p.command(ctx, "go", "list", "-f", "{{.Dir}}", oursPackage).Output()
	if err != nil {
		return nil, fmt.Errorf("finding bench/peers, which needs a checkout as the working directory: %w", err)
	}
	p.paths = map[string]string{ours: filepath.Join(tempDir, ours)}
	if err := p.command(ctx, "go", "build", "-o", p.paths[ours], oursPackage).Run(); err != nil {
		return nil, fmt.Errorf("building %s: %w", oursPackage, err)
	}
	script := filepath.Join(strings.TrimSpace(string(source)), "..", "build")
	for _, peer := range peers {
		cmd := p.command(ctx, "bash", script, peer)
		cmd.Env = append(cmd.Environ(), "PEERS_DIR="+peersDir)
		cmd.Stdout = p.log
		if err := cmd.Run(); err != nil {
			fmt.Fprintf(p.log, "leaving out %s, which could not be built: %v\n", peer, err)
			continue
		}
		p.paths[peer] = filepath.Join(peersDir, "bin", peer)
		built = append(built, peer)
	}
	return built, nil
}

// measure runs e once, with a thread for each CPU, and returns its nanoseconds.
func (p *programs) measure(ctx context.Context, e entry) (float64, error) {
	args := []string{"-c", p.cpus.String(), p.paths[e.program], e.workload, strconv.Itoa(p.cpus.Len())}
	if e.variant != "" {
		args = append(args, e.variant)
	}
	out, err := p.command(ctx, "taskset", args...).Output()
	var ns float64
	if err == nil {
		ns, err = parseLine(string(out), e.workload)
	}
	if err != nil {
		return 0, fmt.Errorf("%s on %s: %w", e, e.workload, err)
	}
	fmt.Fprintf(p.log, "  %-12s %-15s %9s\n", e.workload, e, units.Time(ns))
	return ns, nil
}

// parseLine reads a program's output, and checks its checksum.
func parseLine(line, workload string) (ns float64, err error) {
	var name string
	var sum uint64
	if _, err := fmt.Sscan(line, &name, &ns, &sum); err != nil || name != workload || !(ns > 0) {
		return 0, fmt.Errorf("printed %q, expected %q", line, workload+" NANOSECONDS CHECKSUM")
	}
	if expected := protocol.Checksums[workload]; sum != expected {
		return 0, fmt.Errorf("checksum %d, expected %d", sum, expected)
	}
	return ns, nil
}
