package par

import (
	"unsafe"

	"github.com/forkjoin/forkjoin/pool/par/internal/cfunc"
)

// RangeC is [Range] with a body written in C. It makes one cgo call for each
// chunk of [0, n), to
//
//	void fn(void *arg, size_t lo, size_t hi);
//
// In a file that imports "C", C.name is the address of a function that is not
// static. Several threads call fn at once, so it must be thread-safe. The rules
// of cgo apply to arg: if it points to Go memory that holds Go pointers, pin
// what they point to with a [runtime.Pinner].
//
// A cgo call takes some 30 ns. If an index takes much less, pass a [Grain].
// RangeC panics in a program built without cgo or with the purego tag.
func RangeC(n int, fn, arg unsafe.Pointer, opts ...Option) {
	if !cfunc.Available {
		panic("par.RangeC: needs a build with CGO_ENABLED=1 and without the purego tag")
	}
	if fn == nil {
		panic("par.RangeC: nil function")
	}
	body := func(lo, hi int) { cfunc.Call(fn, arg, lo, hi) }
	var c call
	c.init("RangeC", n, body, opts)
	c.CallSite = uintptr(fn) // each C function has its own cost estimate
	c.run(rangeBody(body))
}
