//go:build cgo && !purego && unix

#define KEY_BITS 32
#define KERNEL forkjoin_avx512_32

#include "avx512.h"

#include "algorithms.h"
