package csrc

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

// sumSerially spells out the order of additions that every kernel must follow.
func sumSerially[T Number](xs []T) (sum T) {
	if isFloat[T]() && len(xs) >= 256 {
		column := make([]T, 128/sizeOf[T]())
		for ; len(xs) >= len(column); xs = xs[len(column):] {
			for c := range column {
				column[c] += xs[c]
			}
		}
		for half := len(column) / 2; half > 0; half /= 2 {
			for c, x := range column[half : 2*half] {
				column[c] += x
			}
		}
		sum = column[0]
	}
	for _, x := range xs {
		sum += x
	}
	if sum != sum {
		return T(math.NaN())
	}
	return sum
}

func checkReductions[T Number](t *testing.T) {
	forEachInput(t, func(xs []T) {
		if actual, expected := Sum(xs), sumSerially(xs); !hasSameBits(actual, expected) {
			t.Errorf("Sum = %v, expected %v", actual, expected)
		}
		ys, products := slices.Clone(xs), make([]T, len(xs))
		slices.Reverse(ys)
		for i := range xs {
			products[i] = xs[i] * ys[i]
		}
		expected := sumSerially(products)
		if a, b := Dot(xs, ys), Dot(ys, xs); !hasSameBits(a, expected) || !hasSameBits(b, expected) {
			t.Errorf("Dot = %v and, swapped, %v; expected %v", a, b, expected)
		}
		if len(xs) > 0 {
			checkMinMax(t, xs)
		}
	})
}

func checkMinMax[T Number](t *testing.T, xs []T) {
	same := func(a, b T) bool { return hasSameBits(a, b) || a != a && b != b }
	if actual, expected := Min(xs), slices.Min(xs); !same(actual, expected) {
		t.Errorf("Min = %v, expected %v", actual, expected)
	}
	if actual, expected := Max(xs), slices.Max(xs); !same(actual, expected) {
		t.Errorf("Max = %v, expected %v", actual, expected)
	}
}

func TestReductions(t *testing.T) {
	forEachKernel(t, func(t *testing.T) {
		checkReductions[int8](t)
		checkReductions[uint16](t)
		checkReductions[int32](t)
		checkReductions[uint32](t)
		checkReductions[int64](t)
		checkReductions[uint64](t)
		checkReductions[celsius](t)
		checkReductions[float64](t)
	})
}

// checkLoneValue hides each special value among copies of each other one.
func checkLoneValue[T Number](t *testing.T) {
	xs, at := make([]T, minScan+40), 0
	for _, crowd := range getSpecialValues[T]() {
		for _, lone := range getSpecialValues[T]() {
			for range 4 {
				for i := range xs {
					xs[i] = crowd
				}
				at = (at + 37) % len(xs)
				xs[at] = lone
				checkMinMax(t, xs)
			}
		}
	}
}

func TestMinMaxFindALoneValue(t *testing.T) {
	forEachKernel(t, func(t *testing.T) {
		checkLoneValue[int32](t)
		checkLoneValue[uint32](t)
		checkLoneValue[float32](t)
		checkLoneValue[int64](t)
		checkLoneValue[uint64](t)
		checkLoneValue[float64](t)
	})
}

func floatBits[T float32 | float64]() string {
	xs, ys := make([]T, 1003), make([]T, 1003)
	for i := range xs {
		xs[i], ys[i] = 1/T(i%17*2-15), T(i)/7
	}
	sum, dot := Sum(xs), Dot(xs, ys)
	xs[5], xs[6] = T(math.Inf(1)), T(math.Inf(-1))
	return fmt.Sprintf("%x %x %x", getBits(sum), getBits(dot), getBits(Sum(xs)))
}

// Recorded bits hold one architecture to another's results.
func TestFloatBitsAreTheSameEverywhere(t *testing.T) {
	forEachKernel(t, func(t *testing.T) {
		if actual, expected := floatBits[float32](), "405e1e20 439fe51d 7fc00000"; actual != expected {
			t.Errorf("float32 sum, dot and NaN = %s, expected %s", actual, expected)
		}
		if actual, expected := floatBits[float64](), "400bc3c3c3c3c3c0 4073fca37eeca37e 7ff8000000000001"; actual != expected {
			t.Errorf("float64 sum, dot and NaN = %s, expected %s", actual, expected)
		}
	})
}

func TestBadLengthsPanic(t *testing.T) {
	for expected, call := range map[string]func(){
		"lengths 3 and 2": func() { Dot(make([]int, 3), make([]int, 2)) },
		"Min: empty":      func() { Min[int](nil) },
		"Max: empty":      func() { Max[int](nil) },
	} {
		if actual := fmt.Sprint(recoverPanic(call)); !strings.Contains(actual, expected) {
			t.Errorf("panic %q, expected one with %q", actual, expected)
		}
	}
}
