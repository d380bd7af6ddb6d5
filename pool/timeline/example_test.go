package timeline_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/forkjoin/forkjoin/pool"
)

func Example() {
	p, err := pool.New(pool.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()

	stop, err := p.Record(100_000)
	if err != nil {
		log.Fatal(err)
	}
	err = p.Run(context.Background(), func(*pool.Worker) error { return nil })
	t := stop()
	fmt.Println(t.Events[0].Kind, err)

	// Write to a file instead, and open it at ui.perfetto.dev.
	if err := t.WriteTrace(io.Discard); err != nil {
		log.Fatal(err)
	}
	// Output: task <nil>
}
