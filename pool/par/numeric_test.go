package par

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/forkjoin/forkjoin/csrc"
	"github.com/forkjoin/forkjoin/pool"
)

type namedFloat float32

// A numberShape gives element i of n.
type numberShape struct {
	name string
	at   func(r *rand.Rand, i, n int) int64
}

var numberShapes = []numberShape{
	{"random", func(r *rand.Rand, _, _ int) int64 { return int64(r.Uint64()) }},
	{"sorted", func(_ *rand.Rand, i, _ int) int64 { return int64(i) }},
	{"reversed", func(_ *rand.Rand, i, n int) int64 { return int64(n - i) }},
	{"organ-pipe", func(_ *rand.Rand, i, n int) int64 { return int64(min(i, n-i)) }},
	{"sawtooth", func(_ *rand.Rand, i, n int) int64 { return int64(i % (n/8 + 2)) }},
	{"few-valued", func(r *rand.Rand, _, _ int) int64 { return r.Int64N(4) }},
}

func numbersOf[T Number](s numberShape, n int, seed uint64) []T {
	r, xs := rand.New(rand.NewPCG(seed, uint64(n))), make([]T, n)
	for i := range xs {
		xs[i] = T(s.at(r, i, n))
	}
	return xs
}

func randomNumbers[T Number](n int, seed uint64) []T { return numbersOf[T](numberShapes[0], n, seed) }

// numberSetups returns a function that runs a check on every kernel, on pools
// of different sizes in turn.
func numberSetups(t *testing.T) func(check func(setup string)) {
	active := csrc.Active()
	t.Cleanup(func() { _ = csrc.Use(active) })
	var pools []*pool.Pool
	for _, workers := range []int{1, 2, 7} {
		p, err := pool.New(pool.Config{Parallelism: workers})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = p.Close() })
		pools = append(pools, p)
	}
	turn := 0
	return func(check func(string)) {
		for _, k := range csrc.Kernels() {
			turn++
			p := pools[turn%len(pools)]
			err := p.Run(t.Context(), func(*pool.Worker) error {
				err := csrc.Use(k)
				check(fmt.Sprintf("kernel %v, %d workers", k, getParallelism()))
				return err
			})
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}

func blockEdges[T Number]() []int {
	block, shared := getNumericBlockLength[T](), getMinParallelLength[T]()
	return []int{1, minKernelScan - 1, minKernelScan, minKernelSum - 1, minKernelSum, shared - 1, shared, shared + 1, shared + block + 77}
}

func serialSum[T Number](xs []T) (sum T) {
	for _, x := range xs {
		sum += x
	}
	return sum
}

func serialDot[T Number](xs, ys []T) (sum T) {
	for i, x := range xs {
		sum += x * ys[i]
	}
	return sum
}

func checkIntegerReductions[T Number](t *testing.T) {
	each := numberSetups(t)
	for _, n := range blockEdges[T]() {
		xs, ys := randomNumbers[T](n, 1), randomNumbers[T](n, 2)
		expected := [...]T{serialSum(xs), serialDot(xs, ys), slices.Min(xs), slices.Max(xs)}
		each(func(setup string) {
			if got := [...]T{Sum(xs), Dot(xs, ys), Min(xs), Max(xs)}; got != expected {
				t.Errorf("%s, n = %d: sum, dot, min and max = %v, expected %v", setup, n, got, expected)
			}
		})
	}
}

func TestIntegerReductions(t *testing.T) {
	t.Run("int16", checkIntegerReductions[int16])
	t.Run("uint32", checkIntegerReductions[uint32])
	t.Run("int64", checkIntegerReductions[int64])
}

func checkFloatSums[T ~float32 | ~float64](t *testing.T) {
	each := numberSetups(t)
	for _, n := range blockEdges[T]() {
		xs, products := randomNumbers[T](n, 3), make([]T, n)
		exact := 0.0
		for i := range xs {
			xs[i] /= 3 << 60
			products[i] = xs[i] * xs[i]
			exact += float64(products[i])
		}
		expected := Sum(products)
		if math.Abs(float64(expected)-exact) > exact*1e-5 {
			t.Errorf("n = %d: Sum = %v, expected about %v", n, expected, exact)
		}
		shifted := append([]T{0}, products...)[1:]
		each(func(setup string) {
			if sum, dot := Sum(shifted), Dot(xs, xs); sum != expected || dot != expected {
				t.Errorf("%s, n = %d: Sum = %v and Dot = %v, expected exactly %v", setup, n, sum, dot, expected)
			}
		})
	}
}

func TestFloatSumsDependOnTheInputAlone(t *testing.T) {
	t.Run("float32", checkFloatSums[namedFloat])
	t.Run("float64", checkFloatSums[float64])
}

func TestSpecialFloatsAcrossBlocks(t *testing.T) {
	xs := make([]float64, getMinParallelLength[float64]())
	each, last := numberSetups(t), len(xs)-1

	xs[last] = math.Copysign(0, -1)
	each(func(setup string) {
		if lo, hi := Min(xs), Max(xs); !math.Signbit(lo) || math.Signbit(hi) {
			t.Errorf("%s: Min and Max of zeros = %v and %v, expected -0 and 0", setup, lo, hi)
		}
	})
	xs[0], xs[last] = math.Inf(1), math.Inf(-1)
	each(func(setup string) {
		if got, expected := math.Float64bits(Sum(xs)), math.Float64bits(math.NaN()); got != expected {
			t.Errorf("%s: Sum of opposite infinities has bits %x, expected %x", setup, got, expected)
		}
	})
	xs[last/2] = math.NaN()
	each(func(setup string) {
		if lo, hi := Min(xs), Max(xs); !math.IsNaN(lo) || !math.IsNaN(hi) {
			t.Errorf("%s: Min and Max = %v and %v, expected NaN", setup, lo, hi)
		}
	})
}

func TestReductionsOfBadLengths(t *testing.T) {
	if sum, dot := Sum[int](nil), Dot[int](nil, nil); sum != 0 || dot != 0 {
		t.Errorf("Sum and Dot of nothing = %d and %d, expected 0", sum, dot)
	}
	for expected, call := range map[string]func(){
		"par.Dot: lengths 100000 and 2": func() { Dot(make([]int, 100_000), make([]int, 2)) },
		"par.Min: empty":                func() { Min[int](nil) },
		"par.Max: empty":                func() { Max[int](nil) },
	} {
		if got := fmt.Sprint(capturePanicValue(call)); !strings.Contains(got, expected) {
			t.Errorf("panic %q, expected one with %q", got, expected)
		}
	}
}

// Entering the pool allocates, so this also shows that they stay out of it.
func TestShortNumericCallsDoNotAllocate(t *testing.T) {
	input, xs := randomNumbers[float64](1000, 4), make([]float64, 1000)
	allocs := testing.AllocsPerRun(10, func() {
		copy(xs, input)
		xs[0] = Sum(xs) + Dot(xs, xs) + Min(xs) + Max(xs)
		Sort(xs)
	})
	if allocs != 0 {
		t.Errorf("%v allocations, expected none", allocs)
	}
}
