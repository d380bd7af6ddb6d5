//go:build !cgo || purego

package cfunc

import "unsafe"

// Available reports whether this build can call C.
const Available = false

// Call must not be called in this build.
func Call(_, _ unsafe.Pointer, _, _ int) { panic("cfunc: built without cgo") }
