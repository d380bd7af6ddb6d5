// Package snippet declares the identifiers that the manual's snippets use without
// declaring. Each snippet is type-checked as another file of this package.
package snippet

import (
	"context"
	"iter"
	"net/http"
	"os"
	"os/exec"

	"github.com/forkjoin/forkjoin/pool"
)

type (
	Tree  struct{ Left, Right *Tree }
	entry struct{}
	image struct{}
	order struct{}
)

var (
	ctx context.Context
	err error
	n   int
	p   *pool.Pool
	w   *pool.Worker
)

// README.md and par.md.
var (
	orders             []order
	photos, thumbnails []image
	prices             []float64
	root               *Tree
	rowCount           int
	urls               []string

	add             func(a, b int64) int64
	fetchPage       func(context.Context, string) ([]byte, error)
	getCents        func(order) int64
	getUserAndCents func(row int) (string, int64)
	isPaid          func(order) bool
	isRecent        func(row int) bool
	shrink          func(image) image
)

// pool.md.
var (
	command *exec.Cmd
	objects []*pool.Future[string]
	output  []byte

	linkObjects func(*pool.Worker, []string) (string, error)
)

// sequences.md.
var (
	compressBlock func(context.Context, []byte) ([]byte, error)
	readBlocks    func(*os.File) iter.Seq2[[]byte, error]
)

// from-errgroup.md.
var (
	compress   func(ctx context.Context, file string) error
	countLines func(file string) (int, error)
	indexFile  func(file string)
)

// numa.md.
var (
	table []entry

	indexShard func(*pool.Worker, []entry)
)

// deploying.md and profiling.md.
var (
	file *os.File
	mux  *http.ServeMux

	runWorkload func(*pool.Pool)
	search      func(*pool.Worker) error
)
