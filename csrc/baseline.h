// The portable vector layer. See element.h.
//
// Reductions use the 128-bit vectors that SSE2 and NEON share. SSE2 cannot
// permute by a mask, so sorting has one lane: the same algorithms then come out
// as branch-free scalar code.

#include "element.h"

#define TARGET
#define VECTOR_BYTES 16
#define LANES 1

typedef key vec;
typedef ukey uvec;

INLINE vec splat(key k) { return k; }
INLINE vec vmin(vec a, vec b) { return a < b ? a : b; }
INLINE vec vmax(vec a, vec b) { return a < b ? b : a; }
INLINE unsigned greater(vec a, vec b) { return a > b; }

INLINE void store_first(key *p, size_t n, vec v) {
	if (n)
		*p = v;
}

INLINE vec pack(vec v, unsigned m __attribute__((unused))) { return v; }
