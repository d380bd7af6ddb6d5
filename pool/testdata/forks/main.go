// Forks is compiled, never run, for a test of the fork path's machine code.
package main

import (
	"context"
	"fmt"

	"github.com/forkjoin/forkjoin/pool"
)

func value(_ *pool.Worker, n int) int { return n }

func action(*pool.Worker, int) {}

func main() {
	fmt.Println(pool.Common().Run(context.Background(), func(w *pool.Worker) error {
		pool.Join(w, value, 1, 2)
		pool.Both(w, action, 1, 2)
		pool.Fork(w, value, 1).Join(w)
		return nil
	}))
}
