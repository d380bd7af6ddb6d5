// Package machine describes the computer that a benchmark runs on, and how busy it was.
package machine

import (
	"cmp"
	"runtime"

	"github.com/klauspost/cpuid/v2"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/csrc"
	"github.com/forkjoin/forkjoin/numa"
)

// A Machine is the hardware and software that figures depend on.
type Machine struct {
	CPU        string
	Features   []string
	Kernel     string // the instruction set of package csrc
	OS, Arch   string
	Go         string
	GOMAXPROCS int
	Allowed    affinity.Set
	Topology   *numa.Topology
}

// Describe returns this machine.
func Describe() (Machine, error) {
	m := Machine{
		CPU:        cmp.Or(cpuid.CPU.BrandName, "unknown CPU"),
		Features:   cpuid.CPU.FeatureSet(),
		Kernel:     csrc.Active().String(),
		OS:         runtime.GOOS,
		Arch:       runtime.GOARCH,
		Go:         runtime.Version(),
		GOMAXPROCS: runtime.GOMAXPROCS(0),
	}
	var err error
	if m.Allowed, err = affinity.Allowed(); err == nil {
		m.Topology, err = numa.Discover()
	}
	return m, err
}
