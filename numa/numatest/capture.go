package numatest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// A Captured is a copy of a real machine's sys and proc directories.
type Captured struct {
	Name string
	FS   fs.FS // for numa.Load
	Want Expected
}

// Expected is what a reader should find in a capture.
type Expected struct {
	CPUs  []int `json:"cpus"`
	Nodes []struct {
		ID          int         `json:"id"`
		CPUs        []int       `json:"cpus"`
		MemoryBytes uint64      `json:"memory_bytes"`
		Distances   map[int]int `json:"distances"`
	} `json:"nodes"`
	Cores       int   `json:"cores"`
	AllowedCPUs []int `json:"allowed_cpus"` // nil unless the cpuset excludes some
}

// Captures returns every capture in ../shared/topologies, relative to the
// module's root, by name. It skips the test if there are none.
func Captures(tb testing.TB) []Captured {
	tb.Helper()
	dir := captureDir(tb)
	names, err := fs.Glob(os.DirFS(dir), "*.tar.gz")
	if err != nil || len(names) == 0 {
		tb.Skipf("no captured topologies in %s", dir)
	}
	all := make([]Captured, len(names))
	for i, name := range names {
		all[i] = Capture(tb, strings.TrimSuffix(name, ".tar.gz"))
	}
	return all
}

// Capture returns one of [Captures], such as "intel-2n-smt".
func Capture(tb testing.TB, name string) Captured {
	tb.Helper()
	base := filepath.Join(captureDir(tb), name)
	c := Captured{Name: name}
	expected, err := os.ReadFile(base + ".json")
	if err == nil {
		err = json.Unmarshal(expected, &c.Want)
	}
	if err == nil {
		c.FS, err = unpack(base + ".tar.gz")
	}
	if err != nil {
		tb.Fatalf("capture %s: %v", name, err)
	}
	return c
}

func captureDir(tb testing.TB) string {
	tb.Helper()
	root, err := os.Getwd()
	if err != nil {
		tb.Fatal(err)
	}
	// Every enclosing module is tried, for the tests of nested ones.
	for ; root != filepath.Dir(root); root = filepath.Dir(root) {
		dir := filepath.Join(filepath.Dir(root), "shared", "topologies")
		if exists(filepath.Join(root, "go.mod")) && exists(dir) {
			return dir
		}
	}
	tb.Skip("no captured topologies: ../shared/topologies is not beside the module's root")
	return ""
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// unpack reads a gzipped tar file into memory. It is held as a zip archive,
// because fstest.MapFS scans all of its files for each one that is missing.
func unpack(name string) (fs.FS, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	unzipped, err := gzip.NewReader(f)
	if err != nil {
		return nil, err
	}
	var buf bytes.Buffer
	scratch := make([]byte, 4096)
	in, out := tar.NewReader(unzipped), zip.NewWriter(&buf)
	for {
		h, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		entry := path.Clean(h.Name)
		if h.Typeflag == tar.TypeDir {
			entry += "/"
		}
		w, err := out.CreateHeader(&zip.FileHeader{Name: entry})
		if err != nil {
			return nil, err
		}
		if _, err := io.CopyBuffer(w, in, scratch); err != nil {
			return nil, err
		}
	}
	if err := out.Close(); err != nil {
		return nil, err
	}
	return zip.NewReader(bytes.NewReader(buf.Bytes()), int64(buf.Len()))
}
