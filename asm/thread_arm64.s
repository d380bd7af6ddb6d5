//go:build !purego

#include "textflag.h"

// func Pause()
//
// YIELD does nothing on cores without SMT; a pipeline flush really waits.
TEXT ·Pause(SB), NOSPLIT, $0-0
	ISB	$15
	RET

// func G() unsafe.Pointer
TEXT ·G(SB), NOSPLIT, $0-8
	MOVD	g, ret+0(FP)
	RET
