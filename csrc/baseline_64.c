//go:build cgo && !purego && unix && (amd64 || arm64)

#define KEY_BITS 64
#define KERNEL forkjoin_baseline_64

#include "baseline.h"

#include "algorithms.h"
