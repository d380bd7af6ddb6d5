package thread

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
)

// A StateReader reads the states of this process's threads from /proc. The zero
// value is ready for use, by one goroutine at a time.
//
// /proc may belong to an ancestor of the process's PID namespace, and then names
// threads by other IDs than gettid returns.
type StateReader struct {
	self        fs.FS          // /proc/self; nil before the first use
	directories map[int]string // under task/, by thread ID; nil if the two are equal
}

// IsSleeping reports whether thread id waits in the kernel, as opposed to
// running or waiting for a CPU.
func (r *StateReader) IsSleeping(id int) (bool, error) {
	if r.self == nil {
		r.open(os.DirFS("/proc/self"))
	}
	if r.directories == nil {
		return r.readState(strconv.Itoa(id))
	}
	if directory, found := r.directories[id]; found {
		sleeping, err := r.readState(directory)
		if err == nil {
			return sleeping, nil
		}
		delete(r.directories, id) // the thread has exited, and another may have its ID
	}
	r.updateDirectories()
	directory, found := r.directories[id]
	if !found {
		return false, fmt.Errorf("thread %d is not in /proc/self/task", id)
	}
	return r.readState(directory)
}

func (r *StateReader) open(self fs.FS) {
	r.self = self
	if len(r.readNamespaceIDs("status")) > 1 {
		r.directories = make(map[int]string)
	}
}

func (r *StateReader) readState(directory string) (sleeping bool, err error) {
	stat, err := fs.ReadFile(r.self, "task/"+directory+"/stat")
	if err != nil {
		return false, err
	}
	// The state follows the name, which is in parentheses and may contain more.
	state := stat[bytes.LastIndexByte(stat, ')')+1:]
	return !bytes.HasPrefix(state, []byte(" R")), nil
}

// updateDirectories adds new threads and drops those that have exited.
func (r *StateReader) updateDirectories() {
	knownIDs := make(map[string]int, len(r.directories))
	for id, directory := range r.directories {
		knownIDs[directory] = id
	}
	clear(r.directories)
	entries, _ := fs.ReadDir(r.self, "task") // the caller reports a thread that is not found
	for _, entry := range entries {
		directory := entry.Name()
		if id, found := knownIDs[directory]; found {
			r.directories[id] = directory
		} else if ids := r.readNamespaceIDs("task/" + directory + "/status"); len(ids) > 0 {
			r.directories[ids[len(ids)-1]] = directory
		}
	}
}

// readNamespaceIDs returns the IDs in a status file, from the PID namespace of
// /proc to the thread's own. It returns nil if it cannot read them.
func (r *StateReader) readNamespaceIDs(path string) []int {
	status, _ := fs.ReadFile(r.self, path)
	_, line, _ := strings.Cut(string(status), "\nNSpid:")
	line, _, _ = strings.Cut(line, "\n")
	var ids []int
	for field := range strings.FieldsSeq(line) {
		id, err := strconv.Atoi(field)
		if err != nil {
			return nil
		}
		ids = append(ids, id)
	}
	return ids
}
