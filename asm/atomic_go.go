//go:build !(amd64 || arm64) || purego || race

package asm

import "sync/atomic"

func compareAndSwap(p *atomic.Uint64, old, next uint64) bool { return p.CompareAndSwap(old, next) }

func storeRelease(p *atomic.Uint64, x uint64) { p.Store(x) }
