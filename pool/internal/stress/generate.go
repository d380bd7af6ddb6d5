package stress

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
)

// unlimitedSpares is more than a program can block at once.
const unlimitedSpares = 4096

// defaultMaxSpares is the limit that a zero Config.MaxSpares starts with.
const defaultMaxSpares = 256 >> chaos.Shrink

// stepWeights weighs the kinds of step for each shape.
var stepWeights = map[shape][kinds]int{
	mixed: {
		join: 8, both: 4, fork: 8, do: 4, loop: 3, runCall: 5, spawn: 5, submit: 7, group: 5, tree: 4, continuations: 4,
		work: 10, sleep: 2, repeat: 1, broadcast: 1, resize: 2, observe: 1, barrierStep: 2, exchange: 1, parCall: 3,
		sequenceCall: 3, joinTree: 2, forkWindow: 2, bulkLoop: 1,
	},
	forks:     {join: 8, both: 2, fork: 10, do: 2, loop: 1, runCall: 1, work: 10, sleep: 1, joinTree: 1, forkWindow: 1},
	steals:    {join: 2, runCall: 3, joinTree: 4},
	queues:    {join: 1, runCall: 4, spawn: 6, submit: 8, group: 6, tree: 4, continuations: 4, work: 6, sleep: 1, repeat: 1, broadcast: 1, resize: 1},
	wakes:     {runCall: 4, submit: 1, group: 1, work: 3, sleep: 1, barrierStep: 6},
	shutdowns: {runCall: 2, spawn: 2, submit: 2, group: 3, tree: 2, continuations: 2, work: 1, repeat: 1, broadcast: 1},
	bulk:      {runCall: 1, joinTree: 4, forkWindow: 3, bulkLoop: 1},
	blocking:  {join: 1, loop: 1, runCall: 2, submit: 1, group: 1, work: 1, exchange: 3, parCall: 1, sequenceCall: 1},
	steady:    {steadyState: 1},
	parCalls:  {join: 1, loop: 1, runCall: 3, submit: 1, work: 1, parCall: 3, sequenceCall: 6},
}

type generator struct {
	*rand.Rand
	*program
	weights      [kinds]int
	failureOneIn int // one task in so many panics or exits
	budget       int // tasks left to make

	hasLargeExchange bool // an exchange step exceeds the default MaxSpares
}

func pick[T any](g *generator, xs ...T) T { return xs[g.IntN(len(xs))] }
func (g *generator) oneIn(n int) bool     { return n > 0 && g.IntN(n) == 0 }

// getShape returns the shape of seed's program. Those of shape shutdowns are short, so there are many.
func getShape(seed uint64) shape {
	shapes := [...]shape{mixed, mixed, mixed, forks, steals, steals, queues, queues, wakes, wakes, wakes, blocking, steady, parCalls, parCalls}
	switch i := seed % 41; {
	case i < uint64(len(shapes)):
		return shapes[i]
	case i%8 == 0:
		return bulk
	}
	return shutdowns
}

