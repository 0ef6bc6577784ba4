package metadata

import (
	"iter"

	"github.com/klamm/klamm/broker/internal/ordered"
)

// tree is an ordered map whose copies share their nodes. The order makes
// decisions and snapshots the same on every node and in every run.
type tree[V any] struct {
	// items is held by value because Copy writes to its receiver, and
	// other goroutines may be reading the tree that a fork starts from.
	items ordered.Map[V]
}

// fork returns a tree that can be changed without touching t.
func (t tree[V]) fork() tree[V] { return tree[V]{items: *t.items.Copy()} }

func (t *tree[V]) get(key string) V {
	value, _ := t.items.Get(key)
	return value
}

func (t *tree[V]) set(key string, value V) { t.items.Set(key, value) }
func (t *tree[V]) delete(key string)       { t.items.Delete(key) }
func (t *tree[V]) len() int                { return t.items.Len() }
func (t *tree[V]) values() iter.Seq[V]     { return t.from("") }

// from yields the values whose keys are not below key.
func (t *tree[V]) from(key string) iter.Seq[V] { return t.items.From(key) }
