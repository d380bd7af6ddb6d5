package csrc

// A key is a signed integer that stands for an element of the same size.
type key interface{ int32 | int64 }

// An order maps the bits of an element one to one onto a key that compares as
// the element does, so that one algorithm serves every type of a size: toggle
// the bits of flip if the top bit is set, then add bias, wrapping around.
//
// Signed integers need neither. Unsigned ones are biased by the top bit. For
// floats, flipping the magnitude of negative numbers gives
//
//	-NaN < -Inf < ... < -0 < +0 < ... < +Inf < +NaN
//
// and a bias of the number of NaNs of one sign carries those at one end round
// to the other.
type order struct{ flip, bias int64 }

// getOrder returns the order of T, which is Wide, with NaNs first.
func getOrder[T Number]() order {
	top, nans := int64(-1<<63), int64(1<<52-1)
	if sizeOf[T]() == 4 {
		top, nans = -1<<31, 1<<23-1
	}
	switch {
	case isFloat[T]():
		return order{flip: ^top, bias: nans}
	case isSigned[T]():
		return order{}
	default:
		return order{bias: top}
	}
}

// nansLast returns o with NaNs greater than everything else.
func (o order) nansLast() order {
	if o.flip != 0 {
		o.bias = -o.bias
	}
	return o
}

func toKey[K key](bits K, o order) K { return flipNegative(bits, o) + K(o.bias) }
func fromKey[K key](k K, o order) K  { return flipNegative(k-K(o.bias), o) }

func flipNegative[K key](x K, o order) K {
	return x ^ K(int64(x)>>63&o.flip)
}

// getKey returns the key of x.
func getKey[T Number](x T, o order) int64 {
	if sizeOf[T]() == 4 {
		return int64(toKey(int32(getBits(x)), o))
	}
	return toKey(getBits(x), o)
}

// getValue is the inverse of getKey.
func getValue[T Number](k int64, o order) T {
	if sizeOf[T]() == 4 {
		return fromBits[T](int64(fromKey(int32(k), o)))
	}
	return fromBits[T](fromKey(k, o))
}

// toKeys replaces the bits of each element with its key.
func toKeys[K key](xs []K, o order) {
	if o != (order{}) {
		for i, x := range xs {
			xs[i] = toKey(x, o)
		}
	}
}

// fromKeys undoes toKeys.
func fromKeys[K key](ks []K, o order) {
	if o != (order{}) {
		for i, k := range ks {
			ks[i] = fromKey(k, o)
		}
	}
}
