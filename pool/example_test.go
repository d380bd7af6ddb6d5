package pool_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/pool"
)

func ExampleJoin() {
	var sum func(*pool.Worker, []int) int
	sum = func(w *pool.Worker, xs []int) int {
		if len(xs) == 1 {
			return xs[0]
		}
		left, right := pool.Join(w, sum, xs[:len(xs)/2], xs[len(xs)/2:])
		return left + right
	}
	err := pool.Common().Run(context.Background(), func(w *pool.Worker) error {
		fmt.Println(sum(w, []int{1, 2, 3, 4, 5}))
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: 15
}

func ExampleBoth() {
	var toUpper func(*pool.Worker, []string)
	toUpper = func(w *pool.Worker, words []string) {
		if len(words) == 1 {
			words[0] = strings.ToUpper(words[0])
			return
		}
		pool.Both(w, toUpper, words[:len(words)/2], words[len(words)/2:])
	}
	words := []string{"fork", "and", "join"}
	err := pool.Common().Run(context.Background(), func(w *pool.Worker) error {
		toUpper(w, words)
		return nil
	})
	fmt.Println(words, err)
	// Output: [FORK AND JOIN] <nil>
}

func ExampleFork() {
	countWords := func(_ *pool.Worker, line string) int { return len(strings.Fields(line)) }
	err := pool.Common().Run(context.Background(), func(w *pool.Worker) error {
		var tasks []pool.Task[int]
		for line := range strings.Lines("one\ntwo words\nand three more") {
			tasks = append(tasks, pool.Fork(w, countWords, line))
		}
		for _, task := range tasks {
			fmt.Println(task.Join(w))
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1
	// 2
	// 3
}

func ExampleWorker_Do() {
	var upper, lower string
	err := pool.Common().Run(context.Background(), func(w *pool.Worker) error {
		w.Do(
			func(*pool.Worker) { upper = strings.ToUpper("Gopher") },
			func(*pool.Worker) { lower = strings.ToLower("Gopher") },
		)
		return nil
	})
	fmt.Println(upper, lower, err)
	// Output: GOPHER gopher <nil>
}

// The pool has one worker, yet the second task runs while the first waits for it.
func ExampleWorker_Block() {
	p, err := pool.New(pool.Config{Parallelism: 1})
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()

	err = p.Run(context.Background(), func(w *pool.Worker) error {
		reply := make(chan string, 1)
		if err := p.Go(func(*pool.Worker) { reply <- "pong" }); err != nil {
			return err
		}
		w.Block(func() { fmt.Println(<-reply) })
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: pong
}

func ExamplePool_Go() {
	p, err := pool.New(pool.Config{Name: "events"})
	if err != nil {
		log.Fatal(err)
	}
	var handled atomic.Int64
	for range 100 {
		if err := p.Go(func(*pool.Worker) { handled.Add(1) }); err != nil {
			log.Fatal(err)
		}
	}
	if err := p.Close(); err != nil { // waits for them all
		log.Fatal(err)
	}
	fmt.Println(handled.Load())
	// Output: 100
}

func ExampleSubmit() {
	ctx := context.Background()
	future := pool.Submit(ctx, pool.Common(), func(*pool.Worker) (int, error) { return strconv.Atoi("42") })
	fmt.Println(future.Wait(ctx))
	// Output: 42 <nil>
}

func ExampleGroup() {
	fields := []string{"1", "2", "three"}
	numbers := make([]int, len(fields))
	g, _ := pool.NewGroup(context.Background(), pool.Common())
	g.SetLimit(2)
	for i, field := range fields {
		g.Go(func(*pool.Worker) (err error) {
			numbers[i], err = strconv.Atoi(field)
			return err
		})
	}
	err := g.Wait()
	fmt.Println(numbers, err)
	// Output: [1 2 0] strconv.Atoi: parsing "three": invalid syntax
}

func ExamplePool_Partitions() {
	for _, part := range pool.Common().Partitions() {
		err := part.Run(context.Background(), func(w *pool.Worker) error {
			if w.Node() != part.Node() {
				return errors.New("the task left its node")
			}
			return nil
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println("each task ran on its node")
	// Output: each task ran on its node
}

func ExamplePool_Shutdown() {
	p, err := pool.New(pool.Config{})
	if err != nil {
		log.Fatal(err)
	}
	blocked := pool.Submit(context.Background(), p, func(w *pool.Worker) (int, error) {
		w.Block(func() { <-w.Context().Done() })
		return 0, w.Context().Err()
	})

	shutdownCtx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer cancel()
	fmt.Println("timed out:", errors.Is(p.Shutdown(shutdownCtx), context.DeadlineExceeded))
	<-p.Done()
	fmt.Println(blocked.Status())
	// Output:
	// timed out: true
	// cancelled
}

func ExamplePanicError() {
	err := pool.Common().Run(context.Background(), func(w *pool.Worker) error {
		w.Do(func(*pool.Worker) {}, func(*pool.Worker) { panic("out of range") })
		return nil
	})
	if panicked, ok := errors.AsType[*pool.PanicError](err); ok {
		fmt.Println(panicked.Value) // and panicked.Stack says where
	}
	// Output: out of range
}
