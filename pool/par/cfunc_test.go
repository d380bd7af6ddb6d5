//go:build cgo && !purego

package par_test

import (
	"fmt"
	"strings"
	"testing"
	"unsafe"

	"github.com/forkjoin/forkjoin/pool/par"
	"github.com/forkjoin/forkjoin/pool/par/internal/cfunc/cfunctest"
)

func ExampleRangeC() {
	// In a file that imports "C", this is C.add_squares:
	//
	//	void add_squares(void *arg, size_t lo, size_t hi) {
	//		int64_t *xs = arg;
	//		for (size_t i = lo; i < hi; i++)
	//			xs[i] += i * i;
	//	}
	addSquares := cfunctest.AddSquares()

	xs := make([]int64, 6)
	par.RangeC(len(xs), addSquares, unsafe.Pointer(&xs[0]))
	fmt.Println(xs)
	// Output: [0 1 4 9 16 25]
}

func TestRangeCVisitsEachIndexOnce(t *testing.T) {
	for _, n := range []int{0, 1, 1000, 1<<20 + 3} {
		for _, opts := range [][]par.Option{nil, {par.Grain(4096)}} {
			xs := make([]int64, n+1)
			par.RangeC(n, cfunctest.AddSquares(), unsafe.Pointer(&xs[0]), opts...)
			for i, x := range xs[:n] {
				if expected := int64(i) * int64(i); x != expected {
					t.Fatalf("n = %d: xs[%d] = %d, expected %d", n, i, x, expected)
				}
			}
			if xs[n] != 0 {
				t.Errorf("n = %d: wrote past the range", n)
			}
		}
	}
}

func TestRangeCRefusesBadArguments(t *testing.T) {
	for expected, call := range map[string]func(){
		"nil function": func() { par.RangeC(1, nil, nil) },
		"-1":           func() { par.RangeC(-1, cfunctest.AddSquares(), nil) },
	} {
		t.Run(expected, func(t *testing.T) {
			defer func() {
				if actual := fmt.Sprint(recover()); !strings.Contains(actual, expected) {
					t.Errorf("panic %q, expected one with %q", actual, expected)
				}
			}()
			call()
		})
	}
}

func BenchmarkRangeC(b *testing.B) {
	for n := 10; n <= 1e7; n *= 100 {
		xs := make([]int64, n)
		b.Run(fmt.Sprintf("n=%d/serial", n), func(b *testing.B) {
			for b.Loop() {
				for i := range xs {
					xs[i] += int64(i) * int64(i)
				}
			}
		})
		b.Run(fmt.Sprintf("n=%d/par", n), func(b *testing.B) {
			for b.Loop() {
				par.RangeC(n, cfunctest.AddSquares(), unsafe.Pointer(&xs[0]), par.Grain(4096))
			}
		})
	}
}
