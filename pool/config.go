package pool

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/pool/internal/placement"
)

// Config describes a pool. The zero value is right for almost everyone.
type Config struct {
	// Parallelism is how many tasks may run at once, up to 32,767. Zero means
	// the lesser of GOMAXPROCS and the usable CPUs, following later changes.
	Parallelism int

	// CPUs confines the pool. Empty means all that the process may use.
	CPUs affinity.Set

	// Pin says how tightly workers are bound to CPUs.
	Pin Pinning

	// Topology is the machine's layout. Nil means this machine's.
	Topology *numa.Topology

	// FIFO makes a worker run its own unjoined tasks oldest first, which suits
	// event-style work. It does not affect forks.
	FIFO bool

	// Name appears in thread names, profile labels and metrics. Empty means "forkjoin".
	Name string

	// MaxQueued is how many external submissions may wait. Zero means 1<<26.
	MaxQueued int

	// MaxSpares is a hard bound, up to 32,767, on the spare workers that take over
	// from blocked ones. A negative number means none. Zero means a soft bound of
	// 256, which rises while no task finishes, and which the tasks of groups and
	// loops do not count against.
	MaxSpares int

	// IdleTimeout is how long an idle worker lives. Zero means one minute.
	IdleTimeout time.Duration

	// OnStart runs on each worker's thread, once pinned and before any task.
	// Workers start as work arrives, so it must not wait for the others.
	// If it panics, OnPanic is told and another worker is started; after three
	// failures in a row workers continue regardless, so that no task is lost.
	OnStart func(*Worker)

	// OnStop runs on each worker's thread after its last task.
	OnStop func(*Worker)

	// OnPanic receives the panics that nobody waits for: those of [Pool.Go]
	// tasks, OnStart and OnStop. Nil crashes the program, as a go statement would.
	OnPanic func(*PanicError)
}

const (
	maxWorkers       = 1<<15 - 1
	defaultMaxQueued = 1 << 26
)

// Pinning says how tightly workers are bound to CPUs. A worker locks its
// thread only if its pin changes something, or Pin is PinCPU, or it has hooks to run.
//
// On a locked thread, [iter.Pull] is fatal and blocking is slow. So unless Pin, CPUs,
// OnStart or OnStop is set, the pool pins nothing in a program that links iter.Pull,
// and never pins spares or the tasks of groups, except for a [Partition]'s tasks.
type Pinning int

const (
	// PinAuto is PinCPU when the pool has one worker for each of its CPUs and
	// no other pool in the process has pinned them or is busy on them, and
	// PinNode otherwise, or while the garbage collector runs over 40 times a second.
	PinAuto Pinning = iota
	// PinCPU binds each worker to one CPU.
	PinCPU
	// PinNode binds each worker to the CPUs of one NUMA node.
	PinNode
	// PinNone leaves workers to the kernel, within Config.CPUs. Partitions then
	// choose workers, but not where they run.
	PinNone
)

var pinNames = [...]string{"auto", "cpu", "node", "none"}

// String returns "auto", "cpu", "node" or "none".
func (p Pinning) String() string {
	if p < PinAuto || p > PinNone {
		return fmt.Sprintf("Pinning(%d)", int(p))
	}
	return pinNames[p]
}

// MarshalText returns the same as String.
func (p Pinning) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText accepts what String returns, or a constant's name, in any letter case.
func (p *Pinning) UnmarshalText(text []byte) error {
	name := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(string(text))), "pin")
	for i, known := range pinNames {
		if name == known {
			*p = Pinning(i)
			return nil
		}
	}
	return fmt.Errorf("unknown pinning %q, expected auto, cpu, node or none", text)
}

