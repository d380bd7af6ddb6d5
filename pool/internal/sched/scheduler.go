package sched

import (
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
)

// A Host is the pool that a Scheduler serves.
type Host interface {
	// NewWorker returns a worker for node, initialized with [Worker.Init]. The
	// node's lock is held.
	NewWorker(node int) *Worker
	// ScanQueues returns the kinds of work in the queues of node that belong to no worker.
	ScanQueues(node int) Hints
	// CallerCPUIndex returns the CPU index of the core worker of node that is
	// pinned to the caller's CPU, or NoCPUIndex.
	CallerCPUIndex(node int) int
	// HandleIdle is called, with no lock held, when the scheduler has become idle.
	HandleIdle()
	// HandleTick is called at each tick of the monitor.
	HandleTick(now time.Duration)
}

// Limits are a pool's bounds. A Scheduler replaces them whole.
type Limits struct {
	Parallelism int
	MaxSpares   int  // a hard bound on blocked workers that get a spare
	CanSpin     bool // whoever a spinning worker waits for can be running meanwhile
	Nodes       []NodeLimits
}

// NodeLimits bound the workers that are unparked on one node.
type NodeLimits struct {
	CoreCount int // for shared work; these add up to Parallelism
	Capacity  int // for work that no other node may run
}

// Config is the fixed part of a Scheduler's settings.
type Config struct {
	Host        Host
	Nearest     [][]int // for each node: every node's index, its own first, then by distance
	IdleTimeout time.Duration

	// HasSoftLimit slows the growth of spares; see softLimit.
	HasSoftLimit bool
	// MayPinSpares says that spares, like core workers, may be locked to their threads.
	MayPinSpares bool
	// InBubble says that the pool is in a testing/synctest bubble, where a parked
	// goroutine or a pending timer would outlast the test or advance its clock.
	InBubble bool
}

// A Scheduler has the permits and workers of one pool.
type Scheduler struct {
	// Read by every worker, and written rarely.
	config     Config
	host       Host
	nodes      []*Node
	limits     atomic.Pointer[Limits]
	softLimit  softLimit
	terminated atomic.Bool

	permits     word
	resumeQueue resumeQueue
	monitor     monitor

	workerCount  atomic.Int32 // the sum of the nodes' workerCount
	retakenCount atomic.Uint64
	deniedCount  atomic.Uint64
}

// A Node has the workers of one NUMA node.
type Node struct {
	// Fixed by Init.
	scheduler *Scheduler
	index     int
	nearest   []*Node

	// Written under mu, and read without it. A worker with queued work is in at
	// least one of them.
	active   workerList // workers with a permit
	inactive workerList // others that had queued work

	control       word
	startingCount atomic.Int32 // workers in their start hook; pairs with control in BeginHook
	probeCount    atomic.Uint64

	mu          spin.Mutex // guards the fields below, and most transitions of the node's workers
	idleCores   workerQueue
	idleSpares  workerQueue
	cores       []*Worker // by CPU index; nil if vacant
	coreCount   int       // of cores that are not nil
	workerCount int       // that have a goroutine and have not been stopped
	wakeCount   uint64
	reaper      *time.Timer
	reapTime    time.Duration // when reaper fires; 0 if it is stopped
	_           asm.Pad
}

// Init prepares s. The caller must call SetLimits next.
func (s *Scheduler) Init(config Config) {
	s.config, s.host = config, config.Host
	s.monitor.scheduler = s
	s.softLimit.init(config.HasSoftLimit && !config.InBubble)
	for i := range config.Nearest {
		s.nodes = append(s.nodes, &Node{scheduler: s, index: i})
	}
	for i, n := range s.nodes {
		n.active.init()
		n.inactive.init()
		for _, j := range config.Nearest[i] {
			n.nearest = append(n.nearest, s.nodes[j])
		}
	}
}

// Node returns the node with the given index.
func (s *Scheduler) Node(index int) *Node { return s.nodes[index] }

// Limits returns the current limits.
func (s *Scheduler) Limits() *Limits { return s.limits.Load() }

// SetLimits replaces the limits. Callers exclude one another, and call Review afterwards.
func (s *Scheduler) SetLimits(limits *Limits) {
	s.limits.Store(limits)
	for _, n := range s.nodes {
		n.demoteExcessCores()
	}
}

// Review acts on new limits, or on work that no signal announced.
func (s *Scheduler) Review() {
	old := permitState(s.permits.update(uint64(workPending), 0, 0))
	if old&hasWaiters != 0 {
		s.grantPermits(0)
	}
	for _, n := range s.nodes {
		n.notifyNode(AnyWork, false)
	}
}

// Terminate stops the parked workers, and every worker that parks later. No work is left.
func (s *Scheduler) Terminate() {
	s.terminated.Store(true)
	for _, n := range s.nodes {
		n.stopExpiredWorkers()
	}
}

// WorkerCount returns how many workers have a goroutine and have not been stopped.
func (s *Scheduler) WorkerCount() int { return int(s.workerCount.Load()) }

func (n *Node) getLimits() NodeLimits { return n.scheduler.Limits().Nodes[n.index] }
