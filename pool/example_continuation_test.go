package pool_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/forkjoin/forkjoin/pool"
)

func ExampleInvoke() {
	var sum func(*pool.Worker, []int) int
	sum = func(w *pool.Worker, xs []int) int {
		if len(xs) == 1 {
			return xs[0]
		}
		left, right := pool.Join(w, sum, xs[:len(xs)/2], xs[len(xs)/2:])
		return left + right
	}
	fmt.Println(pool.Invoke(context.Background(), pool.Common(), sum, []int{1, 2, 3, 4, 5}))
	// Output: 15 <nil>
}

// The recursion forks only while thieves could use more work, so it needs no cutoff.
func ExampleWorker_HasSurplusTasks() {
	type Tree struct{ Left, Right *Tree }
	var countNodes func(*pool.Worker, *Tree) int
	countNodes = func(w *pool.Worker, t *Tree) int {
		if t == nil {
			return 0
		}
		if w.HasSurplusTasks() {
			return 1 + countNodes(w, t.Left) + countNodes(w, t.Right)
		}
		left, right := pool.Join(w, countNodes, t.Left, t.Right)
		return 1 + left + right
	}
	var root *Tree
	for range 10 {
		root = &Tree{root, root}
	}
	fmt.Println(pool.Invoke(context.Background(), pool.Common(), countNodes, root))
	// Output: 1023 <nil>
}

func ExampleFuture_Then() {
	ctx, p := context.Background(), pool.Common()
	parse := func(_ *pool.Worker, text string) (int, error) { return strconv.Atoi(text) }
	square := func(_ *pool.Worker, n int) (int, error) { return n * n, nil }
	for _, input := range []string{"12", "twelve"} {
		text := pool.Submit(ctx, p, func(*pool.Worker) (string, error) { return input, nil })
		fmt.Println(text.Then(ctx, p, parse).Then(ctx, p, square).Wait(ctx))
	}
	// Output:
	// 144 <nil>
	// 0 strconv.Atoi: parsing "twelve": invalid syntax
}

// One node of a build graph: the link step starts when every object is ready.
func ExampleWhenAll() {
	ctx, p := context.Background(), pool.Common()
	var objects []*pool.Future[string]
	for _, source := range []string{"main", "util"} {
		objects = append(objects, pool.Submit(ctx, p, func(*pool.Worker) (string, error) { return source + ".o", nil }))
	}
	binary := pool.WhenAll(objects...).Then(ctx, p, func(_ *pool.Worker, names []string) (string, error) {
		return "linked " + strings.Join(names, " and "), nil
	})
	fmt.Println(binary.Wait(ctx))
	// Output: linked main.o and util.o <nil>
}

// A promise adapts a callback API. No goroutine waits for the reply.
func ExampleNewPromise() {
	ctx := context.Background()
	reply, complete := pool.NewPromise[string]()
	time.AfterFunc(time.Millisecond, func() { complete("pong", nil) })
	upper := reply.Then(ctx, pool.Common(), func(_ *pool.Worker, text string) (string, error) { return strings.ToUpper(text), nil })
	fmt.Println(upper.Wait(ctx))
	fmt.Println(complete("too late", nil))
	// Output:
	// PONG <nil>
	// false
}
