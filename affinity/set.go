// Package affinity provides sets of CPUs and pins threads to them.
//
// CPUs have the ids that Linux gives them, as in taskset and /proc/cpuinfo.
package affinity

import (
	"fmt"
	"iter"
	"math/bits"
	"strings"
)

// MaxCPU is the highest id that a Set can hold. It is eight times what Linux
// can be built for, and keeps a mistyped list from allocating gigabytes.
const MaxCPU = 1<<16 - 1

// A Set is an immutable set of CPU ids. The zero value is the empty set.
// Sets can be compared with == and used as map keys.
type Set struct {
	// CPU i is bit i%8 of byte i/8. The last byte is never zero, so that equal
	// sets have equal strings.
	bits string
}

// A bitmap is a Set under construction.
type bitmap []byte

func (b *bitmap) add(cpu int) {
	if short := cpu/8 + 1 - len(*b); short > 0 {
		*b = append(*b, make([]byte, short)...)
	}
	(*b)[cpu/8] |= 1 << (cpu % 8)
}

func (b bitmap) set() Set {
	return Set{strings.TrimRight(string(b), "\x00")}
}

// Of returns the set of the given CPUs.
// It panics if an id is negative or above [MaxCPU].
func Of(cpus ...int) Set {
	var b bitmap
	for _, cpu := range cpus {
		if cpu < 0 || cpu > MaxCPU {
			panic(fmt.Sprintf("affinity: CPU %d is outside 0-%d", cpu, MaxCPU))
		}
		b.add(cpu)
	}
	return b.set()
}

// Len returns the number of CPUs in s.
func (s Set) Len() int {
	n := 0
	for i := range len(s.bits) {
		n += bits.OnesCount8(s.bits[i])
	}
	return n
}

// Contains reports whether cpu is in s.
func (s Set) Contains(cpu int) bool {
	return cpu >= 0 && cpu/8 < len(s.bits) && s.bits[cpu/8]&(1<<(cpu%8)) != 0
}

// Equal reports whether s and t hold the same CPUs.
func (s Set) Equal(t Set) bool { return s == t }

// All yields the CPUs of s in ascending order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range len(s.bits) {
			for b := s.bits[i]; b != 0; b &= b - 1 {
				if !yield(i*8 + bits.TrailingZeros8(b)) {
					return
				}
			}
		}
	}
}

// Union returns the CPUs that are in s, in t or in both.
func (s Set) Union(t Set) Set {
	if len(s.bits) < len(t.bits) {
		s, t = t, s
	}
	b := bitmap(s.bits)
	for i := range len(t.bits) {
		b[i] |= t.bits[i]
	}
	return b.set()
}

// Intersect returns the CPUs that are in both s and t.
func (s Set) Intersect(t Set) Set {
	b := bitmap(s.bits[:min(len(s.bits), len(t.bits))])
	for i := range b {
		b[i] &= t.bits[i]
	}
	return b.set()
}

// Difference returns the CPUs that are in s and not in t.
func (s Set) Difference(t Set) Set {
	b := bitmap(s.bits)
	for i := range min(len(b), len(t.bits)) {
		b[i] &^= t.bits[i]
	}
	return b.set()
}
