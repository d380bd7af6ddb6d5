// packing[m] permutes eight lanes so that those not in mask m come first and
// those in it last, each in order. Nibble i names the lane that moves
// to position i.

#define SET_BELOW(m, lane) __builtin_popcount((m) & ((1 << (lane)) - 1))
#define POSITION(m, lane) \
	((m) >> (lane) & 1 ? 8 - SET_BELOW(m, 8) + SET_BELOW(m, lane) : (lane) - SET_BELOW(m, lane))
#define MOVE(m, lane) ((uint32_t)(lane) << 4 * POSITION(m, lane))
#define PACK1(m) \
	(MOVE(m, 0) | MOVE(m, 1) | MOVE(m, 2) | MOVE(m, 3) | \
	 MOVE(m, 4) | MOVE(m, 5) | MOVE(m, 6) | MOVE(m, 7))
#define PACK4(m) PACK1(m), PACK1(m + 1), PACK1(m + 2), PACK1(m + 3)
#define PACK16(m) PACK4(m), PACK4(m + 4), PACK4(m + 8), PACK4(m + 12)
#define PACK64(m) PACK16(m), PACK16(m + 16), PACK16(m + 32), PACK16(m + 48)

static const uint32_t packing[256] = {PACK64(0), PACK64(64), PACK64(128), PACK64(192)};
