//go:build !unix

package csrc

import "testing"

// guarded needs no guard pages here, where there is no C to overrun a slice.
func makeGuardedSlice[T Number](_ *testing.T, n int) []T { return make([]T, n) }
