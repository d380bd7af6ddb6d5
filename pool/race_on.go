//go:build race

package pool

// checkEveryFork makes each fork verify that it is on its Worker's goroutine.
const checkEveryFork = true
