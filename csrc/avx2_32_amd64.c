//go:build cgo && !purego && unix

#define KEY_BITS 32
#define KERNEL forkjoin_avx2_32

#include "avx2.h"

#include "algorithms.h"
