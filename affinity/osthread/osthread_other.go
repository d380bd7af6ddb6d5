//go:build !linux

package osthread

import "errors"

// Only Linux pins or names a thread, so elsewhere the main one needs no protection.
func isMainThread() bool { return false }

func requestAllCPUs() error { return errors.ErrUnsupported }
