//go:build cgo && !purego

package cfunc

/*
#cgo CFLAGS: -fno-omit-frame-pointer

#include <stddef.h>

typedef void (*range_func)(void *arg, size_t lo, size_t hi);

static void call(range_func fn, void *arg, size_t lo, size_t hi) { fn(arg, lo, hi); }
*/
import "C"

import "unsafe"

// Available reports whether this build can call C.
const Available = true

// Call calls fn(arg, lo, hi), which may itself call back into Go.
func Call(fn, arg unsafe.Pointer, lo, hi int) {
	C.call(C.range_func(fn), arg, C.size_t(lo), C.size_t(hi))
}
