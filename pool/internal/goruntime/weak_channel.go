package goruntime

import (
	"runtime"
	"unsafe"
	"weak"
)

// A WeakChannel refers to a channel without keeping it reachable. It relies on a
// channel being a pointer to one heap object, which package reflect also exposes.
type WeakChannel struct{ pointer weak.Pointer[byte] }

func getAddress(ch chan struct{}) *byte { return *(**byte)(unsafe.Pointer(&ch)) }

// MakeWeakChannel returns a weak reference to ch, and arranges for cleanup(arg) to
// run once ch is unreachable, as [runtime.AddCleanup] does.
func MakeWeakChannel[T any](ch chan struct{}, cleanup func(T), arg T) WeakChannel {
	runtime.AddCleanup(getAddress(ch), cleanup, arg)
	return WeakChannel{weak.Make(getAddress(ch))}
}

// Value returns the channel, or nil if it has been collected or c is zero.
func (c WeakChannel) Value() chan struct{} {
	address := c.pointer.Value()
	return *(*chan struct{})(unsafe.Pointer(&address))
}
