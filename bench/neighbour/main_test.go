//go:build unix

package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/bench/internal/cli"
	"github.com/forkjoin/forkjoin/pool"
)

func TestMain(m *testing.M) {
	if spec, ok := os.LookupEnv(subjectVariable); ok {
		os.Exit(beSubject(spec))
	}
	os.Setenv("GORACE", "atexit_sleep_ms=0") // or each subject lingers for a second
	os.Exit(m.Run())
}

func command(t *testing.T, args ...string) (status int, output string) {
	var out strings.Builder
	return cli.Command(run).Run(t.Context(), "neighbour", args, &out, &out), out.String()
}

func TestEveryFigureGetsATable(t *testing.T) {
	status, out := command(t, "-rounds=1", "-length=10ms", "-loads= Forks")
	for _, expected := range []string{"HTTP beside", "Oversleeping", "Two pools", "Two processes", "an idle pool", "A submission's wait", "forks, pin none"} {
		if status != 0 || !strings.Contains(out, expected) {
			t.Fatalf("status %d, expected 0 and %q in:\n%s", status, expected, out)
		}
	}
}

func TestLoadsWorkUntilTheTimeIsUp(t *testing.T) {
	p, err := pool.New(pool.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	for name, load := range loads {
		// A busy machine may use up a short run before its first step.
		for m := (&meter{length: time.Millisecond}); m.steps() == 0; m.length *= 2 {
			m.start = time.Now()
			if err := load(p, m); err != nil || m.running() || m.length > 10*time.Second {
				t.Fatalf("%s: %d steps in %v of %v, error %v", name, m.steps(), time.Since(m.start), m.length, err)
			}
		}
	}
}

func TestBadFlags(t *testing.T) {
	for arg, expected := range map[string]string{"-figures=speed": `"speed" is unknown`, "-rounds=0": "at least 1", "-length=1ms": "at least 10ms"} {
		if status, out := command(t, arg); status != 2 || !strings.Contains(out, expected) {
			t.Errorf("%s: status %d and %q, expected 2 and %q", arg, status, out, expected)
		}
	}
}
