// Package timeline holds the worker events that Pool.Record collects, and exports
// them for Perfetto.
package timeline

import (
	"strconv"
	"time"
)

// A Timeline is a finished recording.
type Timeline struct {
	Pool     string        // the pool's name
	Duration time.Duration // from the start of the recording to its end
	Events   []Event       // by Start; an event comes before those nested in it
	Dropped  int           // events that came after the limit was reached
}

// An Event is something that one worker did.
type Event struct {
	Kind Kind

	// Start and End count from the start of the recording. An event that was
	// still in progress at its end is truncated there.
	Start, End time.Duration

	Worker int  // as Worker.Index
	Caller bool // the worker is a caller of Run or of package par, not one of the pool's goroutines
	Node   int  // the worker's NUMA node
	CPU    int  // the CPU that it was on at Start, or -1 if the system does not report it
	Depth  int  // how many of the worker's events enclose this one

	Victim, VictimNode int // the index and node of a Steal's victim; -1 for other kinds
}

// A Kind says what a worker did.
type Kind uint8

const (
	Task  Kind = iota // ran a task or a stolen fork; unstolen forks are part of their task
	Steal             // took work from another worker; it has no duration
	Park              // parked because it found no work
	Block             // blocked inside a task: in Block, a wait or a join, or to yield to other tasks
)

// String returns "task", "steal", "park" or "block".
func (k Kind) String() string {
	if names := [...]string{"task", "steal", "park", "block"}; int(k) < len(names) {
		return names[k]
	}
	return strconv.Itoa(int(k))
}

// MarshalText returns the same as String.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }
