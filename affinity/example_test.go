package affinity_test

import (
	"flag"
	"fmt"
	"log"
	"runtime"

	"github.com/forkjoin/forkjoin/affinity"
)

func ExampleParse() {
	cpus, err := affinity.Parse("0-7:2,1")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cpus, "has", cpus.Len())
	fmt.Println(cpus.Difference(affinity.Of(0, 1)))
	// Output:
	// 0-2,4,6 has 5
	// 2,4,6
}

func ExampleSet_UnmarshalText() {
	var cpus affinity.Set
	flags := flag.NewFlagSet("server", flag.ExitOnError)
	flags.TextVar(&cpus, "cpus", affinity.Set{}, "CPUs to run on")
	_ = flags.Parse([]string{"-cpus", "8,0-3"})
	fmt.Println(cpus)
	// Output: 0-3,8
}

func ExamplePin() {
	allowed, err := affinity.Allowed()
	if err != nil {
		log.Fatal(err)
	}
	done := make(chan string)
	go func() {
		runtime.LockOSThread() // never unlocked, so the pinned thread ends with the goroutine
		if err := affinity.Pin(allowed.Difference(affinity.Of(0))); err != nil {
			done <- err.Error()
			return
		}
		done <- "this ran anywhere but on CPU 0"
	}()
	fmt.Println(<-done)
}
