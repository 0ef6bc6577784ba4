package compaction

import (
	"hash/maphash"

	"github.com/klamm/klamm/protocol"
)

// KeyMapEntryBytes is what an entry costs when Go's map is at its emptiest.
const KeyMapEntryBytes = 64

// keyHasher gives the 128-bit hash that stands for a key. The seeds are random for
// each round, so no producer can choose two keys that collide.
type keyHasher [2]maphash.Seed

func newKeyHasher() keyHasher { return keyHasher{maphash.MakeSeed(), maphash.MakeSeed()} }

func (h keyHasher) hash(key []byte) [2]uint64 {
	return [2]uint64{maphash.Bytes(h[0], key), maphash.Bytes(h[1], key)}
}

// keyMap remembers the latest offset of each key, in bounded memory.
type keyMap struct {
	keyHasher
	offsets map[[2]uint64]int64
	limit   int
}

// mapKeys reads the keys of the dirty records. If they do not all fit in memory, it
// moves the round's end to the first that does not, and returns errKeysFull.
func (r *Round) mapKeys() error {
	m := &keyMap{keyHasher: newKeyHasher(), offsets: map[[2]uint64]int64{}, limit: int(max(1, r.plan.BufferBytes/KeyMapEntryBytes))}
	r.keys = m
	return r.readKeys(r.plan.DirtyFrom, func(key []byte, offset int64) error {
		if m.put(key, offset) {
			return nil
		}
		r.endOffset = offset
		return errKeysFull
	})
}

func (*keyMap) seek(protocol.Batch) error { return nil }
func (*keyMap) close()                    {}

// put reports false if the key is new and there is no room for it.
func (m *keyMap) put(key []byte, offset int64) bool {
	hash := m.hash(key)
	if len(m.offsets) >= m.limit {
		if _, known := m.offsets[hash]; !known {
			return false
		}
	}
	m.offsets[hash] = offset
	return true
}

// superseded reports whether the key has a later record than the one at offset.
func (m *keyMap) superseded(key []byte, offset int64) bool { return m.offsets[m.hash(key)] > offset }
