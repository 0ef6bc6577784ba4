// Package watch holds a value that goroutines read without a lock and wait on
// without polling. Every method may be called from any goroutine.
package watch

import (
	"context"
	"sync/atomic"
)

// Value is the latest of a series. A watcher may miss one that is quickly replaced.
type Value[T any] struct{ current atomic.Pointer[version[T]] }

type version[T any] struct {
	value    T
	replaced chan struct{}
}

// New returns a Value that holds initial.
func New[T any](initial T) *Value[T] {
	v := new(Value[T])
	v.current.Store(&version[T]{initial, make(chan struct{})})
	return v
}

// Load returns the value.
func (v *Value[T]) Load() T { return v.current.Load().value }

// Watch returns the value, and a channel that is closed once it has been replaced.
func (v *Value[T]) Watch() (T, <-chan struct{}) {
	current := v.current.Load()
	return current.value, current.replaced
}

// Store replaces the value and wakes its watchers.
func (v *Value[T]) Store(value T) {
	close(v.current.Swap(&version[T]{value, make(chan struct{})}).replaced)
}

// Update replaces the value with what change makes of it, atomically. It calls
// change again if another writer came between.
func (v *Value[T]) Update(change func(T) T) {
	for {
		old := v.current.Load()
		if v.current.CompareAndSwap(old, &version[T]{change(old.value), make(chan struct{})}) {
			close(old.replaced)
			return
		}
	}
}

// Await returns the first value, now or later, that satisfies ready, or else
// the cause that ended ctx.
func (v *Value[T]) Await(ctx context.Context, ready func(T) bool) (T, error) {
	for {
		value, replaced := v.Watch()
		if ready(value) {
			return value, nil
		}
		select {
		case <-replaced:
		case <-ctx.Done():
			var none T
			return none, context.Cause(ctx)
		}
	}
}
