//go:build (amd64 || arm64) && !purego && !race

package asm

import "sync/atomic"

//go:noescape
func compareAndSwap(p *atomic.Uint64, old, next uint64) bool

//go:noescape
func storeRelease(p *atomic.Uint64, x uint64)
