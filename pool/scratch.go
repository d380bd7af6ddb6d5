package pool

import (
	"unsafe"

	"github.com/forkjoin/forkjoin/pool/internal/workerlocal"
)

// A Scratch lends working storage, such as buffers, to tasks. Each worker keeps
// its own values, so they stay in its cache and on its node, and borrowing takes
// no lock. A worker drops them when it exits or its pool is closed.
//
// Unlike a slot for each [Worker.Index], it is safe across a join, where the
// worker may run another task that borrows too: that task gets another value.
//
// Make a Scratch once and share it. It serves any number of pools.
type Scratch[T any] struct {
	create func() T
	key    workerlocal.Key[T]
}

// NewScratch returns a Scratch whose values create makes, on the worker that
// needs one. If create is nil they start as the zero value.
func NewScratch[T any](create func() T) *Scratch[T] {
	s := &Scratch[T]{create: create}
	s.key = workerlocal.KeyOf(&s.create)
	return s
}

// Get returns a value that is the caller's until Put, as its last user left it.
// It allocates only if all of w's values are lent out.
func (s *Scratch[T]) Get(w *Worker) *T {
	w.checkGoroutine()
	stack := s.key.Stack(&w.storage)
	if n := len(*stack) - 1; n >= 0 {
		v := (*stack)[n]
		(*stack)[n], *stack = nil, (*stack)[:n]
		return v
	}
	v := new(T)
	if s.create != nil {
		*v = s.create()
	}
	return v
}

// Put gives v back to w; neither the task nor its forks may use it afterwards.
// A value that is never put back is simply collected.
func (s *Scratch[T]) Put(w *Worker, v *T) {
	w.checkGoroutine()
	if v == nil {
		panic("pool: Scratch.Put: v is nil, expected a pointer returned by Scratch.Get")
	}
	stack := s.key.Stack(&w.storage)
	if n := len(*stack); n > 0 && (*stack)[n-1] == v && unsafe.Sizeof(*v) > 0 {
		panic("pool: Scratch.Put twice of the same value")
	}
	*stack = append(*stack, v)
}
