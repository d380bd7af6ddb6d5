package pool

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/coop"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/placement"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
	"github.com/forkjoin/forkjoin/pool/internal/submission"
)

// A Pool runs tasks on a bounded set of workers. Its methods are safe for
// concurrent use, from outside and from its own tasks.
type Pool struct {
	// Fixed by New.
	config          Config
	partitions      []*Partition         // one for each node of the machine
	attributes      goruntime.Attributes // of a worker whose task brought none
	needsOwnThreads bool                 // callers of Run may not run its tasks
	isPinDefault    bool                 // no setting chose config.Pin
	isCommon        bool

	// See bubble.go.
	public     *Pool // the one that users know: itself, unless it serves another's bubble
	bubble     goruntime.Bubble
	isInBubble bool

	// ctx is canceled when the pool stops. It is the context of tasks that have no other.
	ctx       contextSource
	cancelCtx context.CancelCauseFunc

	// Read by every task, and written rarely.
	recorder atomic.Pointer[recorder] // nil unless Record is in progress
	labeler  goruntime.Labeler
	placer   placement.Placer
	life     lifecycle
	sched    sched.Scheduler

	urgentQueue     submissionQueue
	capacity        submission.Capacity // what is left of Config.MaxQueued
	capacityWaiters waitList
	registry        registry
	counts          poolCounts
	bubblePools     sync.Map // from goruntime.Bubble to weak.Pointer[Pool]
}

// New returns a pool. It starts no thread: workers start when there is work,
// and exit after Config.IdleTimeout without any.
func New(c Config) (*Pool, error) {
	p, err := newPool(c, c.Pin == PinAuto, placement.GetSystem(), goruntime.CurrentBubble())
	if err != nil {
		return nil, err
	}
	if err := p.checkPinning(); err != nil {
		return nil, err
	}
	p.life.done = make(chan struct{})
	return p, nil
}

// newPool returns a pool for the goroutines of bubble. It makes no channel, so the
// caller may be in another.
func newPool(c Config, isPinDefault bool, system placement.System, bubble goruntime.Bubble) (*Pool, error) {
	if err := c.validateAndComplete(); err != nil {
		return nil, err
	}
	p := &Pool{config: c, isPinDefault: isPinDefault, bubble: bubble, isInBubble: bubble != 0}
	p.public = p
	p.needsOwnThreads = c.CPUs.Len() > 0 || c.Pin == PinCPU || c.OnStart != nil
	p.labeler.Key, p.labeler.Value = "pool", c.Name
	p.attributes = p.labeler.AddLabel(noAttributes)
	p.placer.Init((*host)(p), system, c.Topology, c.getPolicy(isPinDefault), c.Parallelism)
	if err := c.checkCPUs(p.placer.GetAllowedCPUs()); err != nil {
		return nil, err
	}
	p.ctx.parent, p.cancelCtx = context.WithCancelCause(context.Background())
	p.life.init()
	p.capacity.Init(c.getMaxQueued(), func(count int) { p.capacityWaiters.wake(count) })
	p.urgentQueue.Capacity = &p.capacity

	var nearest [][]int
	for _, node := range p.placer.Machine.Nodes {
		nearest = append(nearest, node.Nearest)
	}
	p.sched.Init(sched.Config{
		Host: (*host)(p), Nearest: nearest, IdleTimeout: c.IdleTimeout, HasSoftLimit: c.MaxSpares == 0, InBubble: p.isInBubble,
		MayPinSpares: !isPinDefault && c.Pin != PinNone,
	})
	p.makePartitions()
	coop.Prepare()
	p.placer.Update()
	return p, nil
}

