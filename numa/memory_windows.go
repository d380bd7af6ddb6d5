package numa

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// memoryStatus is MEMORYSTATUSEX.
type memoryStatus struct {
	length        uint32
	_             uint32
	totalPhysical uint64
	_             [6]uint64
}

// readTotalMemory returns the bytes of physical memory, or 0 if they are unknown.
func readTotalMemory() uint64 {
	status := memoryStatus{length: uint32(unsafe.Sizeof(memoryStatus{}))}
	procedure := windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx")
	succeeded, _, _ := procedure.Call(uintptr(unsafe.Pointer(&status)))
	if succeeded == 0 {
		return 0
	}
	return status.totalPhysical
}
