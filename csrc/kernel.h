// The interface between Go and the C kernels.
//
// A kernel is every algorithm compiled for one instruction set and one element
// width. Its .c file sets KEY_BITS, then includes a vector layer (avx512.h,
// avx2.h or baseline.h) and algorithms.h, which is written against that layer.

#ifndef FORKJOIN_KERNEL_H
#define FORKJOIN_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Sums are taken over whole rows of this many bytes, a partial sum per column.
#define FORKJOIN_ROW_BYTES 128

// The fewest elements that partition accepts.
#define FORKJOIN_MIN_PARTITION 256

// How an element's bits map to a signed key. See order in order.go.
typedef struct {
	int64_t flip, bias;
} forkjoin_order;

// Lengths count elements. sum and dot return the bits of their result.
typedef struct {
	uint64_t (*sum)(const void *xs, size_t n, bool floating);
	uint64_t (*dot)(const void *xs, const void *ys, size_t n, bool floating);
	int64_t (*extreme)(const void *xs, size_t n, forkjoin_order, bool greatest);
	size_t (*partition)(void *xs, size_t n, forkjoin_order, int64_t bound);
	void (*sort)(void *xs, size_t n, forkjoin_order, int sampled_depth);
} forkjoin_kernel;

extern const forkjoin_kernel forkjoin_baseline_32, forkjoin_baseline_64;
extern const forkjoin_kernel forkjoin_avx2_32, forkjoin_avx2_64;
extern const forkjoin_kernel forkjoin_avx512_32, forkjoin_avx512_64;

#endif
