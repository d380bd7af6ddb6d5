// The vector layer for AVX-512. See element.h.

#include <immintrin.h>

#include "element.h"

#define TARGET __attribute__((target("avx512f,avx512dq,bmi2,popcnt")))
#define VECTOR_BYTES 64
#define LANES (512 / KEY_BITS)

typedef key vec __attribute__((vector_size(VECTOR_BYTES)));
typedef ukey uvec __attribute__((vector_size(VECTOR_BYTES)));

#if KEY_BITS == 32
#define OP(name) _mm512_##name##_epi32
#define GREATER _mm512_cmpgt_epi32_mask
#else
#define OP(name) _mm512_##name##_epi64
#define GREATER _mm512_cmpgt_epi64_mask
#endif

INLINE vec splat(key k) { return (vec)OP(set1)(k); }
INLINE vec vmin(vec a, vec b) { return (vec)OP(min)((__m512i)a, (__m512i)b); }
INLINE vec vmax(vec a, vec b) { return (vec)OP(max)((__m512i)a, (__m512i)b); }
INLINE unsigned greater(vec a, vec b) { return GREATER((__m512i)a, (__m512i)b); }
INLINE vec permute(vec v, vec from) { return (vec)OP(permutexvar)((__m512i)from, (__m512i)v); }

INLINE void store_first(key *p, size_t n, vec v) {
	OP(mask_storeu)(p, _bzhi_u32(~0u, n), (__m512i)v);
}

#if LANES == 8

#include "packing.h"

INLINE vec pack(vec v, unsigned m) {
	const uvec nibbles = {0, 4, 8, 12, 16, 20, 24, 28};
	return permute(v, (vec)((uvec)_mm512_set1_epi32(packing[m]) >> nibbles));
}

#else

// Sixteen lanes are too many for a table. Both compressions merge, because on
// Zen the zeroing form waits for the old value of its destination.
INLINE vec pack(vec v, unsigned m) {
	const vec reverse = {15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
	vec last = permute((vec)OP(mask_compress)((__m512i)v, m, (__m512i)v), reverse);
	return (vec)OP(mask_compress)((__m512i)last, ~m, (__m512i)v);
}

#endif
