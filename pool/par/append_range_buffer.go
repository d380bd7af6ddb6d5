package par

import (
	"math/bits"
	"reflect"
	"sync"
	"unsafe"
)

// A bufferPool recycles slices whose capacities are powers of two. Each capacity
// has its own free list, so the garbage collector frees the large buffers of a
// program that has gone on to small calls.
type bufferPool[E any] struct {
	freeLists   [bits.UintSize]sync.Pool // of *[]E, by the logarithm of the capacity
	hasPointers bool
}

var bufferPools sync.Map // from the reflect.Type of E to its *bufferPool[E]

func getBufferPool[E any]() *bufferPool[E] {
	t := reflect.TypeFor[E]()
	p, ok := bufferPools.Load(t)
	if !ok {
		p, _ = bufferPools.LoadOrStore(t, &bufferPool[E]{hasPointers: mayContainPointers(t)})
	}
	return p.(*bufferPool[E])
}

// getBuffer returns an empty slice with a capacity of at least minCapacity.
func (p *bufferPool[E]) getBuffer(minCapacity int) *[]E {
	const minBytes = 1 << 10
	minCapacity = max(minCapacity, countElements[E](minBytes), 1)
	sizeClass := bits.Len(uint(minCapacity - 1))
	if buffer, ok := p.freeLists[sizeClass].Get().(*[]E); ok {
		return buffer
	}
	return new(make([]E, 0, 1<<sizeClass))
}

// putBuffer recycles a result of getBuffer.
func (p *bufferPool[E]) putBuffer(buffer *[]E) {
	if p.hasPointers {
		clear(*buffer)
	}
	*buffer = (*buffer)[:0]
	p.freeLists[bits.TrailingZeros(uint(cap(*buffer)))].Put(buffer)
}

// countElements returns how many values of type E fit in byteCount bytes.
func countElements[E any](byteCount int) int { return byteCount / max(1, int(unsafe.Sizeof(*new(E)))) }

func mayContainPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return mayContainPointers(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if mayContainPointers(field.Type) {
				return true
			}
		}
		return false
	default:
		return t.Kind() > reflect.Complex128 // the kinds up to it are booleans and numbers
	}
}
