package numa

import (
	"errors"
	"os"
	"runtime/debug"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// queryPageNodes returns the node of each page, or a negative number if it has none.
func queryPageNodes(pages []uintptr) ([]int32, error) { return movePages(pages, nil) }

// movePages is move_pages(2) for this process.
func movePages(pages []uintptr, nodes []int32) (status []int32, err error) {
	status = make([]int32, len(pages))
	_, _, errno := unix.Syscall6(unix.SYS_MOVE_PAGES, 0, uintptr(len(pages)),
		uintptr(unsafe.Pointer(unsafe.SliceData(pages))), uintptr(unsafe.Pointer(unsafe.SliceData(nodes))),
		uintptr(unsafe.Pointer(unsafe.SliceData(status))), unix.MPOL_MF_MOVE)
	if errno != 0 {
		return nil, os.NewSyscallError("move_pages", errno)
	}
	return status, nil
}

// bindTemporarily moves mem's pages to node and leaves no policy on them.
// It returns EIO if some page is still elsewhere.
func bindTemporarily(mem []byte, node int) error {
	mask := makeNodeMask(node)
	mbind := func(flags uintptr) error {
		_, _, errno := unix.Syscall6(unix.SYS_MBIND, address(mem), uintptr(len(mem)),
			unix.MPOL_PREFERRED, uintptr(unsafe.Pointer(&mask[0])), mask.getMaxNode(), flags)
		if errno != 0 {
			return errno
		}
		return nil
	}
	defer func() {
		_, _, _ = unix.Syscall6(unix.SYS_MBIND, address(mem), uintptr(len(mem)), unix.MPOL_DEFAULT, 0, 0, 0)
	}()
	// MPOL_MF_STRICT alone only checks. It is needed after the move too, which
	// counts a page that overflowed to another node as a success.
	if err := mbind(unix.MPOL_MF_STRICT); !errors.Is(err, unix.EIO) {
		return err
	}
	if err := mbind(unix.MPOL_MF_MOVE); err != nil {
		return err
	}
	return mbind(unix.MPOL_MF_STRICT)
}

// populatePages gives each of mem's pages memory of its own, without changing a byte.
func populatePages(mem []byte) {
	if unix.Madvise(mem, unix.MADV_POPULATE_WRITE) == nil {
		return
	}
	// Before Linux 5.14 it takes a write. A read-only mapping is left as it is.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	for at := 0; at < len(mem); at += pageSize {
		atomic.AddUint32((*uint32)(unsafe.Pointer(&mem[at])), 0)
	}
}

// splitHugePage makes the memory around page consist of small pages. No call does
// just that, but MADV_COLD has to when it is given a part of a huge page, and all
// else it does is to age that part.
func splitHugePage(page []byte) {
	populatePages(page)
	_ = unix.Madvise(page, unix.MADV_COLD)
}
