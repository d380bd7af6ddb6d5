//go:build cgo && !purego && unix && (amd64 || arm64)

package csrc

/*
// Results depend on -std=c11, under which GCC fuses no multiply with an add.
// The kernels read floats as integers, and perf unwinds by frame pointers.
#cgo CFLAGS: -std=c11 -O3 -fno-fast-math -fno-strict-aliasing -fno-omit-frame-pointer

#cgo noescape call_sum
#cgo nocallback call_sum
#cgo noescape call_dot
#cgo nocallback call_dot
#cgo noescape call_extreme
#cgo nocallback call_extreme
#cgo noescape call_partition
#cgo nocallback call_partition
#cgo noescape call_sort
#cgo nocallback call_sort

#include "kernel.h"

// By Kernel, from Baseline up, and then by width.
static const forkjoin_kernel *const kernels[] = {
	&forkjoin_baseline_32, &forkjoin_baseline_64,
#ifdef __x86_64__
	&forkjoin_avx2_32, &forkjoin_avx2_64,
	&forkjoin_avx512_32, &forkjoin_avx512_64,
#endif
};

// Slices arrive as char *, for which cgo skips its search for Go pointers.

static uint64_t call_sum(int k, char *xs, size_t n, bool floating) {
	return kernels[k]->sum(xs, n, floating);
}
static uint64_t call_dot(int k, char *xs, char *ys, size_t n, bool floating) {
	return kernels[k]->dot(xs, ys, n, floating);
}
static int64_t call_extreme(int k, char *xs, size_t n, forkjoin_order o, bool greatest) {
	return kernels[k]->extreme(xs, n, o, greatest);
}
static size_t call_partition(int k, char *xs, size_t n, forkjoin_order o, int64_t bound) {
	return kernels[k]->partition(xs, n, o, bound);
}
static void call_sort(int k, char *xs, size_t n, forkjoin_order o, int sampled_depth) {
	kernels[k]->sort(xs, n, o, sampled_depth);
}
*/
import "C"

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

const haveC = true

// These fail to compile if Go and C disagree.
var (
	_ [rowBytes]struct{}     = [C.FORKJOIN_ROW_BYTES]struct{}{}
	_ [minPartition]struct{} = [C.FORKJOIN_MIN_PARTITION]struct{}{}
)

// best asks for the features in the TARGET of avx2.h and avx512.h. Package
// cpu reports only those whose registers the operating system saves, and that
// GODEBUG leaves on, as in cpu.avx2=off. Off amd64 it reports none of them.
func best() Kernel {
	switch {
	case !cpu.X86.HasAVX || !cpu.X86.HasAVX2 || !cpu.X86.HasPOPCNT:
		return Baseline
	case !cpu.X86.HasAVX512 || !cpu.X86.HasAVX512F || !cpu.X86.HasAVX512DQ || !cpu.X86.HasBMI2:
		return AVX2
	default:
		return AVX512
	}
}

func (c cKernel) sum(xs unsafe.Pointer, n int, floating bool) int64 {
	return int64(C.call_sum(C.int(c), (*C.char)(xs), C.size_t(n), C.bool(floating)))
}

func (c cKernel) dot(xs, ys unsafe.Pointer, n int, floating bool) int64 {
	return int64(C.call_dot(C.int(c), (*C.char)(xs), (*C.char)(ys), C.size_t(n), C.bool(floating)))
}

func (c cKernel) extreme(xs unsafe.Pointer, n int, o order, greatest bool) int64 {
	return int64(C.call_extreme(C.int(c), (*C.char)(xs), C.size_t(n), o.c(), C.bool(greatest)))
}

func (c cKernel) partition(xs unsafe.Pointer, n int, o order, bound int64) int {
	return int(C.call_partition(C.int(c), (*C.char)(xs), C.size_t(n), o.c(), C.int64_t(bound)))
}

func (c cKernel) sort(xs unsafe.Pointer, n int, o order, sampledDepth int) {
	C.call_sort(C.int(c), (*C.char)(xs), C.size_t(n), o.c(), C.int(sampledDepth))
}

func (o order) c() C.forkjoin_order {
	return C.forkjoin_order{flip: C.int64_t(o.flip), bias: C.int64_t(o.bias)}
}
