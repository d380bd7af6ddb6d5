package goruntime

import (
	"unsafe"

	"github.com/forkjoin/forkjoin/asm"
)

// Attributes is the state that a go statement passes on to the new goroutine:
// the profile labels, and the bypass of [crypto/fips140.WithoutEnforcement]. It
// is one word and comparable. The zero value has neither.
//
// If the layout is unverified, the bypass is neither loaded nor stored.
type Attributes struct {
	// tagged points to the runtime's immutable label set, or one byte into it if
	// the bypass is on. Such a pointer keeps the set alive too.
	tagged unsafe.Pointer
}

// noLabels takes the place of a nil label set when the bypass is on.
var noLabels uint16

func makeAttributes(labels unsafe.Pointer, fipsBypass bool) Attributes {
	if !fipsBypass {
		return Attributes{labels}
	}
	if labels == nil {
		labels = unsafe.Pointer(&noLabels)
	}
	return Attributes{unsafe.Add(labels, 1)}
}

func (a Attributes) split() (labels unsafe.Pointer, fipsBypass bool) {
	if uintptr(a.tagged)&1 == 0 {
		return a.tagged, false
	}
	labels = unsafe.Add(a.tagged, -1)
	if labels == unsafe.Pointer(&noLabels) {
		return nil, true
	}
	return labels, true
}

// LoadAttributes returns the calling goroutine's attributes.
func LoadAttributes() Attributes { return getSelf().LoadAttributes() }

// LoadAttributes is the function LoadAttributes.
func (s Self) LoadAttributes() Attributes {
	l := getLayout()
	if l.err != nil {
		return Attributes{getProfileLabels()}
	}
	g := Goroutine(s).toPointer()
	return makeAttributes(load[unsafe.Pointer](g, l.gLabels), load[bool](g, l.gFIPSBypass))
}

// StoreAttributes replaces the calling goroutine's attributes.
//
//go:norace
func StoreAttributes(a Attributes) {
	labels, fipsBypass := a.split()
	setProfileLabels(labels)
	if l := getLayout(); l.err == nil {
		*(*bool)(unsafe.Add(asm.G(), l.gFIPSBypass)) = fipsBypass
	}
}

// Package pprof reads labels only from a context, which Go, Join and the parallel
// loops do not have. Go keeps these two functions stable for outside use
// (go.dev/issue/67401).

//go:linkname getProfileLabels runtime/pprof.runtime_getProfLabel
func getProfileLabels() unsafe.Pointer

//go:linkname setProfileLabels runtime/pprof.runtime_setProfLabel
func setProfileLabels(unsafe.Pointer)
