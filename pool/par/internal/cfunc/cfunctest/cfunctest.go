//go:build cgo && !purego

// Package cfunctest has a C function for tests, which cannot use cgo themselves.
package cfunctest

/*
#include <stddef.h>
#include <stdint.h>

void add_squares(void *arg, size_t lo, size_t hi) {
	int64_t *xs = arg;
	for (size_t i = lo; i < hi; i++)
		xs[i] += (int64_t)i * (int64_t)i;
}
*/
import "C"

import "unsafe"

// AddSquares returns a C function that adds i*i to element i of an int64 array.
func AddSquares() unsafe.Pointer { return C.add_squares }
