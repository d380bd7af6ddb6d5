//go:build !linux

package asm

// CPU returns -1: only Linux says which CPU runs the caller.
func CPU() int { return -1 }
