package metrics

import (
	"maps"
	"sync"
)

// Counts is a counter for each key. It takes a lock, so it is not for what every request does.
// Keys are never dropped, and so must not be ones that a client makes up.
type Counts[Key comparable] struct {
	mutex  sync.Mutex
	counts map[Key]int64
}

// Add counts one.
func (c *Counts[Key]) Add(key Key) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.counts == nil {
		c.counts = make(map[Key]int64)
	}
	c.counts[key]++
}

// Read returns a copy of the counters, in which the expected keys appear even at zero.
// Prometheus sees no increase in a counter that is first shown at one.
func (c *Counts[Key]) Read(expected ...Key) map[Key]int64 {
	counts := make(map[Key]int64)
	for _, key := range expected {
		counts[key] = 0
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	maps.Copy(counts, c.counts)
	return counts
}
