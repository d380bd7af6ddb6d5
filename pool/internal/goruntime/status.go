package goruntime

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"
)

// A Status is what a goroutine was doing when it was sampled.
//
// A thread's CPU clock cannot tell: it also stops while the thread waits for a
// CPU or its goroutine for a P, and most goroutines have no thread.
type Status uint8

const (
	Running       Status = iota // running or runnable
	RuntimeWait                 // waiting for the runtime, such as the garbage collector, or undecidable
	SyncWait                    // waiting on a channel, a select, a type of package sync or a file's lock
	ExternalWait                // sleeping, or waiting for network I/O
	Syscall                     // in a system call or in C
	CoroutineWait               // in the next or stop function of an iter.Pull
	Unknown                     // not sampled

	// semaphoreWait is SyncWait or RuntimeWait, depending on the stack: a file's lock
	// and the start of a garbage collection have the same wait reason.
	semaphoreWait
)

// String returns the name of the constant.
func (s Status) String() string {
	return [...]string{"Running", "RuntimeWait", "SyncWait", "ExternalWait", "Syscall", "CoroutineWait", "Unknown", "semaphoreWait"}[s]
}

// ReadStatus returns the status of g without a system call. It returns Unknown
// if g is 0, or if the layout or the wait reasons are unverified.
func ReadStatus(g Goroutine) Status {
	l := getLayout()
	if l.err != nil || g == 0 {
		return Unknown
	}
	return l.readStatus(g.toPointer())
}

func (l *layout) readStatus(g unsafe.Pointer) Status {
	switch l.loadStatus(g) {
	case gRunnable, gRunning, gCopyStack, gPreempted:
		return Running
	case gSyscall:
		return Syscall
	case gWaiting, gLeaked:
		status := getWaitReasons().statuses[load[uint8](g, l.gWaitReason)]
		if status == semaphoreWait {
			return l.classifySemaphoreWait(g)
		}
		return status
	}
	return RuntimeWait
}

// classifySemaphoreWait follows the frame pointers of g, which is parked, to
// the function that acquires the semaphore.
func (l *layout) classifySemaphoreWait(g unsafe.Pointer) Status {
	const maxDepth = 3 // the callers of gopark, goparkunlock and semacquire1
	frame := load[uintptr](g, l.gFramePointer)
	for range maxDepth {
		returnAddress := tryLoadWord(frame + wordSize)
		if strings.Contains(runtime.FuncForPC(returnAddress-1).Name(), semaphoreEntryPoint) {
			return SyncWait
		}
		frame = tryLoadWord(frame)
	}
	return RuntimeWait
}

// semaphoreEntryPoint is in the names of the functions through which other
// packages, such as internal/poll, acquire a semaphore.
const semaphoreEntryPoint = ".runtime_Semacquire"

// statusPrefixes classifies the text that a stack trace shows for a goroutine:
// its wait reason, or else its status. Variants, such as "select (durable)" in
// a bubble, have a suffix.
var statusPrefixes = [...]struct {
	prefix string
	status Status
}{
	{"chan ", SyncWait}, {"select", SyncWait}, {"sync.", SyncWait}, {"semacquire", semaphoreWait},
	{"sleep", ExternalWait}, {"IO wait", ExternalWait}, {"coroutine", CoroutineWait},
	{"synctest.", SyncWait}, {"preempted", Running}, {"runn", Running}, {"copystack", Running},
}

func parseStatus(text string) Status {
	for _, p := range statusPrefixes {
		if strings.HasPrefix(text, p.prefix) {
			return p.status
		}
	}
	return RuntimeWait
}

// waitReasons has the Status for each value of g.waitreason.
type waitReasons struct {
	statuses [256]Status // all Unknown if err is not nil
	err      error
}

var getWaitReasons = sync.OnceValue(func() *waitReasons {
	names, err := listWaitReasons()
	reasons := &waitReasons{err: err}
	for reason := range reasons.statuses {
		reasons.statuses[reason] = Unknown
		if err == nil {
			reasons.statuses[reason] = parseStatus(names[reason])
		}
	}
	return reasons
})

// listWaitReasons returns the runtime's name for each of the 256 wait reasons.
func listWaitReasons() ([]string, error) {
	var f fieldFinder
	field := f.findField("g", "waitreason")
	if f.err != nil {
		return nil, f.err
	}
	reason := reflect.New(field.Type)
	stringer, ok := reflect.TypeAssert[fmt.Stringer](reason)
	// To call a method that the linker has dropped is a fatal error.
	if !ok || field.Type.Kind() != reflect.Uint8 || getFunctionTable().entries[waitReasonStringName] == 0 {
		return nil, errors.New("runtime.waitReason is not a uint8 with a linked String method")
	}
	names := make([]string, 256)
	for value := range names {
		reason.Elem().SetUint(uint64(value))
		names[value] = stringer.String()
	}
	for _, expected := range []string{"chan receive", "chan send", "select", "sync.Mutex.Lock", "semacquire", "sleep", "IO wait", "coroutine"} {
		if !slices.Contains(names, expected) {
			return nil, fmt.Errorf("no wait reason is named %q", expected)
		}
	}
	return names, nil
}