// checkPinning fails if the pool was asked for a placement that it cannot give.
func (p *Pool) checkPinning() error {
	layout, err := p.placer.Layout(), p.placer.PinErr
	switch {
	case err == nil:
		return nil
	case p.config.Pin == PinCPU, p.config.Pin == PinNode && len(p.Partitions()) > 1:
		return fmt.Errorf("pool: Pin is %v, but threads cannot be pinned here (expected auto or none): %w", p.config.Pin, err)
	case p.config.CPUs.Len() > 0 && layout.Usable != layout.Allowed:
		return fmt.Errorf("pool: CPUs is %v, but threads cannot be pinned here (expected an empty set): %w", p.config.CPUs, err)
	}
	return nil
}

// Common returns the pool that package par and zero Groups use. It is made on
// first use, pins workers by node, and ignores Close and Shutdown.
//
// FORKJOIN_PARALLELISM and FORKJOIN_PIN override its Parallelism and Pin. If
// either is invalid, the pool rejects every task with an error that says so.
func Common() *Pool { return getCommon() }

var getCommon = sync.OnceValue(func() *Pool {
	c := Config{Name: "common", Pin: PinNode}
	hasPin, rejectionErr := c.readEnvironment()
	p, err := newPool(c, !hasPin, placement.GetSystem(), 0)
	if err != nil {
		panic(err) // the machine's own topology has none of the process's CPUs
	}
	p.isCommon = true
	if rejectionErr == nil && c.Pin == PinCPU {
		rejectionErr = p.checkPinning()
	}
	if rejectionErr != nil {
		p.life.rejectionErr, p.life.done = rejectionErr, closedChannel
		p.life.phase.Store(int32(terminated))
	}
	return p
})

// SetParallelism changes how many tasks may run at once, and returns the old
// number. Zero restores the default. When the number falls, running tasks continue
// until they end or fork.
func (p *Pool) SetParallelism(n int) (old int, err error) {
	if n < 0 || n > maxWorkers {
		return p.Parallelism(), newParallelismError(n)
	}
	return p.resolve(Current()).placer.SetParallelism(n), nil
}

// Parallelism returns how many tasks may run at once.
func (p *Pool) Parallelism() int { return p.resolve(nil).sched.Limits().Parallelism }

// A host is a Pool with the methods of [sched.Host] and [placement.Host].
type host Pool

func (p *host) NewWorker(node int) *sched.Worker {
	p.life.goroutineCount.Add(1)
	return &newWorker(p.partitions[node], false).sched
}

func (p *host) CallerCPUIndex(node int) int {
	layout := p.placer.Layout()
	if layout.Mode != placement.PerCPU {
		return sched.NoCPUIndex
	}
	return slices.Index(layout.Nodes[node].WorkerCPUs, p.placer.System.GetCPU())
}

func (p *host) HandleIdle() {
	if p.life.watcherCount.Load() > 0 {
		(*Pool)(p).checkQuiescence()
	}
}

func (p *host) ApplyLayout(layout *placement.Layout) {
	limits := &sched.Limits{Parallelism: layout.Parallelism, MaxSpares: layout.MaxLockedSpares, CanSpin: layout.CanSpin}
	if p.config.MaxSpares != 0 {
		limits.MaxSpares = min(limits.MaxSpares, max(p.config.MaxSpares, 0))
	}
	for _, node := range layout.Nodes {
		// Work that cannot go elsewhere may use more than the node's share, if it has the CPUs.
		coreCount := len(node.WorkerCPUs)
		limits.Nodes = append(limits.Nodes, sched.NodeLimits{CoreCount: coreCount, Capacity: max(coreCount, node.CPUs.Len(), 1)})
	}
	p.sched.SetLimits(limits)
}

func (p *host) ScanQueues(node int) sched.Hints      { return p.partitions[node].scanQueues() }
func (p *host) HandleTick(now time.Duration)         { p.placer.UpdateIfDue(now) }
func (p *host) HandleLayoutChange()                  { p.sched.Review() }
func (p *host) HasWorkers() bool                     { return p.sched.WorkerCount() > 0 }
func (p *host) RecordFailure(name string, err error) { p.counts.recordFailure(name, err) }
