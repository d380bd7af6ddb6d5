package machine

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/load"
	"github.com/shirou/gopsutil/v3/process"

	"github.com/forkjoin/forkjoin/affinity"
)

// Conditions says what else went on during a measurement.
type Conditions struct {
	Seconds         float64
	Load            float64 // the one-minute load average, at the end
	Steal           float64 // the share of the CPUs' time that a hypervisor took
	Others          float64 // the share that other processes took
	ContextSwitches int     // on the whole machine
	Unknown         string  `json:",omitempty"` // why some of the above are missing
}

// Above these shares, figures are not to be trusted.
const (
	maxSteal  = 0.02
	maxOthers = 0.10
)

// tick is the unit in which Linux reports CPU time, in seconds.
const tick = 0.01

// Noise says why the machine was too noisy, or returns "".
func (c Conditions) Noise() string {
	rounding := 2 * tick / c.Seconds
	switch {
	case c.Others > maxOthers+rounding:
		return fmt.Sprintf("other processes took %.0f%% of the CPUs", 100*c.Others)
	case c.Steal > maxSteal+rounding:
		return fmt.Sprintf("the hypervisor took %.0f%% of the CPUs", 100*c.Steal)
	}
	return ""
}

func (c Conditions) String() string {
	s := fmt.Sprintf("%.1f s, load %.2f, steal time %.1f%%, other processes %.1f%%, %d context switches",
		c.Seconds, c.Load, 100*c.Steal, 100*c.Others, c.ContextSwitches)
	if c.Unknown != "" {
		s += fmt.Sprintf(" (incomplete: %q)", c.Unknown)
	}
	return s
}

// Watch starts to watch cpus, and returns a function that tells the conditions since then.
func Watch(cpus affinity.Set) func() Conditions {
	before, beforeErr := read(cpus)
	return func() Conditions {
		after, err := read(cpus)
		c := after.since(before, cpus.Len())
		if err != nil || beforeErr != nil {
			c.Unknown = errors.Join(err, beforeErr).Error()
		}
		return c
	}
}

// counters are the system's running totals. Times are in seconds.
type counters struct {
	at               time.Time
	load             float64
	busy, steal, own float64
	switches         int
}

func (c counters) since(old counters, cpus int) Conditions {
	seconds := max(c.at.Sub(old.at).Seconds(), tick)
	capacity := seconds * float64(cpus)
	return Conditions{
		Seconds:         seconds,
		Load:            c.load,
		Steal:           (c.steal - old.steal) / capacity,
		Others:          max(0, c.busy-old.busy-(c.own-old.own)) / capacity,
		ContextSwitches: c.switches - old.switches,
	}
}

func read(cpus affinity.Set) (counters, error) {
	c := counters{at: time.Now()}
	times, timesErr := cpu.Times(true)
	for _, t := range times {
		var id int
		if _, err := fmt.Sscanf(t.CPU, "cpu%d", &id); err == nil && cpus.Contains(id) {
			c.busy += t.User + t.Nice + t.System
			c.steal += t.Steal
		}
	}
	own, ownErr := (&process.Process{Pid: int32(os.Getpid())}).Times()
	if ownErr == nil {
		c.own = own.User + own.System
	} else {
		c.busy = 0 // ours can't be told from the others'
	}
	average, loadErr := load.Avg()
	if loadErr == nil {
		c.load = average.Load1
	}
	// Process.NumCtxSwitches would count the main thread alone.
	misc, miscErr := load.Misc()
	if miscErr == nil {
		c.switches = misc.Ctxt
	}
	return c, errors.Join(timesErr, ownErr, loadErr, miscErr)
}
