package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// enterTree makes a directory of the given files the current one.
func enterTree(t *testing.T, files map[string]string) {
	if runtime.GOOS != "linux" {
		t.Skip("the tests use Linux's file names and permissions")
	}
	t.Chdir(t.TempDir())
	for name, contents := range files {
		requireNoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		requireNoError(t, os.WriteFile(name, []byte(contents), 0o644))
	}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// formatSet is the report of files with the given contents.
func formatSet(contents string, paths ...string) string {
	return fmt.Sprintf("%x %d bytes\n\t%s\n", sha256.Sum256([]byte(contents)), len(contents), strings.Join(paths, "\n\t"))
}

// expectRun runs the program. Its errors must contain message, or be empty if that is.
func expectRun(t *testing.T, status int, output, message string, args ...string) {
	t.Helper()
	var stdout, stderr strings.Builder
	actual := run(args, &stdout, &stderr)
	if actual != status || stdout.String() != output ||
		!strings.Contains(stderr.String(), message) || message == "" && stderr.Len() > 0 {
		t.Errorf("dupes %q: status %d, output:\n%serrors:\n%sexpected status %d, errors with %q, output:\n%s",
			args, actual, &stdout, &stderr, status, message, output)
	}
}

func TestFindsDuplicates(t *testing.T) {
	enterTree(t, map[string]string{
		"a": "one", "d/e/a": "one", "z": "one", "same-size": "two",
		"b": "longer", "d/b": "longer", "alone": "unique size", "empty": "", "d/empty": "",
	})
	long, short := formatSet("longer", "./b", "./d/b"), formatSet("one", "./a", "./z", "./d/e/a")
	expectRun(t, 0, long+short, "", ".")
	expectRun(t, 0, long, "", "-min", "4", "./")
	expectRun(t, 0, long+short+formatSet("", "./empty", "./d/empty"), "", "-min", "0", ".")
	expectRun(t, 0, "", "", "d")
}

func TestOutputIsTheSameOnAnyPool(t *testing.T) {
	files, expected := map[string]string{}, ""
	for size := 20; size > 0; size-- {
		var paths []string
		for dir := range 10 {
			path := fmt.Sprintf("./%d/%d/f", dir, size)
			files[path] = strings.Repeat("x", size)
			paths = append(paths, path)
		}
		expected += formatSet(files[paths[0]], paths...)
	}
	enterTree(t, files)
	for _, workers := range []string{"1", "2", "8"} {
		expectRun(t, 0, expected, "", "-workers", workers, ".")
	}
}

func TestFollowsOnlyTheRootLink(t *testing.T) {
	enterTree(t, map[string]string{"d/a": "x", "d/b": "x", "outside": "x"})
	for link, target := range map[string]string{"d/file": "../outside", "d/loop": ".", "d/broken": "nowhere", "root": "d"} {
		requireNoError(t, os.Symlink(target, link))
	}
	expectRun(t, 0, formatSet("x", "root/a", "root/b"), "", "root")
}

func TestQuotesOddNames(t *testing.T) {
	enterTree(t, map[string]string{"\x1b[2J": "x", "a b": "x", "new\nline": "x", "é": "x", "\xff": "x"})
	expectRun(t, 0, formatSet("x", `"./\x1b[2J"`, "./a b", `"./new\nline"`, "./é", `"./\xff"`), "", ".")
}

func TestGoesOnPastUnreadableFiles(t *testing.T) {
	enterTree(t, map[string]string{"a": "x", "b": "x", "locked\n": "x", "shut/c": "x"})
	requireNoError(t, os.Chmod("locked\n", 0))
	requireNoError(t, os.Chmod("shut", 0))
	defer func() { requireNoError(t, os.Chmod("shut", 0o755)) }()
	if _, err := os.ReadDir("shut"); err == nil {
		t.Skip("permissions don't bind this user")
	}
	expectRun(t, 1, formatSet("x", "./a", "./b"),
		"dupes: open ./shut: permission denied\ndupes: open \"./locked\\n\": permission denied\n", ".")
}

// A path longer than the kernel takes can't be read by any user, even root.
func TestGoesOnPastOverlongPaths(t *testing.T) {
	enterTree(t, map[string]string{"a": "x", "b": "x"})
	root, err := os.OpenRoot(".")
	requireNoError(t, err)
	defer root.Close()
	requireNoError(t, root.MkdirAll(strings.Repeat(strings.Repeat("d", 250)+"/", 20), 0o755))
	expectRun(t, 1, formatSet("x", "./a", "./b"), "file name too long", ".")
}

func TestHashNoticesChanges(t *testing.T) {
	enterTree(t, map[string]string{"a": "four"})
	for f, expected := range map[file]error{
		{path: "a", size: 3}: errResized,
		{path: "a", size: 4}: nil,
		{path: "a", size: 5}: errResized,
		{path: "gone"}:       os.ErrNotExist,
	} {
		if err := f.hash(); !errors.Is(err, expected) {
			t.Errorf("hash of %s as %d bytes: %v, expected %v", f.path, f.size, err, expected)
		}
	}
}

func TestReportsFailedOutput(t *testing.T) {
	enterTree(t, map[string]string{"a": "x", "b": "x"})
	r, w := io.Pipe()
	r.Close()
	var stderr strings.Builder
	if status := run([]string{"."}, w, &stderr); status != 1 || !strings.Contains(stderr.String(), "closed pipe") {
		t.Errorf("status %d, errors %q, expected 1 and a closed pipe", status, &stderr)
	}
}

func TestBadArguments(t *testing.T) {
	enterTree(t, map[string]string{"a": "x"})
	expectRun(t, 2, "", "expected one directory")
	expectRun(t, 2, "", "expected one directory", ".", ".")
	expectRun(t, 2, "", "missing: no such file", "missing")
	expectRun(t, 2, "", "a is not a directory", "a")
	expectRun(t, 2, "", `"-1"`, "-min", "-1", ".")
	expectRun(t, 2, "", "-3", "-workers", "-3", ".")
	expectRun(t, 2, "", "-fast", "-fast", ".")
	expectRun(t, 0, "", "usage:", "-h")
}
