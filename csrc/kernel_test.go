package csrc

import (
	"strings"
	"testing"

	"github.com/forkjoin/forkjoin/numa/numatest"
)

func TestBestKernelIsTheDefault(t *testing.T) {
	ks := Kernels()
	if actual, expected := Active(), ks[len(ks)-1]; actual != expected || haveC == (actual == Go) {
		t.Errorf("Active() = %v of %v, built with C: %t", actual, ks, haveC)
	}
}

func TestUseRejectsAMissingKernel(t *testing.T) {
	before := Active()
	for _, k := range []Kernel{-1, best() + 1} {
		err := Use(k)
		if err == nil || !strings.Contains(err.Error(), k.String()) || !strings.Contains(err.Error(), "[go") {
			t.Errorf("Use(%v) = %v, expected an error that names it and the choices", k, err)
		}
	}
	if Active() != before {
		t.Errorf("Active() changed from %v to %v", before, Active())
	}
}

func TestGODEBUGDisablesKernels(t *testing.T) {
	for feature, limit := range map[string]Kernel{"all": Baseline, "avx2": Baseline, "avx512f": AVX2} {
		t.Run(feature, func(t *testing.T) {
			isChild := numatest.Subprocess(t, "GODEBUG=cpu."+feature+"=off")
			if isChild && Active() > limit {
				t.Errorf("Active() = %v with cpu.%s=off, expected at most %v", Active(), feature, limit)
			}
		})
	}
}
