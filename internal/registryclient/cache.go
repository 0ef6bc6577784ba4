package registryclient

const (
	// cacheBytes bounds the text of the schemas that are kept parsed. An entry counts at least minCachedBytes.
	cacheBytes, minCachedBytes = 32 << 20, 2 << 10
)

// cache keeps the answers of a registry, and starts again when it is full. Its zero value is ready.
type cache[K comparable, V any] struct {
	entries map[K]V
	bytes   int
}

func (c *cache[K, V]) put(key K, value V, bytes int) {
	bytes = max(bytes, minCachedBytes)
	if c.bytes += bytes; c.entries == nil || c.bytes > cacheBytes {
		c.entries, c.bytes = map[K]V{}, bytes
	}
	c.entries[key] = value
}
