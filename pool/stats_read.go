package pool

import (
	"slices"
	"sync"

	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/pool/internal/fence"
	"github.com/forkjoin/forkjoin/pool/internal/goruntime"
	"github.com/forkjoin/forkjoin/pool/internal/placement"
	"github.com/forkjoin/forkjoin/pool/internal/sched"
)

// Stats returns a snapshot. It takes some microseconds, and stops no worker.
func (p *Pool) Stats() Stats {
	p = p.resolve(Current())
	p.placer.Update()
	layout, scheduler := p.placer.Layout(), p.sched.ReadStats()
	s := Stats{
		Name: p.config.Name, State: p.getState(), Pin: Pinning(layout.Mode), Parallelism: layout.Parallelism,
		Workers: scheduler.WorkerCount, Spares: scheduler.SpareCount, Queued: p.countSubmissions(),
		Panics: p.counts.panics.Load(), Stalls: scheduler.RetakenCount, SparesDenied: scheduler.DeniedCount,
		Wakes: scheduler.WakeCount, WakeProbes: scheduler.ProbeCount, CASRetries: scheduler.RetryCount,
		Membarriers: p.counts.membarriers.Load() + p.sched.FenceCount(), Missing: p.listMissing(layout),
	}
	for _, pt := range p.partitions {
		s.Nodes = append(s.Nodes, pt.readStats(layout))
	}

	var total workerCounts
	registered := p.registry.listWorkers(&total)
	for _, w := range registered {
		total.add(&w.counts)
		s.addWorker(w, layout)
	}
	for _, w := range p.listExitedQueueOwners(registered) {
		s.Queued += w.countQueuedTasks()
	}
	s.Tasks, s.StealProbes = uint64(total.tasks.Get()), uint64(total.probes.Get())
	s.CacheSteals, s.RemoteSteals = uint64(total.cacheSteals.Get()), uint64(total.remoteSteals.Get())
	s.LocalSteals = s.CacheSteals + uint64(total.nodeSteals.Get())
	s.CASRetries += uint64(total.retries.Get())
	return s
}

func (p *Pool) getState() State {
	switch l := &p.life; {
	case l.hasReached(terminated):
		return StateTerminated
	case l.hasReached(stopping) && (!l.hasReached(ending) || p.ctx.parent.Err() != nil):
		return StateStop
	case l.hasReached(draining):
		return StateShutdown
	}
	return StateRunning
}

// countSubmissions returns how many tasks are queued outside workers.
func (p *Pool) countSubmissions() (count int) {
	for q := range p.submissionQueues {
		count += q.Peek()
	}
	for i := range p.life.taskHooks {
		hooks := &p.life.taskHooks[i]
		length := hooks.lock.Lock()
		for x := hooks.first; x != nil; x = x.next {
			if g, ok := x.callback.(*groupRunner); ok {
				count += g.countTasksWithoutProxy()
			}
		}
		hooks.lock.Unlock(length)
	}
	return count
}

func (pt *Partition) readStats(layout *placement.Layout) NodeStats {
	assignment := &layout.Nodes[pt.index]
	s := NodeStats{Node: pt.Node(), CPUs: assignment.CPUs.String(), Share: len(assignment.WorkerCPUs)}
	for i := range pt.remoteSteals {
		if count := pt.remoteSteals[i].Load(); count > 0 {
			s.Steals = append(s.Steals, StealStats{pt.pool.partitions[i].Node(), pt.pool.placer.Machine.Nodes[pt.index].Distance[i], count})
		}
	}
	return s
}

func (s *Stats) addWorker(w *Worker, layout *placement.Layout) {
	c := &w.counts
	ws := WorkerStats{
		Index: w.Index(), Caller: w.isExternal, Node: w.Node(), CPU: w.thread.Load().CPU(),
		Queued: w.countQueuedTasks() + w.deque.Len(), Tasks: uint64(c.tasks.Peek()),
		Steals: uint64(c.cacheSteals.Peek() + c.nodeSteals.Peek() + c.remoteSteals.Peek()),
	}
	if layout.Allowed.Len() == 1 { // no pin was needed
		ws.CPU = slices.Collect(layout.Allowed.All())[0]
	}
	switch {
	case w.depth.Peek() == 0:
	case w.sched.IsBlocked() || w.sched.State() == sched.Retaken:
		ws.State = Blocked
		s.Blocked++
	default:
		ws.State = Active
		s.Active++
	}
	s.Queued += ws.Queued
	if !w.isExternal || ws.State != Idle {
		s.PerWorker = append(s.PerWorker, ws)
	}
}

func (p *Pool) listMissing(layout *placement.Layout) (missing []string) {
	addError := func(name string, err error) {
		if err != nil {
			missing = append(missing, name+": "+err.Error())
		}
	}
	if p.config.Topology.Guessed {
		missing = append(missing, "topology: cannot read the machine's layout; assuming one node")
	}
	if !cKernels {
		missing = append(missing, "cgo: this build has no C kernels, so package par uses Go")
	}
	if len(p.partitions) > 1 {
		addError("move_pages", checkLocate())
	}
	addError("sched_setaffinity", p.placer.PinErr)
	if layout.IsPinningOmitted {
		missing = append(missing, "pinning: omitted, because the program links iter.Pull, which is fatal on a locked thread; set Config.Pin or FORKJOIN_PIN to pin anyway")
	}
	addError("membarrier", fence.Err())
	if p.placer.System.GetCPU() < 0 {
		missing = append(missing, "getcpu: the system does not say which CPU a thread is on")
	}
	if err := p.life.rejectionErr; err != ErrClosed { //nolint:errorlint // the default itself
		missing = append(missing, err.Error())
	}
	return slices.Concat(missing, goruntime.Missing(), p.counts.listFailures())
}

// checkLocate returns the reason why the kernel won't say where memory is, if any.
var checkLocate = sync.OnceValue(func() error {
	_, err := numa.Locate([]byte{1})
	return err
})
