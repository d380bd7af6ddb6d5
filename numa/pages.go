package numa

import (
	"iter"
	"os"
	"slices"
	"unsafe"
)

var (
	pageSize = os.Getpagesize()

	// A transparent huge page is what one page of 8-byte table entries maps.
	hugePageSize = pageSize / 8 * pageSize
)

// pageBatch bounds the pages in one system call, and so both the memory for its
// arguments and the time for which it locks the address space.
const pageBatch = 4096

func sizeOf[T any]() int { return int(unsafe.Sizeof(*(*T)(nil))) }

// bytesOf returns the memory of xs. T may hold pointers, so nothing may be
// changed through the result.
func bytesOf[T any](xs []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(xs))), len(xs)*sizeOf[T]())
}

func address(mem []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(mem))) }

// countBytesToBoundary returns the bytes from mem's start up to a multiple of unit.
func countBytesToBoundary(mem []byte, unit int) int { return int(-address(mem) % uintptr(unit)) }

// trimToPages returns the pages that mem shares with nothing else.
func trimToPages(mem []byte) []byte {
	mem = mem[min(countBytesToBoundary(mem, pageSize), len(mem)):]
	return mem[:len(mem)/pageSize*pageSize]
}

// A layout divides whole pages among targets.
type layout struct {
	mem     []byte
	targets []target
	blocks  []int // page numbers, as from divideBlocks; nil if striped
	stripe  int   // bytes
}

func newLayout(mem []byte, targets []target, p Policy) layout {
	l := layout{mem: mem, targets: targets}
	switch {
	case p.kind != interleaved || len(targets) == 1:
		l.blocks = divideBlocks(targets, len(mem)/pageSize)
	case len(mem)/hugePageSize >= 8*len(targets):
		l.stripe = hugePageSize
	default:
		l.stripe = pageSize
	}
	return l
}

// share yields the chunks that go to target i.
func (l layout) share(i int) iter.Seq[[]byte] {
	if l.blocks != nil {
		return slices.Chunk(l.mem[l.blocks[i]*pageSize:l.blocks[i+1]*pageSize], pageBatch*pageSize)
	}
	return func(yield func([]byte) bool) {
		// Stripes are aligned as huge pages are, so the first may be short.
		origin := -int(address(l.mem) % uintptr(l.stripe))
		for lo := origin + i*l.stripe; lo < len(l.mem); lo += len(l.targets) * l.stripe {
			if !yield(l.mem[max(lo, 0):min(lo+l.stripe, len(l.mem))]) {
				return
			}
		}
	}
}

// cuts returns ascending offsets, from 0 to len(l.mem), such that every huge page
// that does not belong wholly to one target has a cut inside it.
func (l layout) cuts() []int {
	cuts := []int{0}
	for _, page := range l.blocks {
		cuts = append(cuts, page*pageSize)
	}
	if l.stripe == pageSize {
		for at := hugePageSize / 2; at < len(l.mem); at += hugePageSize / 2 {
			cuts = append(cuts, at)
		}
	}
	return slices.Compact(append(cuts, len(l.mem)))
}
