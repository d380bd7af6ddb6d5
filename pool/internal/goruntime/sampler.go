package goruntime

import (
	"unsafe"

	"github.com/forkjoin/forkjoin/pool/internal/thread"
)

// A Sampler reads goroutines' statuses in rounds, more precisely and more slowly
// than [ReadStatus]. The zero value is ready for use, by one goroutine at a time.
type Sampler struct {
	dump       stackDump
	coroutines coroutineIndex
	threads    thread.StateReader
}

// Reset starts a round.
func (s *Sampler) Reset() { s.dump.goroutines = nil }

// ReadStatus returns the status of g. It differs from the function [ReadStatus]:
//
//   - It returns Syscall only if the thread sleeps in the kernel. A call that
//     uses the CPU is Running, and one that /proc does not show is RuntimeWait.
//   - In place of CoroutineWait it returns the status of the coroutine that runs for g.
//   - Where a check has failed it uses a dump of all stacks, at most one a round.
//
// It returns Unknown when a rate limit postpones a dump or a search for a coroutine.
func (s *Sampler) ReadStatus(g Goroutine) Status {
	l := getLayout()
	switch {
	case g == 0:
		return Unknown
	case l.err != nil:
		return s.dump.readStatus(uint64(g))
	}
	current := g.toPointer()
	for range maxCoroutineDepth {
		status := l.readStatus(current)
		switch {
		case status == Syscall:
			return s.readSyscallStatus(l, current)
		case status == Unknown, status == CoroutineWait && getCoroutineLayout().err != nil:
			return s.dump.readStatus(load[uint64](current, l.gID))
		case status != CoroutineWait:
			return status
		}
		coroutine, searched := s.coroutines.findCoroutine(l, current)
		switch {
		case coroutine != nil:
			current = coroutine
		case l.readStatus(current) != CoroutineWait:
			return Running // the coroutine has just yielded
		case searched:
			return RuntimeWait
		default:
			return Unknown
		}
	}
	return RuntimeWait
}

// maxCoroutineDepth bounds a walk through nested coroutines, whose links are
// read at different times and so may form a cycle.
const maxCoroutineDepth = 1024

// readSyscallStatus asks the kernel about the thread of g, which was in a system call.
func (s *Sampler) readSyscallStatus(l *layout, g unsafe.Pointer) Status {
	m := load[unsafe.Pointer](g, l.gM)
	if m == nil {
		return Running
	}
	sleeping, err := s.threads.IsSleeping(int(load[uint64](m, l.mThreadID)))
	switch {
	case l.loadStatus(g) != gSyscall:
		return Running // the call returned, and its thread may now be idle
	case err != nil:
		return RuntimeWait
	case sleeping:
		return Syscall
	}
	return Running
}
