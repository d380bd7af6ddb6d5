package goruntime

import (
	"fmt"
	"reflect"
	"runtime/debug"
	"sync/atomic"
	"unsafe"
)

// Go keeps these two functions stable for outside use (go.dev/issue/67401).

//go:linkname typesByString reflect.typesByString
func typesByString(name string) []unsafe.Pointer

//go:linkname toType reflect.toType
func toType(descriptor unsafe.Pointer) reflect.Type

// A fieldFinder looks up fields of the runtime's structs, and keeps the first
// error so that a series of lookups needs one check.
type fieldFinder struct{ err error }

// findField returns a field of the struct type runtime.typeName, with its
// offset from the start of that struct. path has a name for each level of nesting.
func (f *fieldFinder) findField(typeName string, path ...string) reflect.StructField {
	if f.err != nil {
		return reflect.StructField{}
	}
	descriptors := typesByString("*runtime." + typeName)
	if len(descriptors) == 0 {
		f.err = fmt.Errorf("type runtime.%s has no descriptor", typeName)
		return reflect.StructField{}
	}
	field := reflect.StructField{Type: toType(descriptors[0]).Elem()}
	for _, name := range path {
		parent, found := field, false
		if parent.Type.Kind() == reflect.Struct {
			field, found = parent.Type.FieldByName(name)
		}
		if !found || len(field.Index) != 1 {
			f.err = fmt.Errorf("type %v has no field %s", parent.Type, name)
			return reflect.StructField{}
		}
		field.Offset += parent.Offset
	}
	return field
}

// findOffset returns the offset of a field whose type must print as fieldType.
func (f *fieldFinder) findOffset(fieldType, typeName string, path ...string) uintptr {
	field := f.findField(typeName, path...)
	if f.err == nil && field.Type.String() != fieldType {
		f.err = fmt.Errorf("field %s of runtime.%s has type %v, expected %s", field.Name, typeName, field.Type, fieldType)
	}
	return field.Offset
}

// The load functions read the runtime's memory without its locks, so a result
// may be stale. The race detector does not see the runtime's synchronization.

//go:norace
//go:nocheckptr
func load[T any](base unsafe.Pointer, offset uintptr) T { return *(*T)(unsafe.Add(base, offset)) }

// loadAcquire is ordered before the caller's later loads.
//
//go:norace
//go:nocheckptr
func loadAcquire(base unsafe.Pointer, offset uintptr) uint32 {
	return atomic.LoadUint32((*uint32)(unsafe.Add(base, offset)))
}

// tryLoadWord returns the word at address, or 0 if address is not readable. It
// is for addresses found on another goroutine's stack, which may have moved.
// The address never has a pointer type in a place that the garbage collector
// scans precisely, since it may point into free memory.
//
//go:norace
//go:nocheckptr
func tryLoadWord(address uintptr) (word uintptr) {
	if address == 0 || address%wordSize != 0 {
		return 0
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }() // a fault leaves word 0
	return **(**uintptr)(unsafe.Pointer(&address))
}

const wordSize = unsafe.Sizeof(uintptr(0))
