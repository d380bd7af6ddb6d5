//go:build guest && linux

package numa_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The guest tests get their facts from the kernel, through these, and not from
// the package under test.

// readPageNodes returns the node of every page that xs touches, or -1.
func readPageNodes[T any](t *testing.T, xs []T) []int {
	t.Helper()
	var pages []uintptr
	lo := uintptr(unsafe.Pointer(&xs[0]))
	for p := lo &^ uintptr(page-1); p < lo+uintptr(len(xs))*unsafe.Sizeof(xs[0]); p += uintptr(page) {
		pages = append(pages, p)
	}
	status := make([]int32, len(pages))
	_, _, errno := unix.Syscall6(unix.SYS_MOVE_PAGES, 0, uintptr(len(pages)),
		uintptr(unsafe.Pointer(&pages[0])), 0, uintptr(unsafe.Pointer(&status[0])), 0)
	nodes := make([]int, len(pages))
	for i := range nodes {
		nodes[i] = max(int(status[i]), -1)
		if errno != 0 { // refused: get_mempolicy tells the same, a page at a time
			nodes[i] = getMempolicy(t, pages[i], unix.MPOL_F_NODE|unix.MPOL_F_ADDR)
		}
	}
	return nodes
}

func getMempolicy(t *testing.T, addr, flags uintptr) int {
	t.Helper()
	var answer int32
	if _, _, errno := unix.Syscall6(unix.SYS_GET_MEMPOLICY, uintptr(unsafe.Pointer(&answer)), 0, 0, addr, flags, 0); errno != 0 {
		t.Fatal("get_mempolicy: ", errno)
	}
	return int(answer)
}

func getcpu(t *testing.T) (cpu, node int) {
	var c, n uint32
	if _, _, errno := unix.Syscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&c)), uintptr(unsafe.Pointer(&n)), 0); errno != 0 {
		t.Error("getcpu: ", errno)
	}
	return int(c), int(n)
}

// checkNoPolicyOrPin fails if any mapping has a memory policy, or any thread a pin.
func checkNoPolicyOrPin(t *testing.T) {
	t.Helper()
	maps, err := os.ReadFile("/proc/self/numa_maps")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(maps) {
		if string(bytes.Fields(line)[1]) != "default" {
			t.Errorf("a policy is left: %s", line)
		}
	}
	if mode := getMempolicy(t, 0, 0); mode != unix.MPOL_DEFAULT {
		t.Errorf("the thread has policy %d", mode)
	}
	cpus := func(status string) []byte {
		text, _ := os.ReadFile(status) // the thread may have ended
		return cpusAllowed.Find(text)
	}
	expected := cpus("/proc/self/status")
	threads, _ := filepath.Glob("/proc/self/task/*/status")
	for _, status := range threads {
		if actual := cpus(status); actual != nil && !bytes.Equal(actual, expected) {
			t.Errorf("%s has %s, and the process %s", status, actual, expected)
		}
	}
}

var cpusAllowed = regexp.MustCompile(`Cpus_allowed_list:.*`)

// disableBalancing keeps the kernel from moving or hiding pages during the test.
// The caller has checked that this is the guest.
func disableBalancing(t *testing.T) {
	t.Helper()
	for name, off := range map[string]string{
		"/proc/sys/kernel/numa_balancing":                              "0",
		"/sys/kernel/mm/transparent_hugepage/khugepaged/pages_to_scan": "1",
	} {
		before, err := os.ReadFile(name)
		if err == nil {
			err = os.WriteFile(name, []byte(off), 0)
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = os.WriteFile(name, before, 0) })
	}
}

// mapUntouched returns memory that has no pages yet.
func mapUntouched(t *testing.T, size int) []byte {
	t.Helper()
	mem, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(mem) })
	return mem
}
