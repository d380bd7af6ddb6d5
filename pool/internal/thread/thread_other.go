//go:build !linux

package thread

import (
	"errors"
	"runtime"
)

// Yield lets something else run.
func Yield() { runtime.Gosched() }

// Name needs Linux.
func Name() (string, error) { return "", errors.ErrUnsupported }

// SetName needs Linux.
func SetName(string) error { return errors.ErrUnsupported }

// CanPin returns the reason why this process may not pin threads.
func CanPin() error { return errors.ErrUnsupported }

// A StateReader needs Linux.
type StateReader struct{}

// IsSleeping needs Linux.
func (*StateReader) IsSleeping(int) (bool, error) { return false, errors.ErrUnsupported }
