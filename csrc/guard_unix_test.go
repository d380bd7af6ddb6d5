//go:build unix

package csrc

import (
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// makeGuardedSlice returns at least n elements between two pages that fault if touched.
func makeGuardedSlice[T Number](t *testing.T, n int) []T {
	page := os.Getpagesize()
	size := (n*sizeOf[T]()/page + 1) * page
	mem, err := unix.Mmap(-1, 0, size+2*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(mem) })
	if err := unix.Mprotect(mem[page:page+size], unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&mem[page])), size/sizeOf[T]())
}
