//go:build !linux

package affinity

import (
	"errors"
	"runtime"
)

func processCPUs() (Set, error) {
	var b bitmap
	for cpu := range runtime.NumCPU() {
		b.add(cpu)
	}
	return b.set(), nil
}

func threadCPUs() (Set, error) { return processCPUs() }

func pin(Set) error { return errors.ErrUnsupported }
