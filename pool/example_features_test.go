package pool_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/forkjoin/forkjoin/pool"
)

func ExampleSubmitTree() {
	var sum func(xs []int, total *int) pool.Step
	sum = func(xs []int, total *int) pool.Step {
		return func(_ *pool.Worker, c *pool.Completer) error {
			if len(xs) == 1 {
				*total = xs[0]
				return nil
			}
			var left, right int
			c.Go(sum(xs[:len(xs)/2], &left))
			c.Go(sum(xs[len(xs)/2:], &right))
			c.Then(func(*pool.Worker, *pool.Completer) error { // run by the half that finishes last
				*total = left + right
				return nil
			})
			return nil
		}
	}
	ctx := context.Background()
	f := pool.SubmitTree(ctx, pool.Common(), func(_ *pool.Worker, root *pool.Completer, total *int) error {
		root.Go(sum([]int{1, 2, 3, 4, 5}, total))
		return nil
	})
	fmt.Println(f.Wait(ctx))
	// Output: 15 <nil>
}

func ExampleCompleter_After() {
	ctx := context.Background()
	f := pool.SubmitTree(ctx, pool.Common(), func(_ *pool.Worker, root *pool.Completer, program *string) error {
		sources := []string{"main", "util"}
		objects := make([]string, len(sources))
		link := root.After(len(sources), func(*pool.Worker, *pool.Completer) error {
			*program = fmt.Sprint("linked ", objects)
			return nil
		})
		for i, source := range sources {
			root.Go(func(*pool.Worker, *pool.Completer) error {
				objects[i] = source + ".o"
				link.Done()
				return nil
			})
		}
		return nil
	})
	fmt.Println(f.Wait(ctx))
	// Output: linked [main.o util.o] <nil>
}

func ExampleFirst() {
	fmt.Println(pool.First(context.Background(), pool.Common(),
		func(*pool.Worker) (string, error) { return "", errors.New("not cached") },
		func(w *pool.Worker) (string, error) {
			w.Block(func() { <-w.Context().Done() }) // a replica that never answers
			return "", w.Context().Err()
		},
		func(*pool.Worker) (string, error) { return "computed", nil },
	))
	// Output: computed <nil>
}

func ExampleSchedule() {
	ctx := context.Background()
	makeTask := func(s string) func(*pool.Worker) (string, error) {
		return func(*pool.Worker) (string, error) { return s, nil }
	}
	soon := pool.Schedule(ctx, pool.Common(), time.Millisecond, makeTask("soon"))
	late := pool.Schedule(ctx, pool.Common(), time.Hour, makeTask("late"))
	fmt.Println(soon.Wait(ctx))
	fmt.Println(late.Cancel(), late.Status())
	// Output:
	// soon <nil>
	// true cancelled
}

func ExampleScheduleAtRate() {
	ctx := context.Background()
	polls := 0
	_, err := pool.ScheduleAtRate(ctx, pool.Common(), 0, time.Millisecond, func(*pool.Worker) error {
		if polls++; polls == 3 {
			return errors.New("device disconnected")
		}
		return nil
	}).Wait(ctx)
	fmt.Println(polls, err)
	// Output: 3 device disconnected
}

func ExampleScratch() {
	buffers := pool.NewScratch[bytes.Buffer](nil)
	countDigits := func(w *pool.Worker, n int) int {
		buf := buffers.Get(w)
		defer buffers.Put(w, buf)
		buf.Reset()
		fmt.Fprint(buf, n)
		return buf.Len()
	}
	err := pool.Common().Run(context.Background(), func(w *pool.Worker) error {
		fmt.Println(pool.Join(w, countDigits, 42, 65536))
		return nil
	})
	fmt.Println(err)
	// Output:
	// 2 5
	// <nil>
}