// generate returns the program for seed, on a machine with the given CPUs.
func generate(seed uint64, cpus affinity.Set) *program {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), program: &program{seed: seed, shape: getShape(seed)}}
	g.procs = pick(g, 1, 2, 2, 2, 4, 8)
	g.closeMode = pick(g, closeAfter, closeAfter, closeAfter, closeDuring, shutdownDuring)
	g.failureOneIn = pick(g, 0, 0, 100, 20)
	g.chaosConfig = chaos.Config{
		Seed: seed, Jitter: pick[uint64](g, 0, 0, 4, 32, 256), Delays: pick[uint64](g, 0, 4, 16, 16),
		MonitorDisabled: g.oneIn(2), NoFence: g.oneIn(8),
	}
	// Leaving kinds out at random lets the others interact more often.
	g.weights = stepWeights[g.shape]
	for k := range g.weights {
		if kind(k) != runCall && kind(k) != work && g.shape == mixed && g.oneIn(4) {
			g.weights[k] = 0
		}
	}
	clients, pools := pick(g, 1, 2, 3, 6), pick(g, 1, 1, 2)
	size := pick(g, 4, 20, 60, 200)
	switch g.shape {
	case shutdowns:
		clients, size, g.closeMode = pick(g, 1, 2, 3), pick(g, 2, 2, 3, 5), pick(g, closeDuring, closeDuring, closeDuring, shutdownDuring)
		if g.chaosConfig.Delays = pick[uint64](g, 0, 0, 0, 3); g.chaosConfig.Delays == 0 {
			g.chaosConfig.SleepAtPoint = 1 + g.Uint64N(pick[uint64](g, 4, 16, 64, 256))
		}
	case steals:
		clients, size, g.failureOneIn = pick(g, 1, 2), 12, 0
		g.chaosConfig.Delays = pick[uint64](g, 2, 4, 8)
	case wakes:
		clients, g.closeMode, g.failureOneIn = 1, closeAfter, 0
	case bulk:
		clients, size, g.closeMode, g.failureOneIn = pick(g, 1, 1, 2), 2, closeAfter, 0
		g.chaosConfig.Delays, g.chaosConfig.Jitter = 0, pick[uint64](g, 0, 256)
	case blocking:
		clients, size, g.closeMode = pick(g, 1, 1, 2), 3, closeAfter
		g.chaosConfig.MonitorDisabled = false // the monitor raises the default MaxSpares
	case steady: // the live heap is that of the process, so one task has it to itself
		clients, pools, g.closeMode = 1, 1, closeAfter
		g.chaosConfig.Delays, g.chaosConfig.Jitter = 0, pick[uint64](g, 0, 256)
	}
	for range pools {
		g.pools = append(g.pools, g.generatePoolSpec(cpus))
	}
	for range clients {
		g.budget = size
		c := g.generateTask(nil, location{pool: external, node: anyNode}, 0)
		c.runSerially()
		g.clients = append(g.clients, c)
	}
	if g.closeTaskID = g.IntN(len(g.tasks)); g.shape == shutdowns && g.oneIn(2) {
		g.closeTaskID = pick(g, g.clients...).id
	}
	return g.program
}

func (g *generator) generatePoolSpec(cpus affinity.Set) poolSpec {
	b := poolSpec{nodes: 1, hooks: g.oneIn(6) || g.shape == shutdowns && g.oneIn(4),
		Config: pool.Config{
			Parallelism: pick(g, 1, 2, 2, 2, 3, 4, 8),
			Pin:         pick(g, pool.PinNone, pool.PinNone, pool.PinNone, pool.PinNode, pool.PinAuto, pool.PinCPU),
			FIFO:        g.oneIn(3),
			MaxQueued:   pick(g, 0, 0, 0, 1, 4, 1<<15),
			MaxSpares:   pick(g, unlimitedSpares, unlimitedSpares, unlimitedSpares, -1, 1, 2),
			IdleTimeout: pick(g, 0, 0, time.Nanosecond, 100*time.Microsecond, time.Millisecond),
		}}
	if g.shape == steals {
		b.Parallelism = pick(g, 3, 4, 8) // helping the wrong thief requires three workers
	}
	if g.shape == blocking {
		b.MaxSpares, b.MaxQueued = 0, 0
	}
	b.minParallelism, b.maxParallelism = b.Parallelism, b.Parallelism
	if g.weights[resize] > 0 && g.oneIn(2) {
		b.minParallelism, b.maxParallelism = 1+g.IntN(b.minParallelism), b.maxParallelism+g.IntN(3)
	}
	all := slices.Collect(cpus.All())
	split, restrictCPUs := g.oneIn(3) || g.shape == steals && g.oneIn(3), g.oneIn(10)
	b.Topology = &numa.Topology{Nodes: []numa.Node{{ID: 0, CPUs: cpus}}}
	switch half := len(all) / 2; {
	case split && half > 0:
		b.nodes = 2
		b.Topology.Nodes = []numa.Node{{ID: 0, CPUs: affinity.Of(all[:half]...)}, {ID: 1, CPUs: affinity.Of(all[half:]...)}}
	case restrictCPUs:
		b.CPUs = affinity.Of(all[0])
	}
	return b
}

func (g *generator) generateTask(entry *step, at location, depth int) *task {
	t := &task{id: len(g.tasks), depth: depth, entry: entry, location: at}
	g.tasks = append(g.tasks, t)
	g.budget--
	if entry == nil || !entry.kind.forks() {
		t.root = t
	}
	switch {
	case g.shape == steady:
		t.steps = []*step{g.generateStep(t)}
	case entry == nil:
		for g.budget > 0 && len(t.steps) < 100 {
			t.steps = append(t.steps, g.generateStep(t))
		}
	default:
		for range g.IntN(3) + max(0, 2-depth) {
			t.steps = append(t.steps, g.generateStep(t))
		}
		t.outcome = g.generateOutcome(entry)
	}
	t.last = len(g.tasks) - 1
	return t
}

