// Package workload has the programs that fjbench times. Each comes in several
// forms, which must give the same answer.
package workload

import (
	"context"
	"fmt"

	"github.com/forkjoin/forkjoin/pool"
)

// A Form is one way to write a workload.
type Form string

const (
	Serial     Form = "serial"     // plain Go
	Goroutines Form = "goroutines" // go statements, as an expert would write it
	Cutoff     Form = "cutoff"     // the same program, with forks in place of go statements
	Pool       Form = "pool"       // as one would write it for the pool, with no tuned cutoff
)

// Forms lists every form.
var Forms = []Form{Serial, Goroutines, Cutoff, Pool}

// A Workload is a family of problems, of sizes from 1 to Max.
type Workload struct {
	Name              string
	About             string // what it does, with N for the size
	Small, Large, Max int
	New               func(size int) Instance
}

// Core are the whole programs, which run by default.
var Core = []Workload{
	{"wordcount", "count each word in N lines", 300, 100_000, 20_000_000, newWordCount},
	{"query", "filter N rows of columns, total them by customer, and take the top 100", 3000, 2_000_000, 500_000_000, newQuery},
	{"logs", "parse a log of N lines in chunks, and total the bytes by path and status", 4000, 400_000, 40_000_000, newLogParser},
	{"bfs", "breadth-first search of a random graph of N vertices", 3000, 500_000, 100_000_000, newBFS},
	{"compress", "compress N lines in blocks, and write them in order", 2500, 40_000, 20_000_000, newCompression},
	{"build", "a build graph of N uneven targets", 100, 8000, 10_000_000, newBuild},
	{"stencil", "200 sweeps of a three-point stencil over N floats", 1 << 10, 1 << 18, 1 << 27, newStencil},
	{"names", "sort N records by name", 1000, 200_000, 50_000_000, newNameSort},
	{"nqueens", "count the placements of N queens, by recursive search", 8, 13, len(queensSolutions), newQueens},
}

// Wide are workloads that measure the cost of a task, in each part of the API.
var Wide = []Workload{
	{"fib", "Fibonacci number N, a Join in every call", 20, 32, 50, newFib},
	{"uts-t1", "Unbalanced Tree Search, tree T1 to depth N", 4, t1Depth, 13, newT1},
	{"uts-t3", "Unbalanced Tree Search, tree T3 with N of the root's children", 20, t3Children, t3Children, newT3},
	{"sum", "par.Sum of N integers", 1 << 14, 1 << 24, 1 << 28, newSum},
	{"groups", "N uneven jobs of about a microsecond, through a Group from outside", 100, 50_000, 10_000_000, newGroups},
	{"completers", "the same jobs as a tree of completers", 100, 50_000, 10_000_000, newCompleters},
}

// Blocking are workloads whose tasks block.
var Blocking = []Workload{
	{"fanout", "N successive groups of four 1 ms waits", 3, 50, 100_000, func(n int) Instance { return newWaits(n, 4, 0) }},
	{"limit40", "N waits of 1 ms, 40 at a time", 100, 4000, 10_000_000, func(n int) Instance { return newWaits(1, n, 40) }},
	{"limit700", "N waits of 1 ms, 700 at a time", 1000, 50_000, 10_000_000, func(n int) Instance { return newWaits(1, n, 700) }},
	{"blocked", "N tasks of a group, all blocked at once", 1000, 100_000, 2_000_000, newBlockedTasks},
	{"channel", "N messages from a producer to a consumer, on a pool of one", 100, 500_000, 1_000_000_000, newChannelPair},
	{"oncedag", "a graph of N layers, memoised with sync.OnceValue and par.For", 4, 100, 10_000, newOnceGraph},
	{"deepdag", "the same graph as memoised futures", 4, 100, 10_000, newFutureGraph},
}

// Other are workloads for particular uses.
var Other = []Workload{
	{"pieces", "a fixed, uneven loop as N tasks of a Group", 2, 256, rampLength, newPieces},
}

// An Instance is a workload of one size, with its input made. It runs one form at a time.
type Instance interface {
	// HasForm reports whether the workload is written in form f.
	HasForm(f Form) bool
	// Reset readies the input for a Run.
	Reset()
	// Run solves the problem. The forms Pool and Cutoff use p.
	Run(f Form, p *pool.Pool) error
	// Check reports whether the last Run's answer was right.
	Check() error
	// Answer returns the right answer.
	Answer() string
	// GetFootprint returns that of the last Run, or zero if the workload measures none.
	GetFootprint() Footprint
}

// A problem is an Instance with answers of type R.
type problem[R comparable] struct {
	serial     func() R
	coarse     func(spawner) R
	goroutines func() R // in place of coarse, for a program that has no form with forks
	task       func(*pool.Worker) R
	external   func(*pool.Pool) (R, error) // in place of task, for a form that starts outside the pool

	reset         func()   // may be nil
	computeDigest func() R // if not nil, gives the answer of forms that leave it in memory
	expected      R        // if zero, the serial form's answer

	actual    R
	footprint Footprint
}

// computeExpected finds the right answer, unless it is known.
func (p *problem[R]) computeExpected() Instance {
	var unknown R
	if p.expected == unknown {
		p.Reset()
		p.actual = p.serial()
		p.expected = p.getAnswer()
	}
	return p
}

func (p *problem[R]) HasForm(f Form) bool {
	return (f != Serial || p.serial != nil) && (f != Cutoff || p.coarse != nil)
}

func (p *problem[R]) GetFootprint() Footprint { return p.footprint }

func (p *problem[R]) Reset() {
	p.actual = *new(R)
	if p.reset != nil {
		p.reset()
	}
}

func (p *problem[R]) Run(f Form, on *pool.Pool) (err error) {
	switch {
	case f == Serial:
		p.actual = p.serial()
	case f == Goroutines && p.goroutines != nil:
		p.actual = p.goroutines()
	case f == Goroutines:
		p.actual = p.coarse(spawner{})
	case f == Cutoff:
		err = on.Run(context.Background(), func(w *pool.Worker) error { p.actual = p.coarse(spawner{w}); return nil })
	case p.external != nil:
		p.actual, err = p.external(on)
	default:
		err = on.Run(context.Background(), func(w *pool.Worker) error { p.actual = p.task(w); return nil })
	}
	return err
}

func (p *problem[R]) getAnswer() R {
	if p.computeDigest != nil {
		return p.computeDigest()
	}
	return p.actual
}

func (p *problem[R]) Check() error {
	if actual := p.getAnswer(); actual != p.expected {
		return fmt.Errorf("wrong answer %v, expected %v", actual, p.expected)
	}
	return nil
}

func (p *problem[R]) Answer() string { return fmt.Sprint(p.expected) }
