package compaction

import (
	"hash/maphash"
)

// KeyMapEntryBytes is what an entry costs when Go's map is at its emptiest.
const KeyMapEntryBytes = 64

// keyMap remembers the latest offset of each key, in bounded memory. It keeps a
// 128-bit hash in place of the key. The seeds are random for each round, so no
// producer can choose two keys that collide.
type keyMap struct {
	seeds   [2]maphash.Seed
	offsets map[[2]uint64]int64
	limit   int
}

func newKeyMap(limitBytes int64) *keyMap {
	return &keyMap{
		seeds:   [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()},
		offsets: map[[2]uint64]int64{},
		limit:   int(max(1, limitBytes/KeyMapEntryBytes)),
	}
}

func (m *keyMap) hash(key []byte) [2]uint64 {
	return [2]uint64{maphash.Bytes(m.seeds[0], key), maphash.Bytes(m.seeds[1], key)}
}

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
