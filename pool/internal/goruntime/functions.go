package goruntime

import (
	"errors"
	"reflect"
	"runtime"
	"slices"
	"sync"
)

// Functions that the linker may drop, and whose presence matters.
const (
	coroutineStartName   = "runtime.corostart"
	coroutineSwitchName  = "runtime.coroswitch_m"
	forEachGoroutineName = "runtime.forEachGRace"
	waitReasonStringName = "runtime.(*waitReason).String"
)

// A functionTable has the entry addresses of those of the functions above that
// the program links.
type functionTable struct {
	entries map[string]uintptr
	err     error // if not nil, a function that entries lacks may still be linked
}

// getFunctionTable walks the text segment backward, one function at a time. The
// linker places a package after those that it imports, so a walk that starts in
// package sync passes all of package runtime and little else.
var getFunctionTable = sync.OnceValue(func() functionTable {
	// Every program has these, from source files on both sides of coro.go. Finding
	// them in this order confirms that the walk covered the runtime.
	expectedLandmarks := []string{"runtime.traceback1", "runtime.semacquire1", "runtime.newproc1", "runtime.mallocinit", "runtime.chanrecv"}
	var landmarks []string
	table := functionTable{entries: make(map[string]uintptr)}
	start := reflect.ValueOf((*sync.WaitGroup).Wait).Pointer()
	for function := runtime.FuncForPC(start); function != nil; function = runtime.FuncForPC(function.Entry() - 1) {
		// At any address but the entry, the name may be that of an inlined call.
		switch name := runtime.FuncForPC(function.Entry()).Name(); name {
		case coroutineStartName, coroutineSwitchName, forEachGoroutineName, waitReasonStringName:
			table.entries[name] = function.Entry()
		default:
			if slices.Contains(expectedLandmarks, name) {
				landmarks = append(landmarks, name)
			}
		}
	}
	if !slices.Equal(landmarks, expectedLandmarks) {
		table.err = errors.New("the runtime's functions are not in the expected order")
	}
	return table
})

// LinksCoroutines reports whether the program may call [iter.Pull] or
// [iter.Pull2], which crash if a coroutine moves between goroutines that differ
// in their thread locks. It returns true if it cannot tell.
func LinksCoroutines() bool {
	table := getFunctionTable()
	return table.err != nil || table.entries[coroutineSwitchName] != 0 || table.entries[coroutineStartName] != 0
}
