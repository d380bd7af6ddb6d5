// In-place partitioning without a branch on the data.
//
// Reading a batch from each end opens a gap at both. Every further batch is
// read from the end with the smaller gap, so that both gaps have room for a
// whole batch, whichever way its elements go.

enum { BATCH = LANES > 1 ? 8 : 4, BATCH_KEYS = BATCH * LANES };

_Static_assert(2 * BATCH_KEYS <= FORKJOIN_MIN_PARTITION, "Go may pass too few elements");
_Static_assert(2 * BATCH_KEYS <= NETWORK_KEYS, "quicksort may pass too few elements");

// Elements before low are at most the bound; those from high on are above it.
typedef struct {
	key *low, *high;
} sides;

INLINE size_t count_lanes(unsigned m) { return LANES > 1 ? (size_t)__builtin_popcountll(m) : m; }

// store_to_sides sends each of the first n lanes of v to its side. It stores whole
// vectors: the lanes that belong elsewhere fall in the gaps.
INLINE void store_to_sides(sides *s, vec v, size_t n, order o, vec bound) {
	unsigned unused = (1u << LANES) - (1u << n);
	unsigned above = greater(to_keys(v, o), bound) & ~unused;
	size_t n_above = count_lanes(above);
	store(s->low, pack(v, above | unused));
	store(s->high - LANES, pack(v, above));
	s->low += n - n_above;
	s->high -= n_above;
}

INLINE void load_batch(vec *batch, const key *p) {
	UNROLL for (int i = 0; i < BATCH; i++)
		batch[i] = load(p + i * LANES);
}

// The processor's own prefetcher follows two alternating streams poorly.
enum { PREFETCH_BYTES = 4096, LINE_BYTES = 64 };

INLINE void prefetch_batch(uintptr_t address) {
	UNROLL for (size_t i = 0; i < BATCH * sizeof(vec); i += LINE_BYTES)
		__builtin_prefetch((const void *)(address + i));
}

INLINE void store_batch(sides *s, const vec *batch, size_t n, order o, vec bound) {
	UNROLL for (int i = 0; i < BATCH; i++)
		store_to_sides(s, batch[i], lanes_at(i * LANES, n), o, bound);
}

INLINE size_t partition_batches(key *xs, size_t n, order o, vec bound) {
	sides s = {xs, xs + n};
	key *unread = xs + BATCH_KEYS, *unread_end = xs + n - BATCH_KEYS;
	vec batch[BATCH], next[BATCH], last[BATCH];
	load_batch(batch, xs);
	load_batch(last, unread_end);

	// Each batch is loaded a round before it is placed, so that the choice of
	// end does not wait for the comparisons just made.
	for (size_t rounds = n / BATCH_KEYS - 2; rounds > 0; rounds--) {
		// All ones to read from the front: a branch here would be a coin toss.
		size_t front = -(size_t)(unread - s.low <= s.high - unread_end);
		const key *from = unread + (~front & (unread_end - unread - BATCH_KEYS));
		load_batch(next, from);
		prefetch_batch((uintptr_t)from - PREFETCH_BYTES + (front & 2 * PREFETCH_BYTES));
		unread += front & BATCH_KEYS;
		unread_end -= ~front & BATCH_KEYS;
		store_batch(&s, batch, BATCH_KEYS, o, bound);
		UNROLL for (int i = 0; i < BATCH; i++)
			batch[i] = next[i];
	}

	// With the remainder loaded the gaps are one. Placing the remainder first
	// leaves a whole number of vectors, so the last fits exactly.
	load_batch(next, unread);
	store_batch(&s, next, n % BATCH_KEYS, o, bound);
	store_batch(&s, batch, BATCH_KEYS, o, bound);
	store_batch(&s, last, BATCH_KEYS, o, bound);
	return s.low - xs;
}

// partition moves the elements whose key is at most bound to the front, and
// counts them. It needs two batches.
OUTLINE size_t partition(void *xs, size_t n, order o, int64_t bound) {
	if (is_identity(o))
		return partition_batches(xs, n, identity, splat(bound));
	return partition_batches(xs, n, o, splat(bound));
}
