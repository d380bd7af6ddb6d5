package csrc

import (
	"fmt"
	"slices"
	"sync/atomic"
)

// A Kernel is one implementation of this package's functions.
type Kernel int32

// The kernels, slowest first.
const (
	Go       Kernel = iota // no C
	Baseline               // C for any amd64 or arm64 processor
	AVX2
	AVX512
)

// String returns "go", "baseline", "avx2" or "avx512".
func (k Kernel) String() string {
	if k < Go || k > AVX512 {
		return fmt.Sprintf("Kernel(%d)", int32(k))
	}
	return [...]string{"go", "baseline", "avx2", "avx512"}[k]
}

var active atomic.Int32

func init() { active.Store(int32(best())) }

// Kernels returns the kernels that this program can run on this processor,
// slowest first. It omits those whose instructions GODEBUG disables, as with
// cpu.avx512f=off, cpu.avx2=off or cpu.all=off.
func Kernels() []Kernel {
	return []Kernel{Go, Baseline, AVX2, AVX512}[:best()+1]
}

// Active returns the kernel in use: the last of [Kernels], unless [Use] has
// chosen another.
func Active() Kernel { return Kernel(active.Load()) }

// Use makes the whole process use k, which must be one of [Kernels]. It is for
// tests and benchmarks, and is safe to call at any time.
func Use(k Kernel) error {
	if ks := Kernels(); !slices.Contains(ks, k) {
		return fmt.Errorf("csrc: kernel %v is not available, expected one of %v", k, ks)
	}
	active.Store(int32(k))
	return nil
}

// A cKernel is an index into the table of C kernels in kernel_cgo.go.
type cKernel int

// kernelFor returns the active C kernel for T, if there is one.
func kernelFor[T Number]() (c cKernel, ok bool) {
	k := Active()
	return cKernel(2*int(k-Baseline) + sizeOf[T]()/8), haveC && k != Go && sizeOf[T]() >= 4
}