// validateAndComplete checks c, and fills in the defaults whose being set does not matter.
func (c *Config) validateAndComplete() error {
	switch {
	case c.Parallelism < 0 || c.Parallelism > maxWorkers:
		return newParallelismError(c.Parallelism)
	case c.Pin < PinAuto || c.Pin > PinNone:
		return fmt.Errorf("pool: Pin is %d, expected PinAuto, PinCPU, PinNode or PinNone", int(c.Pin))
	case c.MaxQueued < 0:
		return fmt.Errorf("pool: MaxQueued is %d, expected a positive number, or 0 for the default", c.MaxQueued)
	case c.MaxSpares > maxWorkers:
		return fmt.Errorf("pool: MaxSpares is %d, expected at most %d", c.MaxSpares, maxWorkers)
	case c.IdleTimeout < 0:
		return fmt.Errorf("pool: IdleTimeout is %v, expected a positive duration, or 0 for the default", c.IdleTimeout)
	}
	if c.Name == "" {
		c.Name = "forkjoin"
	}
	if c.IdleTimeout == 0 {
		c.IdleTimeout = time.Minute
	}
	c.IdleTimeout = min(c.IdleTimeout, 100*365*24*time.Hour) // so that deadlines cannot overflow
	if c.Topology == nil {
		var err error
		c.Topology, err = numa.Discover()
		if err != nil {
			return fmt.Errorf("pool: %w", err)
		}
	}
	return checkTopology(c.Topology)
}

func (c *Config) getMaxQueued() int { return cmp.Or(c.MaxQueued, defaultMaxQueued) }

func (c *Config) getPolicy(isPinDefault bool) placement.Policy {
	hasHooks := c.OnStart != nil || c.OnStop != nil
	isDefault := isPinDefault && c.CPUs.Len() == 0 && !hasHooks
	return placement.Policy{Name: c.Name, Mode: placement.Mode(c.Pin), CPUs: c.CPUs, HasHooks: hasHooks, IsDefault: isDefault}
}

func newParallelismError(n int) error {
	return fmt.Errorf("pool: Parallelism is %d, expected 1 to %d, or 0 for the default", n, maxWorkers)
}

func checkTopology(t *numa.Topology) error {
	var cpus affinity.Set
	ids := make(map[int]bool)
	for _, n := range t.Nodes {
		if n.ID < 0 || ids[n.ID] {
			return fmt.Errorf("pool: Topology has node id %d, expected distinct ids of 0 or more", n.ID)
		}
		if twice := cpus.Intersect(n.CPUs); twice.Len() > 0 {
			return fmt.Errorf("pool: Topology has CPUs %v in node %d and in another, expected each in one node", twice, n.ID)
		}
		ids[n.ID], cpus = true, cpus.Union(n.CPUs)
	}
	if cpus.Len() == 0 {
		return errors.New("pool: Topology has no CPUs, expected at least one node with some")
	}
	return nil
}

// checkCPUs reports whether the pool can have the CPUs that c asks for.
func (c *Config) checkCPUs(allowed affinity.Set) error {
	usable := allowed.Intersect(c.Topology.CPUs())
	if usable.Len() == 0 {
		return fmt.Errorf("pool: Topology has CPUs %v, expected some of the process's, which are %v", c.Topology.CPUs(), allowed)
	}
	if extra := c.CPUs.Difference(usable); extra.Len() > 0 {
		return fmt.Errorf("pool: CPUs is %v, and the process may not use %v, expected CPUs from %v", c.CPUs, extra, usable)
	}
	return nil
}

// readEnvironment applies the common pool's variables to c.
func (c *Config) readEnvironment() (hasPin bool, err error) {
	if s := strings.TrimSpace(os.Getenv("FORKJOIN_PARALLELISM")); s != "" {
		n, err := strconv.Atoi(s)
		if err != nil || n < 0 || n > maxWorkers {
			return false, fmt.Errorf("pool: FORKJOIN_PARALLELISM is %q, expected a whole number from 1 to %d, or 0 for the default", s, maxWorkers)
		}
		c.Parallelism = n
	}
	if s := strings.TrimSpace(os.Getenv("FORKJOIN_PIN")); s != "" {
		if err := c.Pin.UnmarshalText([]byte(s)); err != nil {
			return false, fmt.Errorf("pool: FORKJOIN_PIN: %w", err)
		}
		return true, nil
	}
	return false, nil
}
