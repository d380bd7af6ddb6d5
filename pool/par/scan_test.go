package par

import (
	"sync"
	"testing"
	"time"
)

func TestScanOfShortSliceCallsCombineOncePerElement(t *testing.T) {
	xs, callCount := make([]int, maxSerialScanLength), 0
	Scan(xs, func(a, _ int) int { callCount++; time.Sleep(10 * time.Microsecond); return a + 1 })
	if last := len(xs) - 1; callCount != last || xs[last] != last {
		t.Errorf("%d calls and a last element of %d, expected %d for both", callCount, xs[last], last)
	}
}

// The call for a late element of the prefix returns only after one for a later block.
func TestScanSharesTheRestAfterASlowProbe(t *testing.T) {
	const n = 400
	type span struct{ lo, hi int }
	xs := make([]span, n)
	for i := range xs {
		xs[i] = span{i, i + 1}
	}
	isShared := make(chan struct{})
	markShared := sync.OnceFunc(func() { close(isShared) })
	newSortPools(t, 2)[0].mustRun(t, func() {
		Scan(xs, func(a, b span) span {
			switch {
			case b.lo == 1:
				time.Sleep(time.Millisecond)
			case a.lo > 0:
				markShared()
			case b.lo == n/4:
				select {
				case <-isShared:
				case <-time.After(time.Minute):
					t.Error("no other worker called combine")
				}
			}
			if a.hi != b.lo {
				t.Errorf("combined %v with %v, expected adjacent spans", a, b)
			}
			return span{a.lo, b.hi}
		})
	})
	for i, x := range xs {
		if x != (span{0, i + 1}) {
			t.Fatalf("element %d is %v, expected {0 %d}", i, x, i+1)
		}
	}
}
