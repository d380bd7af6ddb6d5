//go:build !purego && !race

#include "textflag.h"

// func compareAndSwap(p *atomic.Uint64, old, next uint64) bool
TEXT ·compareAndSwap(SB), NOSPLIT, $0-25
	MOVD	p+0(FP), R0
	MOVD	old+8(FP), R1
	MOVD	next+16(FP), R2
	MOVBU	·hasLSE(SB), R3
	CBZ	R3, exclusive
	MOVD	R1, R3
	CASALD	R3, (R0), R2
	CMP	R1, R3
	B	done

exclusive:
	LDAXR	(R0), R3
	CMP	R1, R3
	BNE	done
	STLXR	R2, (R0), R3
	CBNZ	R3, exclusive

done:
	CSET	EQ, R0
	MOVB	R0, ret+24(FP)
	RET

// func storeRelease(p *atomic.Uint64, x uint64)
TEXT ·storeRelease(SB), NOSPLIT, $0-16
	MOVD	p+0(FP), R0
	MOVD	x+8(FP), R1
	STLR	R1, (R0)
	RET
