// Package osthread borrows one of the runtime's threads and returns it unchanged.
// It serves packages numa and pool, and is not meant for other programs.
//
// It never terminates a thread: the kernel would send the Pdeathsig of every
// child process that any goroutine had started from it. It never lends the main
// thread, whose name and affinity stand for the whole process.
package osthread

import "runtime"

// Lock locks the calling goroutine to its thread and returns true. On the main
// thread it returns false and leaves the goroutine's lock count unchanged.
func Lock() (ok bool) {
	runtime.LockOSThread()
	if isMainThread() {
		runtime.UnlockOSThread()
		return false
	}
	return true
}

// RunLocked runs fn locked to a thread other than the main one, and undoes that
// lock however fn ends. A lock that fn adds and leaves terminates the thread, as
// it does for any goroutine.
//
// Call it as the body of a new goroutine: on the main thread it starts another
// goroutine for fn, and returns without waiting for it.
func RunLocked(fn func()) { runLocked(fn, func() {}) }

func runLocked(fn, onLocked func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	onLocked()
	if !isMainThread() {
		fn()
		return
	}
	// Hold the main thread until the new goroutine has locked another.
	locked := make(chan struct{})
	go runLocked(fn, func() { close(locked) })
	<-locked
}
