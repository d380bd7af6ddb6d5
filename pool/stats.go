package pool

import "strconv"

// Stats is a snapshot of a pool. Its numbers are read one after another while
// the pool runs, so they need not add up exactly.
type Stats struct {
	Name        string
	State       State
	Pin         Pinning // the one in effect; never PinAuto
	Parallelism int

	Workers int // the pool's own goroutines, in any state
	Spares  int // those of them that take over from blocked ones
	Active  int // workers and callers that are running tasks
	Blocked int // workers and callers that are waiting inside a task
	Queued  int // tasks and forks that have not started

	Tasks        uint64 // tasks started, of forks only the stolen ones
	LocalSteals  uint64 // from the thief's own node
	CacheSteals  uint64 // those of LocalSteals within a last-level cache
	RemoteSteals uint64 // from another node

	Panics       uint64 // passed to Config.OnPanic
	Stalls       uint64 // workers found blocked outside Block
	SparesDenied uint64 // times that work waited because of the limit on spares
	Wakes        uint64 // workers woken or started
	StealProbes  uint64 // workers whose queues a thief probed
	WakeProbes   uint64 // likewise, to decide whether to wake a worker
	CASRetries   uint64 // on control words and deque indices
	Membarriers  uint64

	Nodes     []NodeStats
	PerWorker []WorkerStats // by Index; external workers too

	// Missing names the system and runtime features that are unavailable to the pool, and why.
	Missing []string
}

// NodeStats describes one partition.
type NodeStats struct {
	Node   int
	CPUs   string // those that the pool may use, as taskset writes them
	Share  int    // its part of the parallelism
	Steals []StealStats
}

// StealStats counts one node's steals from another.
type StealStats struct {
	From     int // the victims' node
	Distance int // as in package numa
	Count    uint64
}

// WorkerStats describes one worker.
type WorkerStats struct {
	Index  int
	State  WorkerState
	Caller bool // a caller of Run or of package par, rather than one of the pool's goroutines
	Node   int
	CPU    int // the one that it is pinned to, or -1
	Queued int
	Tasks  uint64
	Steals uint64
}

// A State is a stage in a pool's life.
type State uint8

const (
	StateRunning    State = iota // it accepts work
	StateShutdown                // it is finishing the work that it accepted
	StateStop                    // Shutdown has canceled what was queued
	StateTerminated              // no task or worker is left
)

// String returns "running", "shutdown", "stop" or "terminated".
func (s State) String() string {
	return getEnumName(int(s), "running", "shutdown", "stop", "terminated")
}

// MarshalText returns the same as String.
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// A WorkerState is what a worker is doing.
type WorkerState uint8

const (
	Idle    WorkerState = iota // it has no task
	Active                     // it is running one
	Blocked                    // its task is waiting
)

// String returns "idle", "active" or "blocked".
func (s WorkerState) String() string { return getEnumName(int(s), "idle", "active", "blocked") }

// MarshalText returns the same as String.
func (s WorkerState) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

func getEnumName(i int, names ...string) string {
	if i < len(names) {
		return names[i]
	}
	return strconv.Itoa(i)
}
