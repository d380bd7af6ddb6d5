// Sum, dot product, and least and greatest key.

// A fused multiply-add rounds once where other kernels round twice. GCC has no
// such pragma, and does not fuse under -std=c11.
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#endif

typedef ukey words __attribute__((vector_size(VECTOR_BYTES)));
typedef real reals __attribute__((vector_size(VECTOR_BYTES)));

enum {
	COLUMNS = FORKJOIN_ROW_BYTES / sizeof(key),
	WORDS = VECTOR_BYTES / sizeof(key),
	ROW_VECTORS = COLUMNS / WORDS,
};

INLINE words load_words(const key *p) {
	words w;
	memcpy(&w, p, sizeof w);
	return w;
}

INLINE words add(words a, words b, bool floating) {
	return floating ? (words)((reals)a + (reals)b) : a + b;
}

INLINE words multiply(words a, words b, bool floating) {
	return floating ? (words)((reals)a * (reals)b) : a * b;
}

// add_rows adds up xs[i], or xs[i]*ys[i], for i below n, a multiple of COLUMNS.
// The order of additions is that of foldColumns in sum.go at any vector width.
INLINE ukey add_rows(const key *xs, const key *ys, size_t n, bool products, bool floating) {
	words sums[ROW_VECTORS] = {0};
	for (size_t row = 0; row < n; row += COLUMNS) {
		UNROLL for (int v = 0; v < ROW_VECTORS; v++) {
			size_t i = row + v * WORDS;
			// Integers add up in any order, and memory delivers two streams faster than one.
			if (!floating && !products)
				i = v % 2 * (n / 2) + row / 2 + v / 2 * WORDS;
			words term = load_words(xs + i);
			if (products)
				term = multiply(term, load_words(ys + i), floating);
			sums[v] = add(sums[v], term, floating);
		}
	}

	union {
		words vector[ROW_VECTORS];
		ukey word[COLUMNS];
		real number[COLUMNS];
	} column;
	UNROLL for (int v = 0; v < ROW_VECTORS; v++)
		column.vector[v] = sums[v];
	for (int half = COLUMNS / 2; half > 0; half /= 2) {
		for (int c = 0; c < half; c++) {
			if (floating)
				column.number[c] += column.number[c + half];
			else
				column.word[c] += column.word[c + half];
		}
	}
	return column.word[0];
}

static TARGET uint64_t sum(const void *xs, size_t n, bool floating) {
	return floating ? add_rows(xs, NULL, n, false, true) : add_rows(xs, NULL, n, false, false);
}

static TARGET uint64_t dot(const void *xs, const void *ys, size_t n, bool floating) {
	return floating ? add_rows(xs, ys, n, true, true) : add_rows(xs, ys, n, true, false);
}

INLINE vec better(vec a, vec b, bool greatest) { return greatest ? vmax(a, b) : vmin(a, b); }

// scan_rows finds the least or greatest key among n elements, a multiple of COLUMNS.
INLINE key scan_rows(const key *xs, size_t n, order o, bool greatest) {
	// Several chains, because each comparison waits for the one before.
	enum { CHAINS = COLUMNS / LANES < 8 ? COLUMNS / LANES : 8 };
	vec best[CHAINS];
	UNROLL for (int c = 0; c < CHAINS; c++)
		best[c] = splat(greatest ? KEY_MIN : KEY_MAX);
	for (size_t i = 0; i < n; i += CHAINS * LANES) {
		UNROLL for (int c = 0; c < CHAINS; c++)
			best[c] = better(best[c], to_keys(load(xs + i + c * LANES), o), greatest);
	}
	UNROLL for (int c = 1; c < CHAINS; c++)
		best[0] = better(best[0], best[c], greatest);

	key lanes[LANES];
	sort_rows(best, 0);
	store(lanes, best[0]);
	return lanes[greatest ? LANES - 1 : 0];
}

static TARGET int64_t extreme(const void *xs, size_t n, order o, bool greatest) {
	if (is_identity(o))
		return greatest ? scan_rows(xs, n, identity, true) : scan_rows(xs, n, identity, false);
	return greatest ? scan_rows(xs, n, o, true) : scan_rows(xs, n, o, false);
}
