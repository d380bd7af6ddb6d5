package par

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/forkjoin/forkjoin/pool/par/internal/loop"
)

// An Option adjusts one call. The zero Option does nothing, and of two options
// of one kind the last counts.
type Option struct {
	kind     optionKind
	n        int // the grain, the concurrency, or the length of near
	near     loop.Extent
	progress func(done, total int)
}

type optionKind uint8

const (
	grainOption optionKind = iota + 1
	nearOption
	progressOption
	concurrencyOption
)

// Grain makes every chunk of a loop begin at a multiple of n, so that one worker
// runs each n indices, in order. Use it when neighboring indices share a word
// or a vector; speed alone seldom needs it. It panics unless n is positive.
func Grain(n int) Option {
	if n < 1 {
		panic(fmt.Sprintf("par.Grain: n is %d, expected at least 1", n))
	}
	return Option{kind: grainOption, n: n}
}

// Near makes index i prefer the NUMA node that holds xs[i]. A worker on another
// node takes it only after running out of its own. Near costs nothing on a
// machine with one node. A loop too short to repay asking the kernel assumes the
// layout of numa.Blocked. The loop panics if it has more indices than xs has elements.
func Near[T any](xs []T) Option {
	return Option{kind: nearOption, n: len(xs), near: getExtent(xs)}
}

func getExtent[T any](xs []T) loop.Extent {
	return loop.Extent{Base: unsafe.Pointer(unsafe.SliceData(xs)), Size: int(unsafe.Sizeof(xs[0]))}
}

// Progress has a loop say how many of its indices are done: up to ten times a
// second, and once more at its end unless it panics. That last call has done equal
// to total, unless the loop stopped early. Calls come from the loop's workers,
// one at a time, and done never decreases. It panics if report is nil.
func Progress(report func(done, total int)) Option {
	if report == nil {
		panic("par.Progress: nil function")
	}
	return Option{kind: progressOption, progress: report}
}

// Concurrency runs up to n calls at once, blocked or not, and reaches n if they
// block. Use it for calls that sleep or wait for I/O, or to run fewer than the
// pool's parallelism, which is the default. Nothing raises n, so calls that wait
// for each other must fit within it. It panics unless n is positive.
func Concurrency(n int) Option {
	if n < 1 {
		panic(fmt.Sprintf("par.Concurrency: n is %d, expected at least 1", n))
	}
	return Option{kind: concurrencyOption, n: n}
}

func hasGrain(opts []Option) bool {
	return slices.ContainsFunc(opts, func(o Option) bool { return o.kind == grainOption })
}
