// Package workerlocal stores one worker's values under keys that it does not keep alive.
package workerlocal

import (
	"maps"
	"weak"
)

// A Key names a stack of *T in any Storage.
type Key[T any] struct{ owner weak.Pointer[func() T] }

// KeyOf returns a key that lasts as long as owner does.
func KeyOf[T any](owner *func() T) Key[T] { return Key[T]{weak.Make(owner)} }

func (k Key[T]) isCollected() bool { return k.owner.Value() == nil }

// A Storage holds a stack for each key. The zero value is empty. It is for one
// goroutine at a time.
type Storage struct {
	stacks  map[weakKey]any
	last    any // the stack last asked for, which saves hashing
	sweepAt int // the size at which to drop the stacks of collected keys
}

type weakKey interface{ isCollected() bool }

type stack[T any] struct {
	key    Key[T]
	values []*T
}

// Stack returns k's stack in s.
func (k Key[T]) Stack(s *Storage) *[]*T {
	st, ok := s.last.(*stack[T])
	if !ok || st.key != k {
		if st, ok = s.stacks[k].(*stack[T]); !ok {
			st = &stack[T]{key: k}
			s.add(k, st)
		}
		s.last = st
	}
	return &st.values
}

func (s *Storage) add(k weakKey, stack any) {
	if s.stacks == nil {
		s.stacks = make(map[weakKey]any)
	}
	if len(s.stacks) >= s.sweepAt {
		maps.DeleteFunc(s.stacks, func(k weakKey, _ any) bool { return k.isCollected() })
		s.sweepAt = len(s.stacks) + len(s.stacks)/4
	}
	s.stacks[k] = stack
}

// Clear drops all the stacks.
func (s *Storage) Clear() { *s = Storage{} }
