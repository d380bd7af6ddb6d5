package numa_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestLibraryLinksOnlyAllowedModules(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("needs the go command, and is the same in every variant of the tests")
	}
	const module = "github.com/forkjoin/forkjoin"
	expected := []string{module, "golang.org/x/sys"}
	for _, system := range []string{"linux", "darwin", "windows"} {
		command := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}",
			module+"/pool", module+"/pool/par", module+"/numa")
		command.Env = append(os.Environ(), "GOOS="+system, "GOARCH=amd64", "CGO_ENABLED=1", "GOFLAGS=")
		output, err := command.Output()
		if err != nil {
			t.Fatalf("go list for %s: %v", system, err)
		}
		modules := slices.Compact(slices.Sorted(strings.FieldsSeq(string(output))))
		if !slices.Equal(modules, expected) {
			t.Errorf("on %s the library links %v, expected %v", system, modules, expected)
		}
	}
}
