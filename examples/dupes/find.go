package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// A file is a regular file, or with err set, anything that could not be read.
type file struct {
	path string
	size int64
	sum  [sha256.Size]byte
	err  error
}

// findDuplicates returns the sets of identical files under root, and what it could not
// read. The order of both depends only on the tree.
//
// The tasks make ordinary blocking system calls: when a slow disk holds up a
// worker while work is waiting, the pool starts a spare.
func findDuplicates(w *pool.Worker, root string, minSize uint64) (sets [][]file, errs []error) {
	readable := func(files []file) []file {
		return slices.DeleteFunc(files, func(f file) bool {
			if f.err != nil {
				errs = append(errs, f.err)
			}
			return f.err != nil
		})
	}
	files := readable(walkDirectory(w, root))
	files = slices.DeleteFunc(files, func(f file) bool { return uint64(f.size) < minSize })

	// Only a file that shares its size needs reading.
	par.SortByKey(files, func(f file) int64 { return -f.size })
	files = slices.Concat(findRepeats(files)...)
	hashAll(w, files)

	files = readable(files)
	par.SortStableFunc(files, compareContents)
	return findRepeats(files), errs
}

// compareContents orders files by what is known of their contents.
func compareContents(a, b file) int {
	return cmp.Or(cmp.Compare(b.size, a.size), bytes.Compare(a.sum[:], b.sum[:]))
}

// findRepeats returns the runs of two or more sorted files that look alike.
func findRepeats(files []file) (runs [][]file) {
	for len(files) > 0 {
		n := 1
		for n < len(files) && compareContents(files[0], files[n]) == 0 {
			n++
		}
		if n > 1 {
			runs = append(runs, files[:n])
		}
		files = files[n:]
	}
	return runs
}

// walkDirectory lists the files under dir: its own by name, then each subdirectory's.
func walkDirectory(w *pool.Worker, dir string) (files []file) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		files = append(files, file{err: err})
	}
	// Not filepath.Join, which would change the meaning of "symlink/..".
	prefix := strings.TrimRight(dir, string(os.PathSeparator)) + string(os.PathSeparator)

	var subdirs []pool.Task[[]file]
	for _, entry := range entries {
		if entry.IsDir() {
			subdirs = append(subdirs, pool.Fork(w, walkDirectory, prefix+entry.Name()))
		}
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			continue
		}
		if info, err := entry.Info(); err != nil {
			files = append(files, file{err: err})
		} else {
			files = append(files, file{path: prefix + entry.Name(), size: info.Size()})
		}
	}
	for _, subdir := range subdirs {
		files = append(files, subdir.Join(w)...)
	}
	return files
}

// hashAll sets the sum or the error of each file.
func hashAll(w *pool.Worker, files []file) {
	if mid := len(files) / 2; mid > 0 {
		pool.Both(w, hashAll, files[:mid], files[mid:])
	} else if len(files) == 1 {
		files[0].err = files[0].hash()
	}
}

var errResized = errors.New("size changed since it was listed")

func (f *file) hash() error {
	r, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer r.Close()
	h := sha256.New()
	// The limit ends the read of a file that keeps growing.
	n, err := io.Copy(h, io.LimitReader(r, f.size+1))
	if err != nil {
		return err
	}
	if n != f.size {
		return &fs.PathError{Op: "read", Path: f.path, Err: errResized}
	}
	h.Sum(f.sum[:0])
	return nil
}
