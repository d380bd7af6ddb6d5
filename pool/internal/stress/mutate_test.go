package stress

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

var mutate = flag.Duration("mutants", 0, "break the pool in each known way, and allow the tests this long to notice")

// A mutant is the pool with one step of a protocol taken out.
type mutant struct {
	name     string
	file     string // from package pool's directory
	old, new string // old must occur exactly once
	shape    shape  // of the programs that find it soonest; or litmus
}

// litmus marks a mutant that needs the litmus test, and a build without the chaos tag.
const litmus shape = ""

// TestMutants checks that this package's tests can fail.
func TestMutants(t *testing.T) {
	if *mutate == 0 {
		t.Skip("needs -mutants, since it compiles the pool once for each")
	}
	t.Run("control", func(t *testing.T) {
		m := mutant{file: "doc.go", old: "\npackage pool", new: "\npackage pool", shape: mixed}
		if out, err := m.test(m.build(t), 3*time.Second); err != nil {
			t.Errorf("the unmutated pool fails too:\n%s", out)
		}
	})
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			binary := m.build(t)
			start := time.Now()
			out, err := m.test(binary, *mutate)
			failure := failurePattern.FindSubmatch(out)
			switch {
			case err == nil:
				t.Errorf("survived:\n%s", out)
			case failure == nil:
				t.Errorf("%v, without a test failure message:\n%s", err, out)
			default:
				fmt.Printf("%-28s %5.1fs  %.110s\n", m.name, time.Since(start).Seconds(), failure[1])
			}
		})
	}
}

// TestMutantPatternsMatch fails as soon as a change to the pool outdates a mutant.
func TestMutantPatternsMatch(t *testing.T) {
	for _, m := range mutants {
		source, err := os.ReadFile(filepath.Join("..", "..", m.file))
		if err != nil {
			t.Errorf("mutant %s: %v", m.name, err)
		} else if matchCount := strings.Count(string(source), m.old); matchCount != 1 {
			t.Errorf("mutant %s: %s contains %q %d times, expected once", m.name, m.file, m.old, matchCount)
		}
	}
}

// test runs binary until it fails, or for about limit.
func (m mutant) test(binary string, limit time.Duration) ([]byte, error) {
	tests := "Programs"
	if m.shape == litmus {
		tests, limit = "BufferedPop", litmusTimeDivisor*limit
	}
	return exec.Command(binary, "-test.run", tests, "-soak", limit.String(), "-shape", string(m.shape), "-hang-timeout", "2s").CombinedOutput()
}

var failurePattern = regexp.MustCompile(`(?m)(?:_test\.go:\d+: |^panic: |^fatal error: )(.*)`)

// build returns this package's test binary, compiled with the mutation.
func (m mutant) build(t *testing.T) string {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	original, err := filepath.Abs(filepath.Join("..", "..", m.file))
	check(err)
	source, err := os.ReadFile(original)
	check(err)
	if n := strings.Count(string(source), m.old); n != 1 {
		t.Fatalf("%s has %q %d times, expected once: update the mutant", m.file, m.old, n)
	}
	dir := t.TempDir()
	mutated, overlay, binary := filepath.Join(dir, "mutated.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "stress.exe")
	check(os.WriteFile(mutated, []byte(strings.Replace(string(source), m.old, m.new, 1)), 0o600))
	replacements, err := json.Marshal(map[string]any{"Replace": map[string]string{original: mutated}})
	check(err)
	check(os.WriteFile(overlay, replacements, 0o600))
	tags := "chaos"
	if m.shape == litmus {
		tags = ""
	}
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-ldflags=-s", "-tags", tags, "-overlay", overlay, "-o", binary).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}
