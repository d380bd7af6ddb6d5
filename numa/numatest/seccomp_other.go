//go:build !linux

package numatest

import "syscall"

func isEmulated() bool { return false }

func installFilter(syscall.Errno, []string) error { return errNoSeccomp }
