//go:build cgo && !purego && unix

#define KEY_BITS 64
#define KERNEL forkjoin_avx512_64

#include "avx512.h"

#include "algorithms.h"
