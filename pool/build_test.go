package pool_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
)

// runGoCommand returns the output of the go command, for linux/amd64.
func runGoCommand(t *testing.T, args ...string) string {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() || raceEnabled {
		t.Skip("needs the go command, and is the same in every variant of the tests")
	}
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH=amd64", "GOFLAGS=")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func TestImportsExcludeCgoAndNet(t *testing.T) {
	for line := range strings.Lines(runGoCommand(t, "list", "-deps", "-f", "{{.ImportPath}} {{len .CgoFiles}}", ".")) {
		path, cgoFiles, _ := strings.Cut(strings.TrimSpace(line), " ")
		if cgoFiles != "0" || slices.Contains([]string{"net", "os/user", "runtime/cgo", "testing"}, path) {
			t.Errorf("package pool imports %s", path)
		}
	}
}

// The owner's store of top is a plain one, which the compiler is free to move
// or drop. This checks that it does not, as compiled for a user's package.
func TestCompiledOrderOfTheForkPath(t *testing.T) {
	program := t.TempDir() + "/forks"
	runGoCommand(t, "build", "-o", program, "./testdata/forks")
	// The budget is stored as top is, just before it. The pop clears the argument, and a
	// deferred call ends each way out.
	const push, pop = `F+TTW`, `CTWF+C+`
	for name, expected := range map[string]string{"Join": push + pop, "Both": push + pop, "Fork": push} {
		listing := runGoCommand(t, "tool", "objdump", "-s", `^[^[]*/pool\.`+name+`\[go\.shape`, program)
		if actual := encodeForkSteps(listing); !regexp.MustCompile(`^` + expected + `$`).MatchString(actual) {
			t.Errorf("the steps of %s are %q, expected a match for %q\n%s", name, actual, expected, listing)
		}
	}
}

var (
	storeToHeap  = regexp.MustCompile(`^MOV\w+ \S+, \w+\((?:[A-D]X|[SD]I|R\d+)\)$`)
	loadFromHeap = regexp.MustCompile(`^MOVQ \w+\((?:[A-D]X|[SD]I|R\d+)\), \w+$`)
	indirectCall = regexp.MustCompile(`^CALL \w+$`)
)

// encodeForkSteps encodes a listing with a letter for each store that fills the frame
// (F), store of top (T), load of the deque's word (W) and call of a task (C).
func encodeForkSteps(listing string) (steps string) {
	for line := range strings.Lines(listing) {
		fields := strings.Fields(line)
		if len(fields) < 4 {
			continue
		}
		file, _, _ := strings.Cut(fields[0], ":")
		switch instruction := strings.Join(fields[3:], " "); {
		case file == "owned_plain.go" && storeToHeap.MatchString(instruction):
			steps += "T"
		case storeToHeap.MatchString(instruction):
			steps += "F"
		case file == "type.go" && loadFromHeap.MatchString(instruction): // in sync/atomic
			steps += "W"
		case strings.Contains(instruction, "/pool.prepare"): // the slow path begins
			return steps
		case indirectCall.MatchString(instruction):
			steps += "C"
		}
	}
	return steps
}

func TestRaceFreeProgramGetsNoReport(t *testing.T) {
	forEachPool(t, func(t *testing.T, p *pool.Pool) {
		plain := 0 // each step happens before the next
		step := func(*pool.Worker) { plain++ }
		for _, entry := range append([]entryPoint{doneEntryPoint}, entryPoints...) {
			plain++
			expectNoError(t, entry.call(bg, p, func(w *pool.Worker) error {
				for _, split := range forkMethods {
					plain++
					split.callWithSteal(t, w, noOp, step)
				}
				pool.Fork(w, callActionWithResult, step)
				return nil
			}))
		}
		expectNoError(t, p.Go(step))
		expectNoError(t, p.Quiesce(bg))
		plain++
		expectNoError(t, p.Go(step))
		expectNoError(t, p.Close())
		expectEqual(t, "steps", plain, (len(entryPoints)+1)*(2*len(forkMethods)+2)+3)
	})
}

func TestRacyProgramGetsAReport(t *testing.T) {
	if !raceEnabled {
		t.Skip("needs -race")
	}
	if child, output := runInCrashingSubprocess(t); !child {
		expectContains(t, output, "DATA RACE", t.Name())
		return
	}
	shared := 0
	runTask(t, openPool(t, pool.Config{Parallelism: 2}), func(w *pool.Worker) {
		for range 10 {
			var arrived gauge
			incrementShared := func(*pool.Worker) {
				arrived.enter()
				spinUntil(t, "the other half", func() bool { return arrived.current.Load() == 2 })
				shared++
			}
			w.Do(incrementShared, incrementShared)
		}
	})
}
