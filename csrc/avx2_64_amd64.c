//go:build cgo && !purego && unix

#define KEY_BITS 64
#define KERNEL forkjoin_avx2_64

#include "avx2.h"

#include "algorithms.h"
