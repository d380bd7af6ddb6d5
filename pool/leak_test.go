package pool_test

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool"
)

func waitForCollection[T any](tb testing.TB, description string, p weak.Pointer[T]) {
	waitUntil(tb, description+" to be collected", func() bool { runtime.GC(); return p.Value() == nil })
}

func returnArgument(_ *pool.Worker, b *largeValue) *largeValue { return b }

func TestFinishedTasksAreNotRetained(t *testing.T) {
	skipInSlowBuild(t)
	type key struct{}
	captureValue := func(b *largeValue) action { return func(*pool.Worker) { runtime.KeepAlive(b) } }
	inTask := map[string]func(*pool.Worker, *largeValue){
		"popped":    func(w *pool.Worker, b *largeValue) { pool.Join(w, returnArgument, b, b) },
		"stolen":    func(w *pool.Worker, b *largeValue) { runOnThief(t, w, captureValue(b)) },
		"unjoined":  func(w *pool.Worker, b *largeValue) { pool.Fork(w, returnArgument, b) },
		"displaced": func(w *pool.Worker, b *largeValue) { w.Do(noOp, captureValue(b)); fib(w, 3) },
		"spawned":   func(w *pool.Worker, b *largeValue) { expectNoError(t, w.Pool().Go(captureValue(b))) },
		"panicked": func(w *pool.Worker, b *largeValue) {
			recoverPanic(func() { runOnThief(t, w, func(*pool.Worker) { panic(b) }) })
		},
		"deep in the deque": func(w *pool.Worker, b *largeValue) {
			for range 300 {
				pool.Fork(w, returnArgument, b)
			}
		},
		"joined out of order": func(w *pool.Worker, b *largeValue) {
			first, second := pool.Fork(w, returnArgument, b), pool.Fork(w, returnArgument, b)
			first.Join(w)
			second.Join(w)
		},
		"canceled": func(w *pool.Worker, b *largeValue) { pool.Submit(bg, w.Pool(), makeConstantTask(b)).Cancel() },
	}
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		check := func(name string, use func(*largeValue)) {
			b := new(largeValue)
			reference := weak.Make(b)
			use(b)
			waitForQuiescence(t, p)
			waitForCollection(t, name, reference)
		}
		for name, use := range inTask {
			check(name, func(b *largeValue) { runTask(t, p, func(w *pool.Worker) { use(w, b) }) })
		}
		for _, entry := range entryPoints {
			check(entry.name, func(b *largeValue) {
				ctx, cancel := context.WithCancel(context.WithValue(bg, key{}, b))
				defer cancel()
				expectPanicError(t, entry.call(ctx, p, func(w *pool.Worker) error { w.Context(); fib(w, 5); panicWith(b); return nil }), b)
			})
		}
	}, 2)
}

func TestSaturatedPoolDoesNotRetainCanceledTask(t *testing.T) {
	forEachSaturatedPool(t, pool.Config{}, func(t *testing.T, p *pool.Pool, _ func()) {
		b := new(largeValue)
		reference := weak.Make(b)
		pool.Submit(bg, p, makeConstantTask(b)).Cancel()
		waitForCollection(t, "the task", reference)
	})
}

func TestGroupWithoutWaiterIsNotRetained(t *testing.T) {
	p := openPool(t, pool.Config{})
	g, _ := pool.NewGroup(bg, p)
	g.Go(returnNil)
	reference := weak.Make(g)
	waitForQuiescence(t, p)
	waitForCollection(t, "the group", reference)
}

func TestLongLivedContextRetainsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(bg)
	defer cancel()
	p := openPool(t, pool.Config{})
	type key struct{}
	for _, entry := range append([]entryPoint{doneEntryPoint}, entryPoints...) {
		b := new(largeValue)
		reference := weak.Make(b)
		expectNoError(t, entry.call(context.WithValue(ctx, key{}, b), p, func(w *pool.Worker) error { return w.Context().Err() }))
		waitForCollection(t, entry.name+": the task's context", reference)
	}
}

func countPoolGoroutines() int {
	stacks := make([]byte, 1<<20)
	return strings.Count(string(stacks[:runtime.Stack(stacks, true)]), "created by github.com/forkjoin/forkjoin/pool.")
}

func TestCloseLeaksNothing(t *testing.T) {
	if !numatest.Subprocess(t) {
		return
	}
	expectEqual(t, "goroutines after importing", countPoolGoroutines(), 0)
	forEachConfig(t, func(t *testing.T, c pool.Config) {
		goroutines := runtime.NumGoroutine()
		p, err := pool.New(c)
		if err != nil {
			t.Skip(err)
		}
		expectEqual(t, "goroutines started by New", runtime.NumGoroutine() > goroutines, false)
		for _, entry := range entryPoints {
			expectNoError(t, entry.call(bg, p, func(w *pool.Worker) error {
				runOnThief(t, w, func(*pool.Worker) { time.Sleep(time.Millisecond) })
				return nil
			}))
		}
		expectNoError(t, p.Close())
		waitUntil(t, "the goroutines to exit", func() bool { return runtime.NumGoroutine() <= goroutines })
		waitForCollection(t, "the pool", weak.Make(p))
	})
}

func TestUnreachablePoolIsCollected(t *testing.T) {
	p, err := pool.New(pool.Config{IdleTimeout: time.Millisecond})
	expectNoError(t, err)
	runOnWorker(t, p, func(w *pool.Worker) { runOnThief(t, w, noOp) })
	waitForCollection(t, "the pool", weak.Make(p))
}
