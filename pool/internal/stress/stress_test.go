package stress

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/pool/internal/chaos"
)

var (
	soak    = flag.Duration("soak", 0, "how long to run programs (default 4s, or 1s with -short)")
	from    = flag.Uint64("from", 0, "the first program's seed; the others follow it (default random)")
	replay  = flag.Uint64("seed", 0, "run only this seed's program, again and again")
	only    = flag.String("shape", "", "run only programs of this shape (default all)")
	timeout = flag.Duration("hang-timeout", 45*time.Second, "how long a program may make no progress before it counts as hung")
)

func getRunTime() time.Duration {
	switch {
	case *soak > 0:
		return *soak
	case testing.Short():
		return time.Second
	}
	return 4 * time.Second
}

func TestPrograms(t *testing.T) {
	length, seed := getRunTime(), *from
	if seed == 0 {
		seed = 1 + rand.Uint64N(1e15)
	}
	if _, known := stepWeights[shape(*only)]; !known && *only != "" {
		t.Fatalf("-shape is %q: expected one of %v", *only, slices.Sorted(maps.Keys(stepWeights)))
	}
	bulkShare := time.Duration(2)
	if chaos.Enabled {
		bulkShare = 12
	}
	// Not through t, which prints nothing if the process crashes.
	fmt.Printf("running programs with -from %d\n", seed)
	var total totals
	start, progress := time.Now(), time.Minute
	// Programs of shape bulk get a share of the time rather than of the seeds, so that a
	// soak reaches its counts however slow a busy machine makes the others.
	var bulkTime time.Duration
	for ; time.Since(start) < length; seed++ {
		if *replay != 0 {
			seed = *replay
		} else if !shouldRunShape(getShape(seed), bulkTime < time.Since(start)/bulkShare) {
			continue
		}
		began := time.Now()
		// A race fails t without an error.
		if err := runProgram(seed, *timeout, &total); err != nil || t.Failed() {
			t.Fatalf("after %d programs: %v\nTo run it again, with -race if this run had it:\n\t%s", total.Programs, err, formatRerunCommand(seed))
		}
		if getShape(seed) == bulk {
			bulkTime += time.Since(began)
		}
		if time.Since(start) > progress {
			fmt.Printf("%v: %+v\n", progress, total)
			progress += time.Minute
		}
	}
	fmt.Printf("%v: %+v\n", time.Since(start).Round(time.Second), total)
}

// shouldRunShape reports whether to run a program of the given shape next.
func shouldRunShape(s shape, bulkIsBehind bool) bool {
	if *only != "" {
		return s == shape(*only)
	}
	return (s == bulk) == bulkIsBehind
}

func formatRerunCommand(seed uint64) string {
	tags := ""
	if chaos.Enabled {
		tags = "-tags chaos "
	}
	return fmt.Sprintf("go test %s./pool/internal/stress -run Programs -seed %d -soak 1m", tags, seed)
}
