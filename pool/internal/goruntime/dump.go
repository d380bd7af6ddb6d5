package goruntime

import (
	"runtime"
	"strconv"
	"strings"
)

// A stackDump reads statuses from the stack traces of all goroutines. That stops
// the world, so it is limited to a twentieth of the time.
type stackDump struct {
	goroutines map[uint64]dumpEntry // by ID; nil if this round has no dump yet
	nextDump   int64                // on nanotime's clock
	lastSize   int
}

type dumpEntry struct {
	status     Status
	coroutines []uint64 // the IDs of those that this goroutine created
}

func (d *stackDump) readStatus(id uint64) Status {
	if d.goroutines == nil {
		start := nanotime()
		if start < d.nextDump {
			return Unknown
		}
		d.goroutines = parseDump(d.captureStacks())
		end := nanotime()
		d.nextDump = end + 20*(end-start)
	}
	return resolveStatus(d.goroutines, id)
}

func (d *stackDump) captureStacks() string {
	for size := max(2*d.lastSize, 16<<10); ; size *= 4 {
		buffer := make([]byte, size)
		d.lastSize = runtime.Stack(buffer, true)
		if d.lastSize < size {
			return string(buffer[:d.lastSize])
		}
	}
}

// resolveStatus returns the status of goroutine id, or of the coroutine that
// runs for it. A dump shows who created a coroutine but not who called it, so
// the status is RuntimeWait if id created none that is active.
func resolveStatus(goroutines map[uint64]dumpEntry, id uint64) Status {
	entry, found := goroutines[id]
	if !found {
		return Unknown
	}
	if entry.status != CoroutineWait {
		return entry.status
	}
	for _, coroutine := range entry.coroutines {
		if status := resolveStatus(goroutines, coroutine); status != RuntimeWait {
			return status
		}
	}
	return RuntimeWait
}

// parseDump reads traces that start with a line such as "goroutine 7 [chan
// receive, locked to thread]:". A system call is RuntimeWait, since a trace does
// not name its thread.
func parseDump(dump string) map[uint64]dumpEntry {
	goroutines := make(map[uint64]dumpEntry)
	coroutines := make(map[uint64][]uint64) // by creator
	for trace := range strings.SplitSeq(dump, "\n\n") {
		header, frames, _ := strings.Cut(trace, "\n")
		id, ok := parseGoroutineID(header)
		if !ok {
			continue
		}
		_, text, _ := strings.Cut(header, "[")
		status := parseStatus(text)
		if status == semaphoreWait {
			status = RuntimeWait
			if strings.Contains(frames, semaphoreEntryPoint) {
				status = SyncWait
			}
		}
		goroutines[id] = dumpEntry{status: status}

		_, creation, _ := strings.Cut(frames, "\ncreated by ")
		function, creator, _ := strings.Cut(creation, " in ")
		if creatorID, ok := parseGoroutineID(creator); ok && strings.HasPrefix(function, "iter.Pull") {
			coroutines[creatorID] = append(coroutines[creatorID], id)
		}
	}
	for id, created := range coroutines {
		if entry, found := goroutines[id]; found {
			goroutines[id] = dumpEntry{entry.status, created}
		}
	}
	return goroutines
}

// parseGoroutineID parses the start of text, such as "goroutine 7 ".
func parseGoroutineID(text string) (id uint64, ok bool) {
	text, ok = strings.CutPrefix(text, "goroutine ")
	end := strings.IndexAny(text, " \n")
	if !ok || end < 0 {
		return 0, false
	}
	id, err := strconv.ParseUint(text[:end], 10, 64)
	return id, err == nil
}
