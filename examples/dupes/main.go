// Dupes finds files with identical contents under a directory.
//
// Usage:
//
//	dupes [-min bytes] [-workers n] directory
//
// It walks the tree on a pool, then computes the SHA-256 of each file that has
// the size of another. It prints every set of duplicates, largest files first,
// as a line with their hash and size followed by their paths, indented. A path
// that is not plain printable text appears as a quoted Go string.
//
// Only regular files count, and each hard link is one. Symbolic links under the
// directory are not followed.
//
// The exit status is 0 on success, 1 if something could not be read or written
// (the rest is still reported), and 2 for bad arguments.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"

	"github.com/forkjoin/forkjoin/pool"
)

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

// run is the whole program. It returns the exit status.
func run(args []string, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet("dupes", flag.ContinueOnError)
	flags.SetOutput(stderr)
	minSize := flags.Uint64("min", 1, "ignore files of fewer `bytes`")
	workers := flags.Int("workers", 0, "use `n` workers (default: one for each CPU)")
	flags.Usage = func() {
		fmt.Fprintln(stderr, "usage: dupes [-min bytes] [-workers n] directory")
		flags.PrintDefaults()
	}
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}
	if flags.NArg() != 1 {
		fmt.Fprintf(stderr, "dupes, expected one directory, after any flags; got %q\n", flags.Args())
		flags.Usage()
		return 2
	}
	root := flags.Arg(0)
	if err := checkDirectory(root); err != nil {
		printError(stderr, err)
		return 2
	}
	p, err := pool.New(pool.Config{Name: "dupes", Parallelism: *workers})
	if err != nil {
		printError(stderr, fmt.Errorf("-workers: %w", err))
		return 2
	}
	defer p.Close()

	var errs []error
	err = p.Run(context.Background(), func(w *pool.Worker) error {
		sets, unread := findDuplicates(w, root, *minSize)
		errs = unread
		return writeReport(stdout, sets)
	})
	if err != nil {
		errs = append(errs, err)
	}
	for _, err := range errs {
		printError(stderr, err)
	}
	return min(len(errs), 1)
}

func checkDirectory(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a directory", quotePath(path))
	}
	return err
}

func writeReport(w io.Writer, sets [][]file) error {
	out := bufio.NewWriter(w)
	for _, set := range sets {
		fmt.Fprintf(out, "%x %d bytes\n", set[0].sum, set[0].size)
		for _, f := range set {
			fmt.Fprintf(out, "\t%s\n", quotePath(f.path))
		}
	}
	return out.Flush()
}

func printError(w io.Writer, err error) {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = &fs.PathError{Op: e.Op, Path: quotePath(e.Path), Err: e.Err}
	}
	fmt.Fprintln(w, "dupes:", err)
}

// quotePath quotes a path that could be misread, or could control a terminal.
func quotePath(path string) string {
	if quoted := strconv.Quote(path); path == "" || quoted != `"`+path+`"` {
		return quoted
	}
	return path
}
