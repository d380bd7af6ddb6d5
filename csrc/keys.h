// Elements seen as signed keys, so that one sort serves every type of a width.
// Memory always holds elements; keys exist only in registers.

typedef forkjoin_order order;

// The order of signed integers. Passing it as a constant removes the mapping.
static const order identity = {0, 0};

INLINE bool is_identity(order o) { return o.flip == 0 && o.bias == 0; }

INLINE key key_of(key x, order o) {
	return (ukey)(x ^ ((x >> (KEY_BITS - 1)) & (key)o.flip)) + (ukey)o.bias;
}

INLINE vec flip_negative(vec v, order o) { return v ^ ((v >> (KEY_BITS - 1)) & splat(o.flip)); }
INLINE vec to_keys(vec v, order o) { return (vec)((uvec)flip_negative(v, o) + (uvec)splat(o.bias)); }
INLINE vec from_keys(vec v, order o) { return flip_negative((vec)((uvec)v - (uvec)splat(o.bias)), o); }

INLINE vec load(const key *p) {
	vec v;
	memcpy(&v, p, sizeof v);
	return v;
}

INLINE void store(key *p, vec v) { memcpy(p, &v, sizeof v); }

// lanes_at is how many lanes of the vector at index i lie below index n.
INLINE size_t lanes_at(size_t i, size_t n) {
	ptrdiff_t rest = (ptrdiff_t)n - (ptrdiff_t)i;
	rest = rest < 0 ? 0 : rest;
	return rest < LANES ? rest : LANES;
}
