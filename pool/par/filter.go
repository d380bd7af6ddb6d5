package par

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// Filter returns the elements of xs that keep accepts, in order, in a new slice.
// It calls keep once for each, balances as [For] does, and implies [Near](xs).
// Besides the result it needs one byte per element.
func Filter[S ~[]E, E any](xs S, keep func(E) bool, opts ...Option) S {
	var c call
	c.Near = getExtent(xs)
	c.init("Filter", len(xs), keep, opts)
	isKept := runMap(&c, xs, keep)

	// Below this, gathering takes a few microseconds.
	const minParallelBytes = 32 << 10
	if len(xs)*max(1, c.Near.Size) < minParallelBytes {
		out := make(S, countKept(isKept))
		gatherKept(out, xs, isKept)
		return out
	}

	c = c.getNextPass()
	size := max(computeBlockSize(len(xs), 1), minParallelBytes/8/max(1, c.Near.Size))
	c.Grain = size
	starts := make([]int, countBlocks(len(xs), size)+1)
	c.run(blocksBody(size, func(block, lo, hi int) { starts[block+1] = countKept(isKept[lo:hi]) }))
	PrefixSum(starts)
	out := makeUninitialized[E](starts[len(starts)-1])
	c = c.getNextPass()
	c.run(blocksBody(size, func(block, lo, hi int) { gatherKept(out[starts[block]:], xs[lo:hi], isKept[lo:hi]) }))
	return out
}

func viewAsBytes(flags []bool) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(flags))), len(flags))
}

func countKept(isKept []bool) int { return bytes.Count(viewAsBytes(isKept), []byte{1}) }

// gatherKept copies the kept elements of src to dst, and returns their number. It
// visits the set bits of a mask, since a branch per element would be mispredicted.
func gatherKept[E any](dst, src []E, isKept []bool) (count int) {
	flags := viewAsBytes(isKept)
	for lo := 0; lo < len(flags); lo += 64 {
		for mask := packFlags(flags[lo:min(lo+64, len(flags))]); mask != 0; mask &= mask - 1 {
			dst[count] = src[lo+bits.TrailingZeros64(mask)]
			count++
		}
	}
	return count
}

// packFlags returns the mask whose bit i is flags[i], which is 0 or 1.
func packFlags(flags []byte) (mask uint64) {
	shift := 0
	for ; len(flags) >= 8; flags, shift = flags[8:], shift+8 {
		// The product has the low bit of each byte in its top byte.
		mask |= binary.LittleEndian.Uint64(flags) * 0x0102040810204080 >> 56 << (shift & 63)
	}
	for i, flag := range flags {
		mask |= uint64(flag) << (shift + i)
	}
	return mask
}

// blocksBody returns a body, for a loop with a grain of size, that calls fn on each grain.
func blocksBody(size int, fn func(block, lo, hi int)) rangeBody {
	return func(lo, hi int) {
		for block := lo / size; lo < hi; block++ {
			end := lo + min(size, hi-lo)
			fn(block, lo, end)
			lo = end
		}
	}
}
