// Package protocol is what the Go programs under bench/peers share: their
// command line, their inputs and their way of timing. See bench/peers/README.md.
package protocol

import (
	"fmt"
	"log"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Calls is how many calls make one repetition of a workload that is too short to time alone.
const Calls = 1000

// A Job is a workload, set up and ready to be timed.
type Job struct {
	Calls   int           // in one Body; zero means one
	Prepare func()        // before each Body, untimed; may be nil
	Body    func()        // one repetition
	Check   func() uint64 // after each Body, untimed
}

// A Program maps "workload" and "workload/variant" to the function that sets it up.
type Program map[string]func() Job

// Main runs the job that the command line names, and prints its time and checksum.
// The variant named byDefault stands for a missing one.
func (p Program) Main(byDefault string) {
	log.SetFlags(0)
	if len(os.Args) < 3 || len(os.Args) > 4 {
		p.exitWithUsage("expected two or three arguments")
	}
	threads, err := strconv.Atoi(os.Args[2])
	if err != nil || threads < 1 {
		p.exitWithUsage(fmt.Sprintf("THREADS is %q, expected a positive number", os.Args[2]))
	}
	name := os.Args[1]
	if len(os.Args) > 3 && os.Args[3] != byDefault {
		name += "/" + os.Args[3]
	}
	if p[name] == nil {
		p.exitWithUsage(fmt.Sprintf("no workload %q", name))
	}
	runtime.GOMAXPROCS(threads)
	job := p[name]()
	expected := job.RunOnce()
	job.measureMedian(expected, 1, 200*time.Millisecond)
	fmt.Println(os.Args[1], job.measureMedian(expected, 7, 500*time.Millisecond).Nanoseconds(), expected)
}

func (p Program) exitWithUsage(cause string) {
	log.Printf("%s\nusage: %s WORKLOAD THREADS [VARIANT]\nworkloads and variants: %s",
		cause, os.Args[0], strings.Join(slices.Sorted(maps.Keys(p)), " "))
	os.Exit(2)
}

// RunOnce runs one repetition and returns its checksum.
func (j Job) RunOnce() uint64 {
	j.measureOnce()
	return j.Check()
}

func (j Job) measureOnce() time.Duration {
	if j.Prepare != nil {
		j.Prepare()
	}
	start := time.Now()
	j.Body()
	return time.Since(start)
}

// measureMedian returns the time of a call, from at least reps repetitions that take at least d.
func (j Job) measureMedian(expected uint64, reps int, d time.Duration) time.Duration {
	var times []time.Duration
	for end := time.Now().Add(d); len(times) < reps || time.Now().Before(end); {
		times = append(times, j.measureOnce())
		if actual := j.Check(); actual != expected {
			log.Fatalf("the checksum changed between repetitions, from %d to %d", expected, actual)
		}
	}
	slices.Sort(times)
	return times[len(times)/2] / time.Duration(max(1, j.Calls))
}

// Must ends the program if err is not nil.
func Must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
