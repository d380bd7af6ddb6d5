package pool

import (
	"fmt"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
)

// A Partition is the part of a pool on one NUMA node. Work given to it stays
// on that node, with everything that the work forks or submits to the pool,
// for as long as the process may use one of the node's CPUs.
type Partition struct {
	// Fixed by New.
	pool          *Pool
	index         int // in pool.partitions, and in the nodes of the machine and the scheduler
	node          *sched.Node
	nearest       []*Partition      // this one first, then by distance
	sharedQueues  []submissionQueue // several, to keep submitters apart
	externalSlots []externalSlot
	remoteSteals  []atomic.Uint64 // from each other partition

	boundQueue   submissionQueue // node-bound submissions
	awaitedQueue submissionQueue // tasks that a worker waits for and may not run itself

	_             asm.Pad
	nextFairSteal atomic.Int64 // see chooseFairnessSource
	_             asm.Pad
}

func (p *Pool) makePartitions() {
	nodes := p.placer.Machine.Nodes
	for i := range nodes {
		cpuCount := nodes[i].CPUs.Len()
		queueCount := min(max(8, 1<<bits.Len(uint(cpuCount-1))), 64)
		if p.config.Parallelism == 1 {
			queueCount = 1 // a serial pool keeps all its submissions in order
		}
		pt := &Partition{
			pool: p, index: i, node: p.sched.Node(i),
			sharedQueues:  make([]submissionQueue, queueCount),
			externalSlots: make([]externalSlot, 2*cpuCount),
			remoteSteals:  make([]atomic.Uint64, len(nodes)),
		}
		pt.boundQueue.Capacity = &p.capacity
		for j := range pt.sharedQueues {
			pt.sharedQueues[j].Capacity = &p.capacity
		}
		p.partitions = append(p.partitions, pt)
	}
	for i, pt := range p.partitions {
		for _, j := range nodes[i].Nearest {
			pt.nearest = append(pt.nearest, p.partitions[j])
		}
	}
}

// Partitions returns the partitions whose nodes have usable CPUs, by ascending node id.
func (p *Pool) Partitions() []*Partition {
	placer := &p.resolve(Current()).placer
	placer.Update()
	layout := placer.Layout()
	return slices.DeleteFunc(slices.Clone(p.partitions), func(pt *Partition) bool { return layout.Nodes[pt.index].CPUs.Len() == 0 })
}

// Partition returns the partition on the node with the given kernel id. It
// fails if the node has no usable CPU, or if workers cannot be kept there.
func (p *Pool) Partition(node int) (*Partition, error) {
	usable := p.Partitions()
	var ids []int
	for _, pt := range usable {
		if pt.Node() != node {
			ids = append(ids, pt.Node())
			continue
		}
		if err := p.placer.PinErr; err != nil && len(usable) > 1 && p.config.Pin != PinNone {
			return nil, fmt.Errorf("pool: cannot keep work on node %d, as threads cannot be pinned here: %w", node, err)
		}
		return pt, nil
	}
	return nil, fmt.Errorf("pool: node %d is unknown or has no usable CPU, expected one of %v", node, ids)
}

// Node returns the kernel's id of the partition's node.
func (pt *Partition) Node() int { return pt.pool.placer.Machine.Nodes[pt.index].ID }

// getCallerPartition returns the partition of the caller's CPU.
func (p *Pool) getCallerPartition() *Partition {
	if len(p.partitions) == 1 {
		return p.partitions[0]
	}
	return p.locateCaller()
}

// locateCaller is separate so that getCallerPartition inlines.
//
//go:noinline
func (p *Pool) locateCaller() *Partition {
	return p.partitions[p.placer.Machine.Locate(p.placer.System.GetCPU()).Node]
}

// scanQueues returns the kinds of submission that wait for pt.
func (pt *Partition) scanQueues() (found sched.Hints) {
	if pt.boundQueue.Occupied() {
		found |= sched.NodeBound
	}
	if pt.awaitedQueue.Occupied() {
		found |= sched.Awaited
	}
	if pt.pool.urgentQueue.Occupied() {
		return found | sched.Shared
	}
	for i := range pt.sharedQueues {
		if pt.sharedQueues[i].Occupied() {
			return found | sched.Shared
		}
	}
	return found
}

// taskQueues yields the queues that belong to the partition rather than to a worker.
func (pt *Partition) taskQueues(yield func(*taskQueue) bool) {
	for i := range pt.sharedQueues {
		if !yield(&pt.sharedQueues[i].taskQueue) {
			return
		}
	}
	_ = yield(&pt.boundQueue.taskQueue) && yield(&pt.awaitedQueue.taskQueue)
}

func (pt *Partition) countQueuedTasks() (count int) {
	for q := range pt.taskQueues {
		count += q.Peek()
	}
	return count
}

// submissionQueues yields every queue that belongs to no worker.
func (p *Pool) submissionQueues(yield func(*taskQueue) bool) {
	for _, pt := range p.partitions {
		for q := range pt.taskQueues {
			if !yield(q) {
				return
			}
		}
	}
	yield(&p.urgentQueue.taskQueue)
}

// listQueueOwners returns the registered workers, and then those that have exited but still have queued tasks.
func (p *Pool) listQueueOwners() []*Worker {
	owners := p.registry.listWorkers(nil)
	return append(owners, p.listExitedQueueOwners(owners)...)
}

// listExitedQueueOwners returns the workers with queued work that are not in registered, which is sorted by index.
func (p *Pool) listExitedQueueOwners(registered []*Worker) (owners []*Worker) {
	for _, pt := range p.partitions {
		for inactive := range pt.node.InactiveWorkers {
			w := getWorker(inactive)
			i, isFound := slices.BinarySearchFunc(registered, w, func(a, b *Worker) int { return int(a.index - b.index) })
			if !isFound || registered[i] != w {
				owners = append(owners, w)
			}
		}
	}
	return owners
}

// taskQueues yields every queue of unjoined tasks.
func (p *Pool) taskQueues(yield func(*taskQueue) bool) {
	for q := range p.submissionQueues {
		if !yield(q) {
			return
		}
	}
	for _, w := range p.listQueueOwners() {
		for q := range w.taskQueues {
			if !yield(q) {
				return
			}
		}
	}
}
