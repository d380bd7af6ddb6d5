package goruntime

import (
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/forkjoin/forkjoin/asm"
)

// A failure here means that a release of Go has changed what this package reads.
// Pools still work, through the fallbacks.
func TestEveryCheckPasses(t *testing.T) {
	var expected []string
	if asm.G() == nil {
		expected = []string{"goroutine layout: this build has no assembly"}
	}
	if missing := Missing(); !slices.Equal(missing, expected) {
		t.Errorf("Missing() on %s = %q, expected %q", runtime.Version(), missing, expected)
	}
}

func TestFailedCheckIsReported(t *testing.T) {
	g := CurrentGoroutine(asm.Goroutine())
	failLayoutCheck(t)
	if missing := Missing(); !slices.Contains(missing, "goroutine layout: disabled by the test") {
		t.Errorf("Missing() = %q, expected the layout check", missing)
	}
	_, hasLockCount := ThreadLockCount()
	_, hasLocalWork := ReadLocalWork()
	if status := ReadStatus(g); status != Unknown || hasLockCount || hasLocalWork {
		t.Errorf("status %v, lock count %t, local work %t; expected none to be known", status, hasLockCount, hasLocalWork)
	}
}

func TestChangedFieldIsRejected(t *testing.T) {
	for expected, arguments := range map[string][]string{
		"type runtime.absent has no descriptor":                    {"uint64", "absent", "goid"},
		"type runtime.g has no field absent":                       {"uint64", "g", "absent"},
		"type uint64 has no field low":                             {"uint32", "g", "goid", "low"},
		"field goid of runtime.g has type uint64, expected uint32": {"uint32", "g", "goid"},
	} {
		var f fieldFinder
		f.findOffset(arguments[0], arguments[1], arguments[2:]...)
		f.findOffset("uint64", "g", "goid") // keeps the first error
		if f.err == nil || f.err.Error() != expected {
			t.Errorf("the error is %v, expected %q", f.err, expected)
		}
	}
}

func TestWrongOffsetIsRejected(t *testing.T) {
	requireLayout(t)
	wrongID, wrongStatus := *getLayout(), *getLayout()
	wrongID.gID, wrongStatus.gStatus = wrongID.gM, wrongStatus.gM
	for _, l := range []*layout{&wrongID, &wrongStatus} {
		if l.verify(asm.G()) == nil {
			t.Errorf("layout %+v passed verification", *l)
		}
	}
}

func TestUnreadableAddressLoadsZero(t *testing.T) {
	for _, address := range []uintptr{0, 1, 8, 1 << 13, ^uintptr(7), ^uintptr(0)>>1 - 7} {
		if word := tryLoadWord(address); word != 0 {
			t.Errorf("tryLoadWord(%#x) = %#x, expected 0", address, word)
		}
	}
}

// The linker's output depends on the whole program, so this test builds two.
func TestChecksPassInOtherPrograms(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("needs the go command, and is the same in every variant of the tests")
	}
	requireLayout(t)
	for tags, expected := range map[string]string{"": "false []", "pull": "true []"} {
		output, err := exec.Command("go", "run", "-tags="+tags, "-ldflags=-s", "./testdata/checks").CombinedOutput()
		if actual := strings.TrimSpace(string(output)); err != nil || actual != expected {
			t.Errorf("with tags %q, LinksCoroutines and Missing are %s (error %v), expected %s", tags, actual, err, expected)
		}
	}
}
