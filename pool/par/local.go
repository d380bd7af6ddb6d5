package par

import (
	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
	"github.com/forkjoin/forkjoin/pool/par/internal/loop"
)

// A localValues holds one T for each range of a loop that has asked for one. It
// keeps their memory between calls, so that a call allocates nothing.
type localValues[T any] struct {
	mu        spin.Mutex // guards both fields while the loop runs
	values    []*T
	usedCount int
}

// getValue returns r's value, and whether this is its first use in this loop.
// Only the owner of r may call it.
func (v *localValues[T]) getValue(r *loop.WorkerRange) (value *T, isNew bool) {
	if value, ok := r.Local.(*T); ok {
		return value, false
	}
	v.mu.Lock()
	if v.usedCount == len(v.values) {
		padded := new(struct {
			value T
			_     asm.Pad
		})
		v.values = append(v.values, &padded.value)
	}
	value = v.values[v.usedCount]
	v.usedCount++
	v.mu.Unlock()
	r.Local = value
	return value, true
}

// takeValues returns the values that the finished loop used. The caller clears
// what they refer to before the next loop.
func (v *localValues[T]) takeValues() []*T {
	used := v.values[:v.usedCount]
	v.usedCount = 0
	return used
}
