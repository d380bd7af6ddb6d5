//go:build !purego && !race

#include "textflag.h"

// func compareAndSwap(p *atomic.Uint64, old, next uint64) bool
TEXT ·compareAndSwap(SB), NOSPLIT, $0-25
	MOVQ	p+0(FP), BX
	MOVQ	old+8(FP), AX
	MOVQ	next+16(FP), CX
	LOCK
	CMPXCHGQ	CX, (BX)
	SETEQ	ret+24(FP)
	RET

// func storeRelease(p *atomic.Uint64, x uint64)
//
// Every x86 store is a release.
TEXT ·storeRelease(SB), NOSPLIT, $0-16
	MOVQ	p+0(FP), BX
	MOVQ	x+8(FP), AX
	MOVQ	AX, (BX)
	RET
