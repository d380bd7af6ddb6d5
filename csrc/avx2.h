// The vector layer for AVX2. See element.h.

#include <immintrin.h>

#include "element.h"
#include "packing.h"

#define TARGET __attribute__((target("avx2,popcnt")))
#define VECTOR_BYTES 32
#define LANES (256 / KEY_BITS)

typedef key vec __attribute__((vector_size(VECTOR_BYTES)));
typedef ukey uvec __attribute__((vector_size(VECTOR_BYTES)));

INLINE vec splat(key k) { return (vec){0} + k; }

INLINE vec permute_words(vec v, __m256i from) { return (vec)_mm256_permutevar8x32_epi32((__m256i)v, from); }

#if KEY_BITS == 32

INLINE vec vmin(vec a, vec b) { return (vec)_mm256_min_epi32((__m256i)a, (__m256i)b); }
INLINE vec vmax(vec a, vec b) { return (vec)_mm256_max_epi32((__m256i)a, (__m256i)b); }
INLINE unsigned greater(vec a, vec b) { return _mm256_movemask_ps((__m256)(a > b)); }
INLINE vec permute(vec v, vec from) { return permute_words(v, (__m256i)from); }
INLINE uint32_t packing_of(unsigned m) { return packing[m]; }

#else

// AVX2 has no 64-bit minimum. A pair of these shares all but its last step.
INLINE vec vmin(vec a, vec b) { return a ^ ((a ^ b) & (a > b)); }
INLINE vec vmax(vec a, vec b) { return b ^ ((a ^ b) & (a > b)); }
INLINE unsigned greater(vec a, vec b) { return _mm256_movemask_pd((__m256d)(a > b)); }

// A key moves as two 32-bit words, so each lane number and mask bit becomes two.

INLINE vec permute(vec v, vec from) { return permute_words(v, (__m256i)(2 * from | (2 * from + 1) << 32)); }

INLINE uint32_t packing_of(unsigned m) {
	static const uint8_t doubled[16] = {
		0x00, 0x03, 0x0c, 0x0f, 0x30, 0x33, 0x3c, 0x3f,
		0xc0, 0xc3, 0xcc, 0xcf, 0xf0, 0xf3, 0xfc, 0xff,
	};
	return packing[doubled[m]];
}

#endif

INLINE void store_first(key *p, size_t n, vec v) {
	const __m256i words = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
	__m256i first = _mm256_cmpgt_epi32(_mm256_set1_epi32(n * (KEY_BITS / 32)), words);
	_mm256_maskstore_epi32((int *)p, first, (__m256i)v);
}

INLINE vec pack(vec v, unsigned m) {
	const __m256i nibbles = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
	return permute_words(v, _mm256_srlv_epi32(_mm256_set1_epi32(packing_of(m)), nibbles));
}
