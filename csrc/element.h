// Element types of the chosen KEY_BITS, and what every vector layer builds on.
//
// A layer defines TARGET (its function attribute), VECTOR_BYTES, the types vec
// and uvec of LANES signed and unsigned keys, and these operations. A mask has
// bit i for lane i.
//
//	splat(k)               k in every lane
//	vmin(a, b), vmax(a, b) lane by lane
//	greater(a, b)          the mask of a > b
//	permute(v, from)       v[from[i]] in each lane i, if LANES > 1
//	store_first(p, n, v)   the first n <= LANES lanes to p
//	pack(v, m)             the lanes not in m, then those in m

#include <string.h>

#include "kernel.h"

#if KEY_BITS == 32
typedef int32_t key;
typedef uint32_t ukey;
typedef float real;
#define KEY_MIN INT32_MIN
#define KEY_MAX INT32_MAX
#else
typedef int64_t key;
typedef uint64_t ukey;
typedef double real;
#define KEY_MIN INT64_MIN
#define KEY_MAX INT64_MAX
#endif

// Inlining and unrolling turn constant arguments into straight-line code, and
// small arrays of vectors into registers.
#define INLINE static inline __attribute__((always_inline)) TARGET
#define OUTLINE static __attribute__((noinline)) TARGET
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 64")
#endif
