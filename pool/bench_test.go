package pool_test

import (
	"context"
	"sync"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
)

func benchFib(w *pool.Worker, n int) int {
	if n < 2 {
		return n
	}
	a, b := pool.Join(w, benchFib, n-1, n-2)
	return a + b
}

func benchForkFib(w *pool.Worker, n int) int {
	if n < 2 {
		return n
	}
	t := pool.Fork(w, benchForkFib, n-2)
	return benchForkFib(w, n-1) + t.Join(w)
}

func openBenchmarkPool(b *testing.B, c pool.Config) *pool.Pool {
	p, err := pool.New(c)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = p.Close() })
	b.ReportAllocs()
	return p
}

// forEachPinning runs a benchmark with locked threads and without.
func forEachPinning(b *testing.B, fn func(*testing.B, *pool.Pool)) {
	for _, pin := range []pool.Pinning{pool.PinAuto, pool.PinNone} {
		b.Run(pin.String(), func(b *testing.B) { fn(b, openBenchmarkPool(b, pool.Config{Pin: pin})) })
	}
}

func BenchmarkFib32(b *testing.B) {
	for name, fib := range map[string]func(*pool.Worker, int) int{"Join": benchFib, "Fork": benchForkFib} {
		b.Run(name, func(b *testing.B) {
			p := openBenchmarkPool(b, pool.Config{})
			for b.Loop() {
				actual := 0
				err := p.Run(context.Background(), func(w *pool.Worker) error { actual = fib(w, 32); return nil })
				if err != nil || actual != 2178309 {
					b.Fatal(actual, err)
				}
			}
		})
	}
}

func BenchmarkRunEmpty(b *testing.B) {
	p := openBenchmarkPool(b, pool.Config{})
	for b.Loop() {
		if err := p.Run(context.Background(), func(*pool.Worker) error { return nil }); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkGoroutineEmpty(b *testing.B) {
	var wg sync.WaitGroup
	for b.Loop() {
		wg.Go(func() {})
		wg.Wait()
	}
}

func BenchmarkSubmitWait(b *testing.B) {
	forEachPinning(b, func(b *testing.B, p *pool.Pool) {
		ctx := context.Background()
		for b.Loop() {
			if n, err := pool.Submit(ctx, p, func(*pool.Worker) (int, error) { return 1, nil }).Wait(ctx); n != 1 {
				b.Fatal(n, err)
			}
		}
	})
}

func BenchmarkGo(b *testing.B) {
	forEachPinning(b, func(b *testing.B, p *pool.Pool) {
		for range b.N {
			if err := p.Go(func(*pool.Worker) {}); err != nil {
				b.Fatal(err)
			}
		}
		if err := p.Quiesce(context.Background()); err != nil {
			b.Fatal(err)
		}
	})
}

func BenchmarkGroup(b *testing.B) {
	for name, limit := range map[string]int{"limit=2": 2, "limit=64": 64, "unlimited": -1} {
		b.Run(name, func(b *testing.B) {
			forEachPinning(b, func(b *testing.B, p *pool.Pool) {
				g, _ := pool.NewGroup(context.Background(), p)
				g.SetLimit(limit)
				for range b.N {
					g.Go(func(*pool.Worker) error { return nil })
				}
				if err := g.Wait(); err != nil {
					b.Fatal(err)
				}
			})
		})
	}
}
