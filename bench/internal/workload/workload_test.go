package workload

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/forkjoin/forkjoin/pool"
)

func newPool(t *testing.T, workers int) *pool.Pool {
	p, err := pool.New(pool.Config{Parallelism: workers})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p
}

func runAndCheck(t *testing.T, in Instance, f Form, p *pool.Pool) {
	t.Helper()
	in.Reset()
	if err := in.Run(f, p); err != nil {
		t.Fatalf("%s form: %v", f, err)
	}
	if err := in.Check(); err != nil {
		t.Errorf("%s form: %v", f, err)
	}
}

// sizesAboveCutoff has sizes at which the coarse form runs in parallel, where Small is not one.
var sizesAboveCutoff = map[string]int{
	"fib": 23, "nqueens": 10, "uts-t1": 6, "sum": 3*blockLength + 1, "stencil": blockLength/2 + 1,
}

func TestFormsAgree(t *testing.T) {
	p := newPool(t, 3)
	for _, w := range slices.Concat(Core, Wide, Blocking, Other) {
		sizes := []int{1, 2, 3, w.Small, max(w.Small+1, sizesAboveCutoff[w.Name])}
		if w.Name == "pieces" { // as long at every size
			sizes = []int{7}
		}
		for _, size := range sizes {
			t.Run(fmt.Sprint(w.Name, "/", size), func(t *testing.T) {
				in := w.New(size)
				for _, f := range Forms {
					if in.HasForm(f) {
						runAndCheck(t, in, f, p)
					}
				}
			})
		}
	}
}

func TestCheckNoticesWorkNotDone(t *testing.T) {
	for _, w := range slices.Concat(Core, Wide, Blocking, Other) {
		in := w.New(w.Small)
		if in.Reset(); in.Check() == nil {
			t.Errorf("%s passes its check without having run", w.Name)
		}
	}
}

func TestPublishedUTSCounts(t *testing.T) {
	if testing.Short() {
		t.Skip("eight million hashes")
	}
	p := newPool(t, 2)
	for nodes, in := range map[string]Instance{"4130071 ": newT1(t1Depth), "4112897 ": newT3(t3Children)} {
		if runAndCheck(t, in, Pool, p); !strings.HasPrefix(in.Answer(), nodes) {
			t.Errorf("the answer is %q, expected %snodes", in.Answer(), nodes)
		}
	}
}
