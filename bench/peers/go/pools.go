package main

import (
	"sync"

	"github.com/alitto/pond/v2"
	"github.com/panjf2000/ants/v2"
	"golang.org/x/sync/errgroup"

	"github.com/forkjoin/forkjoin/bench/internal/protocol"
)

// A pool has batch, which submits n counting tasks and waits for them,
// and call, which runs one task on another goroutine and returns its result.
type pool struct {
	batch func(n int)
	call  func() uint64
}

// executor makes a pool of a bare "run this function" operation.
func executor(run func(func())) pool {
	done := make(chan uint64, 1)
	return pool{
		func(n int) {
			var wg sync.WaitGroup
			wg.Add(n)
			for i := range n {
				run(func() { protocol.Count(i); wg.Done() })
			}
			wg.Wait()
		},
		func() uint64 { run(func() { done <- 1 }); return <-done },
	}
}

// pools makes each variant's pool for a number of threads.
var pools = map[string]func(threads int) pool{
	"": func(int) pool { return executor(func(f func()) { go f() }) },
	"/chan": func(threads int) pool {
		queue := make(chan func(), 1024)
		for range threads {
			go func() {
				for f := range queue {
					f()
				}
			}()
		}
		return executor(func(f func()) { queue <- f })
	},
	"/ants": func(threads int) pool {
		p, err := ants.NewPool(threads)
		protocol.Must(err)
		return executor(func(f func()) { protocol.Must(p.Submit(f)) })
	},
	"/pond": func(threads int) pool {
		p := pond.NewPool(threads)
		return executor(func(f func()) { protocol.Must(p.Go(f)) })
	},
	"/errgroup": limitedGroup,
}

func limitedGroup(limit int) pool {
	return pool{
		func(n int) {
			var g errgroup.Group
			g.SetLimit(limit)
			for i := range n {
				g.Go(func() error { protocol.Count(i); return nil })
			}
			protocol.Must(g.Wait())
		},
		func() (r uint64) {
			var g errgroup.Group
			g.SetLimit(limit)
			g.Go(func() error { r = 1; return nil })
			protocol.Must(g.Wait())
			return r
		},
	}
}
