package workload

import (
	"context"

	"github.com/forkjoin/forkjoin/bench/internal/protocol"
	"github.com/forkjoin/forkjoin/pool"
)

// simulateWork does work in proportion to rounds, about 3 ns each.
func simulateWork(seed uint64, rounds int) uint64 {
	for range rounds {
		seed = protocol.Mix(seed)
	}
	return seed
}

// runJobs does the jobs in s, which take from nothing to some two microseconds each.
func runJobs(s indexRange) (total uint64) {
	for i := s.lo; i < s.hi; i++ {
		total += simulateWork(uint64(i), int(protocol.Mix(uint64(i))%512))
	}
	return total
}

// newJobsProblem has every form of n jobs but the pool's.
func newJobsProblem(n int) *problem[uint64] {
	return &problem[uint64]{
		serial: func() uint64 { return runJobs(indexRange{0, n}) },
		coarse: func(f spawner) uint64 { return f.sumBlocks(n, 32, runJobs) },
	}
}

// runInGroup runs a task for each element of results, and adds them up.
func runInGroup(p *pool.Pool, results []uint64, task func(i int) uint64) (total uint64, err error) {
	clear(results)
	g, _ := pool.NewGroup(context.Background(), p)
	for i := range results {
		g.Go(func(*pool.Worker) error { results[i] = task(i); return nil })
	}
	err = g.Wait()
	for _, r := range results {
		total += r
	}
	return total, err
}

func newGroups(n int) Instance {
	p, results := newJobsProblem(n), make([]uint64, n)
	p.external = func(on *pool.Pool) (uint64, error) {
		return runInGroup(on, results, func(i int) uint64 { return runJobs(indexRange{i, i + 1}) })
	}
	return p.computeExpected()
}

func newCompleters(n int) Instance {
	p, ctx := newJobsProblem(n), context.Background()
	p.external = func(on *pool.Pool) (total uint64, err error) {
		err = on.Run(ctx, func(*pool.Worker) (err error) {
			total, err = pool.SubmitTree(ctx, on, func(w *pool.Worker, root *pool.Completer, total *uint64) error {
				return newCompleterStep(indexRange{0, n}, total)(w, root)
			}).Wait(ctx)
			return err
		})
		return total, err
	}
	return p.computeExpected()
}

// newCompleterStep returns the step that leaves the sum of the jobs s in *total.
func newCompleterStep(s indexRange, total *uint64) pool.Step {
	return func(_ *pool.Worker, c *pool.Completer) error {
		if s.len() == 1 {
			*total = runJobs(s)
			return nil
		}
		var halves [2]uint64
		c.Then(func(*pool.Worker, *pool.Completer) error { *total = halves[0] + halves[1]; return nil })
		c.Go(newCompleterStep(s.left(), &halves[0]))
		c.Go(newCompleterStep(s.right(), &halves[1]))
		return nil
	}
}

// rampLength is the length of the loop of the pieces workload.
const rampLength = 1 << 20

// runRamp is that loop. Most of its cost is near the end.
func runRamp(s indexRange) (total uint64) {
	for i := s.lo; i < s.hi; i++ {
		x := i / (rampLength / 64)
		total += simulateWork(uint64(i), x*x*x/4096)
	}
	return total
}

func newPieces(n int) Instance {
	results := make([]uint64, n)
	getBoundary := func(i int) int { return int(int64(i) * rampLength / int64(n)) }
	return (&problem[uint64]{
		serial: func() uint64 { return runRamp(indexRange{0, rampLength}) },
		coarse: func(f spawner) uint64 { return f.sumBlocks(rampLength, 1024, runRamp) },
		external: func(p *pool.Pool) (uint64, error) {
			return runInGroup(p, results, func(i int) uint64 { return runRamp(indexRange{getBoundary(i), getBoundary(i + 1)}) })
		},
	}).computeExpected()
}
