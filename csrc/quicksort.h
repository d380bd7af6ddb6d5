// Quicksort over partition.h and network.h. quicksort.go explains the method.

enum { SAMPLES = NETWORK_KEYS < 64 ? NETWORK_KEYS : 64 };

// next_random_index returns a number below limit that bears no relation to patterns in
// the input, and advances the generator.
INLINE size_t next_random_index(uint64_t *state, size_t limit) {
	*state = *state * 6364136223846793005u + 1442695040888963407u;
	return (unsigned __int128)*state * limit >> 64;
}

// guess_median returns the key of an element likely to be near the median.
OUTLINE key guess_median(const key *xs, size_t n, order o) {
	uint64_t state = n;
	key sample[SAMPLES];
	if (n >= 64 * SAMPLES) {
		size_t stride = n / SAMPLES;
		for (size_t i = 0; i < SAMPLES; i++)
			sample[i] = xs[i * stride + next_random_index(&state, stride)];
		sort_small(sample, SAMPLES, o);
		return key_of(sample[SAMPLES / 2], o);
	}

	// The median of each lane's median of three.
	vec v[3];
	size_t third = n / 3;
	UNROLL for (int i = 0; i < 3; i++)
		v[i] = to_keys(load(xs + i * third + next_random_index(&state, third - LANES)), o);
	exchange(&v[0], &v[1]);
	vec medians = vmax(v[0], vmin(v[1], v[2]));
	sort_rows(&medians, 0);
	store(sample, medians);
	return sample[(LANES - 1) / 2];
}

// quicksort sorts elements whose keys lie from least to greatest.
static TARGET void quicksort(key *xs, size_t n, order o, key least, key greatest, int sampled_depth) {
	for (; least < greatest; sampled_depth--) {
		if (n <= NETWORK_KEYS) {
			sort_small(xs, n, o);
			return;
		}
		key bound = sampled_depth > 0 ? guess_median(xs, n, o) : (least >> 1) + (greatest >> 1);
		bound = bound < least ? least : bound < greatest ? bound : greatest - 1;
		size_t low = partition(xs, n, o, bound);
		quicksort(xs, low, o, least, bound, sampled_depth - 1);
		xs += low;
		n -= low;
		least = bound + 1;
	}
}

static TARGET void sort(void *xs, size_t n, order o, int sampled_depth) {
	quicksort(xs, n, o, KEY_MIN, KEY_MAX, sampled_depth);
}
