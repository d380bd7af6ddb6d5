//go:build cgo && !purego && unix && (amd64 || arm64)

#define KEY_BITS 32
#define KERNEL forkjoin_baseline_32

#include "baseline.h"

#include "algorithms.h"
