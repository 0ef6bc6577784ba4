// Package ordered has a map that is sorted by key, and whose copies share their nodes.
// A map is not safe for concurrent use while it is written or copied.
package ordered

import (
	"iter"

	"github.com/tidwall/btree"
)

// Map is ready to use when zero.
type Map[V any] struct {
	// The values are untyped because every package that can see a Map would
	// otherwise compile all of btree once for each V.
	items btree.Map[string, any]
}

// Copy takes constant time. Afterwards, a change to either map leaves the other as it was.
func (m *Map[V]) Copy() *Map[V] { return &Map[V]{items: *m.items.Copy()} }

// Get returns the value of key, and whether there is one.
func (m *Map[V]) Get(key string) (V, bool) {
	item, _ := m.items.Get(key)
	value, ok := item.(V)
	return value, ok
}

// Set adds or replaces the value of key.
func (m *Map[V]) Set(key string, value V) { m.items.Set(key, value) }

// Delete removes key, if it is there.
func (m *Map[V]) Delete(key string) { m.items.Delete(key) }

// Len returns the number of keys.
func (m *Map[V]) Len() int { return m.items.Len() }

// Keys returns all keys in order.
func (m *Map[V]) Keys() []string { return m.items.Keys() }

// From yields the values whose keys are not below key, in order.
func (m *Map[V]) From(key string) iter.Seq[V] {
	return func(yield func(V) bool) {
		m.items.Ascend(key, func(_ string, item any) bool { return yield(item.(V)) })
	}
}
