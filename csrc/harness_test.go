package csrc

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

type celsius float32

// forEachKernel runs test once on every kernel that this machine has.
func forEachKernel(t *testing.T, test func(*testing.T)) {
	defer Use(Active()) //nolint:errcheck // the active kernel is available
	for _, k := range Kernels() {
		if err := Use(k); err != nil {
			t.Fatal(err)
		}
		t.Run(k.String(), test)
	}
}

// lengths covers every remainder of every vector, batch and row, on both sides
// of every cutoff.
func getTestLengths() []int {
	step := 1
	if testing.Short() {
		step = 7
	}
	var ns []int
	for n := 0; n <= 530; n += step {
		ns = append(ns, n)
	}
	return append(ns, minSort, minScan, minRows, minPartition, 1023, 1024, 1025, 4095, 4096, 4097, 20_011)
}

// getSpecialValues returns the values of T that comparisons most easily get wrong.
func getSpecialValues[T Number]() []T {
	top := uint64(1) << (8*sizeOf[T]() - 1)
	if !isFloat[T]() {
		return []T{0, 1, T(0) - 1, T(top), T(top + 1), T(top - 1), T(top - 2)}
	}
	inf := getBits(T(math.Inf(1)))
	var xs []T
	for _, bits := range []int64{0, 1, inf - 1, inf, inf + 1, int64(top - 1)} {
		xs = append(xs, fromBits[T](bits), fromBits[T](bits|int64(top)))
	}
	return xs
}

// A shape gives element i of n.
type shape[T Number] struct {
	name string
	at   func(i, n int) T
}

func getShapes[T Number]() []shape[T] {
	r, special := rand.New(rand.NewPCG(1, 2)), getSpecialValues[T]()
	return []shape[T]{
		{"random", func(_, _ int) T {
			if isFloat[T]() {
				return T(r.NormFloat64() * math.Exp2(float64(r.IntN(20))))
			}
			return T(r.Uint64())
		}},
		{"sorted", func(i, _ int) T { return T(i) }},
		{"reversed", func(i, n int) T { return T(n - i) }},
		{"organ-pipe", func(i, n int) T { return T(min(i, n-i)) }},
		{"sawtooth", func(i, n int) T { return T(i % (n/8 + 2)) }},
		{"few-valued", func(_, _ int) T { return T(r.IntN(4)) }},
		{"special", func(_, _ int) T { return special[r.IntN(len(special))] }},
	}
}

func (s shape[T]) fillSlice(xs []T) []T {
	for i := range xs {
		xs[i] = s.at(i, len(xs))
	}
	return xs
}

// forEachInput calls check with slices of every length, in random and special
// values and one other shape. They take turns to begin and to end at an
// unmapped page, which also gives them every alignment.
func forEachInput[T Number](t *testing.T, check func(xs []T)) {
	ns, all := getTestLengths(), getShapes[T]()
	room := makeGuardedSlice[T](t, slices.Max(ns))
	for i, n := range ns {
		for j, s := range []shape[T]{all[0], all[1+i%(len(all)-2)], all[len(all)-1]} {
			xs := room[:n:n]
			if j%2 == 0 {
				xs = room[len(room)-n:]
			}
			if check(s.fillSlice(xs)); t.Failed() {
				t.Fatalf("on %d %s elements of type %T", n, s.name, T(0))
			}
		}
	}
}

func hasSameBits[T Number](a, b T) bool {
	if isFloat[T]() {
		return getBits(a) == getBits(b)
	}
	return a == b
}

// computeFingerprint is the same for slices that hold the same bits in any order.
func computeFingerprint[T Wide](xs []T) (sum uint64) {
	for _, x := range xs {
		h := uint64(getBits(x)) * 0x9e3779b97f4a7c15
		sum += (h ^ h>>29) * (h | 1)
	}
	return sum
}

func recoverPanic(f func()) (value any) {
	defer func() { value = recover() }()
	f()
	return nil
}