func (g *generator) generateOutcome(entry *step) outcome {
	switch {
	case g.oneIn(g.failureOneIn):
		return pick(g, panics, panics, exits)
	case entry.kind == submit && entry.cancels() && g.oneIn(2), g.closeMode == shutdownDuring && g.oneIn(20):
		return awaitsCancel
	case !entry.kind.forks() && entry.kind != spawn && g.oneIn(8):
		return fails
	}
	return returns
}

// generateKind picks a kind of step that t may execute.
func (g *generator) generateKind(t *task) kind {
	if g.shape == steady && t.pool == external {
		return runCall
	}
	weights, total := g.weights, 0
	canHaveChildren := g.budget > 0 && t.depth < 10 && (t.depth == 0 || g.shape != wakes && g.shape != bulk || g.oneIn(4))
	for k := range kinds {
		needsWorker := k.forks() || k >= joinTree
		if needsWorker && t.pool == external || k < work && !canHaveChildren || k == barrierStep && g.closeMode == shutdownDuring {
			weights[k] = 0
		}
		total += weights[k]
	}
	n := g.IntN(total)
	for k := kind(0); ; k++ {
		if n -= weights[k]; n < 0 {
			return k
		}
	}
}

func (g *generator) generateStep(t *task) *step {
	s := &step{kind: g.generateKind(t), variant: g.IntN(1 << 30), target: g.generateTarget(t)}
	if s.kind == continuations && s.target == (target{pool: t.pool, node: anyNode, urgent: s.target.urgent}) {
		s.target.node = t.node // a continuation is bound only through its executor
	}
	s.blocked = t.pool != external && s.kind < work && g.oneIn(12)
	s.recovers = s.kind.forks() && s.kind != fork && g.oneIn(2)
	children := 0
	switch s.kind {
	case join, both:
		children = 2
	case runCall:
		children = 1
	case fork, do, loop, spawn, submit, group, tree, continuations:
		children = pick(g, 1, 2, 3, 3, 5, 12)
		s.n = pick(g, -1, -1, 1, 1, 2, 3)
	case work, sleep:
		s.n = pick(g, 0, 0, 1, 1, 5, 20, 45, 55, 150) // microseconds; workers park after 50
	case resize:
		b := g.pools[s.target.pool]
		s.n = b.minParallelism + g.IntN(b.maxParallelism-b.minParallelism+1)
	case exchange:
		if s.n = 2 + g.IntN(10); g.shape == blocking && !g.hasLargeExchange {
			s.n += defaultMaxSpares + g.pools[s.target.pool].Parallelism
			g.hasLargeExchange = !chaos.Enabled // without shrunk limits, a second one takes too long
		}
	case parCall, sequenceCall:
		s.n = pick(g, 0, 1, 2, 7, 100, 300, 3000)
	case joinTree, forkWindow, bulkLoop:
		if s.n = 1 + g.IntN(300); g.shape == bulk {
			s.n = getBulkSize(s.kind)/2 + g.IntN(getBulkSize(s.kind)/2)
		}
	}
	if s.kind == fork {
		s.order = g.generateOrder(children)
	}
	for range children {
		s.children = append(s.children, g.generateTask(s, s.getChildLocation(t), t.depth+1))
	}
	return s
}

func (g *generator) generateTarget(t *task) target {
	to := target{pool: t.pool, node: anyNode}
	if t.pool == external || g.oneIn(4) {
		to.pool = g.IntN(len(g.pools))
	}
	if node := g.IntN(2) % g.pools[to.pool].nodes; g.oneIn(4) || g.shape == steals && g.oneIn(2) {
		to.node = node
	} else {
		to.urgent = g.oneIn(8)
	}
	return to
}

// getChildLocation returns where the children of s run, if t executes it.
func (s *step) getChildLocation(t *task) location {
	if s.kind.forks() {
		return location{t.pool, t.node, t.root, t.mayLackPermit || s.blocked}
	}
	if s.target.node == anyNode && s.target.pool == t.pool {
		return location{pool: t.pool, node: t.node}
	}
	return location{pool: s.target.pool, node: s.target.node}
}

// generateOrder interleaves n forks with their joins, and may leave some joins out.
func (g *generator) generateOrder(n int) (order []int) {
	for i := range n {
		if order = append(order, i); !g.oneIn(6) {
			order = append(order, i)
		}
	}
	g.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	return order
}
