package csrc

import "unsafe"

// Number is any integer or floating-point type.
type Number interface {
	Wide | ~int8 | ~int16 | ~uint8 | ~uint16
}

// Wide is a [Number] of 32 or 64 bits. These are the types that have C kernels.
type Wide interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | ~uintptr | ~float32 | ~float64
}

// The compiler reduces each of these to a constant.

func sizeOf[T Number]() int    { return int(unsafe.Sizeof(T(0))) }
func isFloat[T Number]() bool  { return T(1)/2 != 0 }
func isSigned[T Number]() bool { return T(0)-1 < 0 }

// getBits returns the bits of x, which is Wide, extended by the top one.
func getBits[T Number](x T) int64 {
	if sizeOf[T]() == 4 {
		return int64(*(*int32)(unsafe.Pointer(&x)))
	}
	return *(*int64)(unsafe.Pointer(&x))
}

// fromBits is the inverse of getBits.
func fromBits[T Number](bits int64) T {
	if sizeOf[T]() == 4 {
		low := int32(bits)
		return *(*T)(unsafe.Pointer(&low))
	}
	return *(*T)(unsafe.Pointer(&bits))
}

// viewAsKeys returns the memory of xs as keys, which must be of the same size.
func viewAsKeys[K key, T Wide](xs []T) []K {
	return unsafe.Slice((*K)(getAddress(xs)), len(xs))
}

func getAddress[T Number](xs []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(xs)) }
