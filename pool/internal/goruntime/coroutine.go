package goruntime

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"
)

// A goroutine that calls the next function of an iter.Pull parks in the
// runtime's coro struct, and its thread switches to the coroutine's goroutine.
// The struct points only to the parked one. So the coroutine that runs for a
// goroutine is found from the other end: among all goroutines, the one that
// started in runtime.corostart and whose coro, a local variable of that
// function, points to it.

// A coroutineLayout has what that search needs. It is immutable.
type coroutineLayout struct {
	err error // if not nil, the other fields are invalid

	gStartPC, gStackTop, coroParked uintptr
	startEntry                      uintptr // of runtime.corostart
	forEachGoroutine                func(visit func(g unsafe.Pointer))
}

var getCoroutineLayout = sync.OnceValue(func() *coroutineLayout {
	if !LinksCoroutines() {
		return new(coroutineLayout) // no goroutine can be in CoroutineWait
	}
	var f fieldFinder
	entries := getFunctionTable().entries
	c := &coroutineLayout{
		gStartPC:   f.findOffset("uintptr", "g", "startpc"),
		gStackTop:  f.findOffset("uintptr", "g", "stktopsp"),
		coroParked: f.findOffset("runtime.guintptr", "coro", "gp"),
		startEntry: entries[coroutineStartName],
	}
	argumentSize := f.findOffset("int32", "_func", "args")
	entry := entries[forEachGoroutineName]
	switch {
	case f.err != nil:
		c.err = f.err
	case c.startEntry == 0 || entry == 0:
		c.err = fmt.Errorf("%s or %s is not linked", coroutineStartName, forEachGoroutineName)
	case load[int32](unsafe.Pointer(runtime.FuncForPC(entry)), argumentSize) != int32(wordSize):
		c.err = fmt.Errorf("%s does not take one word of arguments", forEachGoroutineName)
	default:
		// A func value points to a word that holds the entry address.
		*(**uintptr)(unsafe.Pointer(&c.forEachGoroutine)) = &entry
	}
	return c
})

// visitCallers calls visit with the first field of each struct that the
// outermost frame of coroutine points to. One is the parked goroutine; the
// others are arbitrary words, which equal no parked goroutine's address.
func (c *coroutineLayout) visitCallers(coroutine unsafe.Pointer, visit func(caller Goroutine)) {
	const frameWordCount = 8 // covers the locals of runtime.corostart
	top := load[uintptr](coroutine, c.gStackTop)
	for i := range uintptr(frameWordCount) {
		coro := tryLoadWord(top - (i+1)*wordSize)
		if caller := tryLoadWord(coro + c.coroParked); caller != 0 && caller != uintptr(coroutine) {
			visit(Goroutine(caller))
		}
	}
}

// isCoroutine reports whether g is live and started in runtime.corostart.
func (c *coroutineLayout) isCoroutine(l *layout, g unsafe.Pointer) bool {
	return load[uintptr](g, c.gStartPC) == c.startEntry && l.loadStatus(g) != gDead
}

// A coroutineIndex caches the result of the last search. A search takes no lock
// and does not stop the world, but it visits every goroutine.
type coroutineIndex struct {
	byCaller   map[Goroutine]unsafe.Pointer
	nextSearch int64 // on nanotime's clock
}

// findCoroutine returns the coroutine that runs for caller, or nil. searched is
// false if the rate limit postponed the search.
func (x *coroutineIndex) findCoroutine(l *layout, caller unsafe.Pointer) (coroutine unsafe.Pointer, searched bool) {
	c, key := getCoroutineLayout(), Goroutine(uintptr(caller))
	if cached := x.byCaller[key]; cached != nil && c.isCoroutine(l, cached) {
		isValid := false
		c.visitCallers(cached, func(g Goroutine) { isValid = isValid || g == key })
		if isValid {
			return cached, true
		}
	}
	if nanotime() < x.nextSearch {
		return nil, false
	}

	// The delay is about 20 times the cost of the search. It is counted and not
	// timed, so that a preemption does not lengthen it.
	const goroutineDelay, coroutineDelay = 200, 8000 // in nanoseconds
	var delay int64
	x.byCaller = make(map[Goroutine]unsafe.Pointer)
	c.forEachGoroutine(func(g unsafe.Pointer) {
		delay += goroutineDelay
		if c.isCoroutine(l, g) {
			delay += coroutineDelay
			c.visitCallers(g, func(caller Goroutine) { x.byCaller[caller] = g })
		}
	})
	x.nextSearch = nanotime() + delay
	return x.byCaller[key], true
}
