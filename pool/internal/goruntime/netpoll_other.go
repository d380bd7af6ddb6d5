//go:build !linux

package goruntime

// IsNetworkReady returns false: only on Linux is the runtime's poller visible.
func IsNetworkReady() bool { return false }

// PollNetwork returns false, and leaves the network to the runtime's own poll.
func PollNetwork() bool { return false }

func checkPoller() error { return nil }
