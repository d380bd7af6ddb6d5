package goruntime

import (
	"context"
	"errors"
	"reflect"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"unsafe"
)

// A Labeler adds one profile label to attributes. It caches recent results,
// since creating a label set allocates. It is safe for concurrent use, and a
// cache hit writes nothing. Key and Value must not change after the first use.
type Labeler struct {
	Key, Value string
	cache      [1 << labelCacheBits]atomic.Pointer[labelCacheEntry]
}

const labelCacheBits = 8

// A labelCacheEntry is immutable. It keeps input alive, so no other label set
// can have that address.
type labelCacheEntry struct{ input, output unsafe.Pointer }

// AddLabel returns a with the label, in place of any that has the same key.
func (l *Labeler) AddLabel(a Attributes) Attributes {
	labels, fipsBypass := a.split()
	// Slot 0 is reserved for nil, so the result for no labels is always the same.
	index := uint64(0)
	if labels != nil {
		const fibonacciMultiplier = 0x9e3779b97f4a7c15
		index = max(1, uint64(uintptr(labels))*fibonacciMultiplier>>(64-labelCacheBits))
	}
	slot := &l.cache[index]
	for {
		entry := slot.Load()
		if entry != nil && entry.input == labels {
			return makeAttributes(entry.output, fipsBypass)
		}
		created := &labelCacheEntry{labels, l.extendLabels(labels)}
		// A lost race is retried only for nil, whose winner all callers must share.
		stored := slot.CompareAndSwap(entry, created)
		if stored || labels != nil {
			return makeAttributes(created.output, fipsBypass)
		}
	}
}

func (l *Labeler) extendLabels(labels unsafe.Pointer) unsafe.Pointer {
	ctx := context.Background()
	if labels != nil {
		if getLabelSetType() == nil {
			return labels
		}
		ctx = labelContext{ctx, labels}
	}
	if value, found := pprof.Label(ctx, l.Key); found && value == l.Value {
		return labels
	}
	return extractLabels(pprof.WithLabels(ctx, pprof.Labels(l.Key, l.Value)))
}

// extractLabels returns the label set of ctx.
func extractLabels(ctx context.Context) unsafe.Pointer {
	defer setProfileLabels(getProfileLabels())
	pprof.SetGoroutineLabels(ctx)
	return getProfileLabels()
}

// A labelContext presents a label set to package pprof, so that only pprof
// depends on the set's layout. It requires a non-nil getLabelSetType.
type labelContext struct {
	context.Context
	labels unsafe.Pointer
}

func (c labelContext) Value(any) any { return reflect.NewAt(getLabelSetType(), c.labels).Interface() }

// getLabelSetType returns the type of a label set, or nil if pprof does not
// store a pointer to the set in a context.
var getLabelSetType = sync.OnceValue(func() reflect.Type {
	recorder := &keyRecorder{Context: context.Background()}
	ctx := pprof.WithLabels(recorder, pprof.Labels("key", "value"))
	value := reflect.ValueOf(ctx.Value(recorder.key))
	if value.Kind() != reflect.Pointer || value.UnsafePointer() != extractLabels(ctx) {
		return nil
	}
	return value.Type().Elem()
})

func checkLabelSet() error {
	if getLabelSetType() == nil {
		return errors.New("package pprof does not store a goroutine's label set in a context")
	}
	return nil
}

// A keyRecorder records the key of the last call of Value.
type keyRecorder struct {
	context.Context
	key any
}

func (r *keyRecorder) Value(key any) any {
	r.key = key
	return nil
}
