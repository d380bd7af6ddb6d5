//go:build !purego

#include "textflag.h"

// func hasRDPID() bool
TEXT ·hasRDPID(SB), NOSPLIT, $0-1
	MOVB	$0, ret+0(FP)
	XORL	AX, AX
	CPUID
	CMPL	AX, $7
	JLT	done
	MOVL	$7, AX
	XORL	CX, CX
	CPUID
	BTL	$22, CX
	SETCS	ret+0(FP)

done:
	RET

// func rdpid() uint64
TEXT ·rdpid(SB), NOSPLIT, $0-8
	RDPID	AX
	MOVQ	AX, ret+0(FP)
	RET
