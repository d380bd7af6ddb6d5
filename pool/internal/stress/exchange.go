package stress

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// This file has the step whose parties communicate. With a goroutine for each
// party every protocol completes, in any start order, so it must complete in a pool.

// A protocol returns the function that party i of partyCount runs, and one that
// reports whether their result is correct after all have returned.
type protocol func(partyCount int) (runParty func(i int), isCorrect func() bool)

var protocols = []protocol{newBarrierProtocol, newFanInProtocol, newRingProtocol, newLockProtocol, newTurnProtocol}

// newBarrierProtocol makes every party wait for all, twice.
func newBarrierProtocol(partyCount int) (func(int), func() bool) {
	var first, second sync.WaitGroup
	first.Add(partyCount)
	second.Add(partyCount)
	phases := make([]int, partyCount)
	return func(i int) {
		phases[i]++
		first.Done()
		first.Wait()
		phases[(i+1)%partyCount]++
		second.Done()
		second.Wait()
	}, func() bool { return slices.Min(phases) == 2 && slices.Max(phases) == 2 }
}

// newFanInProtocol makes the last party receive a value from each of the others.
func newFanInProtocol(partyCount int) (func(int), func() bool) {
	values, sum := make(chan int), 0
	return func(i int) {
		if i < partyCount-1 {
			values <- i + 1
			return
		}
		for range partyCount - 1 {
			sum += <-values
		}
	}, func() bool { return sum == partyCount*(partyCount-1)/2 }
}

// newRingProtocol passes a counter around a ring of unbuffered channels, from the last party.
func newRingProtocol(partyCount int) (func(int), func() bool) {
	inputs, hopCount := make([]chan int, partyCount), 0
	for i := range inputs {
		inputs[i] = make(chan int)
	}
	return func(i int) {
		if i == partyCount-1 {
			inputs[0] <- 1
			hopCount = <-inputs[i]
		} else {
			inputs[i+1] <- <-inputs[i] + 1
		}
	}, func() bool { return hopCount == partyCount }
}

// newLockProtocol makes the first party that acquires a mutex hold it until all have started.
func newLockProtocol(partyCount int) (func(int), func() bool) {
	var mu sync.Mutex
	var started sync.WaitGroup
	started.Add(partyCount)
	count := 0
	return func(int) {
		started.Done()
		mu.Lock()
		defer mu.Unlock()
		started.Wait()
		count++
	}, func() bool { return count == partyCount }
}

// newTurnProtocol makes the parties wait on condition variables, to finish from the last to the first.
func newTurnProtocol(partyCount int) (func(int), func() bool) {
	var mu sync.Mutex
	conditions, turn := make([]sync.Cond, partyCount), partyCount-1
	for i := range conditions {
		conditions[i].L = &mu
	}
	return func(i int) {
		mu.Lock()
		defer mu.Unlock()
		for turn != i {
			conditions[i].Wait()
		}
		turn--
		conditions[max(turn, 0)].Signal()
	}, func() bool { return turn == -1 }
}

// runExchange runs a protocol among s.n tasks, and waits for them.
func (c *call) runExchange(s *step) {
	// The other parties would wait forever for one that Shutdown skipped.
	if !c.mayBlockParties(s) || c.closeMode == shutdownDuring {
		return
	}
	runParty, isCorrect := protocols[s.variant%len(protocols)](s.n)
	usesBlock := s.variant>>4%3 == 0 || c.chaosConfig.MonitorDisabled
	err := c.runParties(s, func(w *pool.Worker, i int) {
		c.addProgress(1)
		defer c.addProgress(1)
		if usesBlock {
			w.Block(func() { runParty(i) })
		} else {
			runParty(i)
		}
	})
	if err != nil {
		c.checkRejection(s, err)
	} else if !isCorrect() {
		c.failf("an exchange among %d parties of %v has the wrong result", s.n, c.t)
	}
}

// runParties calls party for each index below s.n, in tasks that start in one of several ways.
func (c *call) runParties(s *step, party func(*pool.Worker, int)) error {
	ctx, e := context.Background(), c.getExecutor(s)
	startMethods := []func(*pool.Worker) error{
		func(w *pool.Worker) error {
			var finished sync.WaitGroup
			finished.Add(s.n)
			for i := range s.n {
				if err := e.Go(func(w *pool.Worker) { defer finished.Done(); party(w, i) }); err != nil {
					return err
				}
			}
			w.Block(finished.Wait)
			return nil
		},
		func(*pool.Worker) error {
			g, _ := pool.NewGroup(ctx, e)
			g.SetLimit([]int{-1, s.n}[s.variant>>12%2])
			for i := range s.n {
				g.Go(func(w *pool.Worker) error { party(w, i); return nil })
			}
			return g.Wait()
		},
		func(*pool.Worker) (err error) {
			futures := make([]*pool.Future[int], s.n)
			for i := range futures {
				futures[i] = pool.Submit(ctx, e, func(w *pool.Worker) (int, error) { party(w, i); return i, nil })
			}
			for _, f := range futures {
				_, waitErr := f.Wait(ctx)
				err = errors.Join(err, waitErr)
			}
			return err
		},
		func(*pool.Worker) error {
			source, complete := pool.NewPromise[int]()
			futures := make([]*pool.Future[int], s.n)
			for i := range futures {
				futures[i] = source.Then(ctx, e, func(w *pool.Worker, _ int) (int, error) { party(w, i); return i, nil })
			}
			complete(0, nil)
			_, err := pool.WhenAll(futures...).Wait(ctx)
			return err
		},
		func(*pool.Worker) error {
			_, err := pool.SubmitTree(ctx, e, func(_ *pool.Worker, root *pool.Completer, _ *int) error {
				for i := range s.n {
					root.Go(func(w *pool.Worker, _ *pool.Completer) error { party(w, i); return nil })
				}
				return nil
			}).Wait(ctx)
			return err
		},
		func(w *pool.Worker) error {
			for i := range s.n {
				pool.Fork(w, func(w *pool.Worker, i int) int { party(w, i); return i }, i)
			}
			return nil
		},
		func(*pool.Worker) error {
			var options []par.Option
			if s.n > maxImplicitConcurrency || s.variant>>12%2 == 0 {
				options = append(options, par.Concurrency(s.n))
			}
			par.For(s.n, func(i int) { party(pool.Current(), i) }, options...)
			return nil
		},
	}
	// Inside a task of the target, either every party is accepted or none starts.
	return e.Run(ctx, startMethods[s.variant>>6%len(startMethods)])
}

// maxImplicitConcurrency bounds the loops that rely on their concurrency rising, which it does only gradually.
const maxImplicitConcurrency = 8
