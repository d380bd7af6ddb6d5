package cmpsort

// These functions are generic only so that they are inlined. The sorts are compiled
// in the package that calls par, and that sees the bodies of this package's generic
// functions, but not of the others.

// getSignBit returns 1 if c < 0, and else 0.
func getSignBit[I int](c I) uint64 { return uint64(c) >> 63 }

// getSignMask returns -1 if c < 0, and else 0.
func getSignMask[I int](c I) int { return int(int64(c) >> 63) }

// selectIndex returns yes if mask is -1, and no if it is 0.
func selectIndex[I int](mask, yes, no I) I { return no ^ (yes^no)&mask }

// makeMask returns a word with its low bitCount bits set.
func makeMask[I int](bitCount I) uint64 { return 1<<uint(bitCount) - 1 }
