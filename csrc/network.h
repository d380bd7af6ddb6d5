// A sorting network for up to MAX_ROWS vectors, held in registers.
//
// The vectors are the rows of a matrix that is sorted in column-major order.
// Most comparisons then pair whole rows and need no shuffle: sort each column,
// merge neighbouring columns bitonically, and transpose at the end.

enum { MAX_ROWS = 16, NETWORK_KEYS = MAX_ROWS * LANES };

// Batcher's odd-even merge sort. A prefix of it sorts 2, 4 or 8 rows.
static const uint8_t batcher[63][2] = {
	{0, 1},
	{2, 3}, {0, 2}, {1, 3}, {1, 2},
	{4, 5}, {6, 7}, {4, 6}, {5, 7}, {5, 6}, {0, 4}, {2, 6},
	{2, 4}, {1, 5}, {3, 7}, {3, 5}, {1, 2}, {3, 4}, {5, 6},
	{8, 9}, {10, 11}, {8, 10}, {9, 11}, {9, 10}, {12, 13}, {14, 15}, {12, 14}, {13, 15},
	{13, 14}, {8, 12}, {10, 14}, {10, 12}, {9, 13}, {11, 15}, {11, 13}, {9, 10}, {11, 12}, {13, 14},
	{0, 8}, {4, 12}, {4, 8}, {2, 10}, {6, 14}, {6, 10}, {2, 4}, {6, 8}, {10, 12},
	{1, 9}, {5, 13}, {5, 9}, {3, 11}, {7, 15}, {7, 11}, {3, 5}, {7, 9}, {11, 13},
	{1, 2}, {3, 4}, {5, 6}, {7, 8}, {9, 10}, {11, 12}, {13, 14},
};
static const uint8_t batcher_length[] = {0, 1, 5, 19, 63}; // by log2 of the rows

INLINE void exchange(vec *low, vec *high) {
	vec a = *low, b = *high;
	*low = vmin(a, b);
	*high = vmax(a, b);
}

#if LANES > 1

INLINE vec lane_numbers(void) {
	static const key numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
	return load(numbers);
}

// shuffle picks lanes from a followed by b. Every use has a constant from, for
// which the compiler finds the cheapest instruction.
INLINE vec shuffle(vec a, vec b, vec from) {
#ifdef __clang__
	vec in_a = from < LANES, lane = from & (LANES - 1);
	return (permute(a, lane) & in_a) | (permute(b, lane) & ~in_a);
#else
	return __builtin_shuffle(a, b, from);
#endif
}

// swap_lanes exchanges each lane i with lane i^bits.
INLINE vec swap_lanes(vec v, key bits) { return shuffle(v, v, lane_numbers() ^ bits); }

// blend takes from b the lanes whose number has the given bit, the rest from a.
INLINE vec blend(vec a, vec b, key bit) {
	vec i = lane_numbers();
	return shuffle(a, b, i + (((i & bit) != 0) & LANES));
}

// merge_columns merges sorted runs of 1<<log_run columns in pairs.
INLINE void merge_columns(vec *row, int log_rows, int log_run) {
	const int rows = 1 << log_rows, run = 1 << log_run;

	// Compare each key with its mirror image in the other run.
	UNROLL for (int r = 0; r < (rows + 1) / 2; r++) {
		vec low = row[r], high = swap_lanes(row[rows - 1 - r], 2 * run - 1);
		exchange(&low, &high);
		row[rows - 1 - r] = swap_lanes(blend(high, low, run), 2 * run - 1);
		row[r] = blend(low, high, run);
	}
	// Then at halving distances: across columns first, then down them.
	UNROLL for (int step = 1; step <= log_run; step++) {
		UNROLL for (int r = 0; r < rows; r++) {
			vec low = row[r], high = swap_lanes(low, run >> step);
			exchange(&low, &high);
			row[r] = blend(low, high, run >> step);
		}
	}
	UNROLL for (int step = 1; step <= log_rows; step++) {
		UNROLL for (int r = 0; r < rows; r++) {
			if (!(r & (rows >> step)))
				exchange(&row[r], &row[r + (rows >> step)]);
		}
	}
}

// transpose turns column-major order into row-major by perfect shuffles, each
// of which rotates the bits of every key's position by one.
INLINE void transpose(vec *row, int log_rows) {
	const int rows = 1 << log_rows;
	const vec i = lane_numbers(), zip = (i >> 1) + (i & 1) * LANES;
	UNROLL for (int step = 0; step < log_rows; step++) {
		vec next[MAX_ROWS];
		UNROLL for (int r = 0; r < rows / 2; r++) {
			next[2 * r] = shuffle(row[r], row[r + rows / 2], zip);
			next[2 * r + 1] = shuffle(row[r], row[r + rows / 2], zip + LANES / 2);
		}
		UNROLL for (int r = 0; r < rows; r++)
			row[r] = next[r];
	}
}

#endif

// sort_rows sorts the keys of 1<<log_rows vectors.
INLINE void sort_rows(vec *row, int log_rows) {
	UNROLL for (int i = 0; i < batcher_length[log_rows]; i++)
		exchange(&row[batcher[i][0]], &row[batcher[i][1]]);
#if LANES > 1
	UNROLL for (int log_run = 0; log_run < __builtin_ctz(LANES); log_run++)
		merge_columns(row, log_rows, log_run);
	transpose(row, log_rows);
#endif
}

// load_padded returns, in any lanes, the keys of the vector at index i that lie
// below index n, and the greatest key in the others. It stays within xs[0:n]
// without a masked load, which QEMU lets fault on the lanes that it masks.
INLINE vec load_padded(const key *xs, size_t i, size_t n, order o) {
#if LANES > 1
	if (i == 0) {
		key lanes[LANES];
		for (size_t l = 0; l < LANES; l++)
			lanes[l] = l < n ? key_of(xs[l], o) : KEY_MAX;
		return load(lanes);
	}
	vec v = to_keys(load(xs + (i + LANES < n ? i : n - LANES)), o);
	vec seen = lane_numbers() < splat(LANES - lanes_at(i, n));
	return (v & ~seen) | (splat(KEY_MAX) & seen);
#else
	return i < n ? key_of(xs[i], o) : KEY_MAX;
#endif
}

// sort_padded sorts n elements that fill more than half of 1<<log_rows vectors.
INLINE void sort_padded(key *xs, size_t n, order o, int log_rows) {
	const size_t rows = 1 << log_rows;
	vec row[MAX_ROWS];
	UNROLL for (size_t r = 0; r < rows; r++) {
		size_t i = r * LANES;
		row[r] = r < rows / 2 ? to_keys(load(xs + i), o) : load_padded(xs, i, n, o);
	}
	sort_rows(row, log_rows);
	UNROLL for (size_t r = 0; r < rows; r++) {
		size_t i = r * LANES;
		if (r < rows / 2)
			store(xs + i, from_keys(row[r], o));
		else
			store_first(xs + i, lanes_at(i, n), from_keys(row[r], o));
	}
}

// sort_small sorts up to NETWORK_KEYS elements.
OUTLINE void sort_small(key *xs, size_t n, order o) {
	if (n > 8 * LANES)
		sort_padded(xs, n, o, 4);
	else if (n > 4 * LANES)
		sort_padded(xs, n, o, 3);
	else if (n > 2 * LANES)
		sort_padded(xs, n, o, 2);
	else if (n > LANES)
		sort_padded(xs, n, o, 1);
	else if (n > 1)
		sort_padded(xs, n, o, 0);
}
