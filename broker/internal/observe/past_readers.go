package observe

import (
	"maps"
	"sync"
	"time"

	"github.com/klamm/klamm/protocol"
)

const (
	// Memory is how long a closed connection, or a loss, is remembered.
	Memory = 5 * time.Minute
	// reconnectTime is how soon a new connection counts as the old one's sequel.
	reconnectTime = 3 * time.Second

	maxPastReaders, maxLosses = 10_000, 1000
	// maxClientIDBytes keeps what clients choose from taking up much.
	maxClientIDBytes = 256
)

// pastReaders is what outlives a connection. A client may drop its own to seek,
// or because it has been idle, which is just when its history matters.
type pastReaders struct {
	mu     sync.Mutex
	closed map[readerKey]closedReader
	// losses have times, counted from the observer's start, in place of ages.
	losses map[readerKey]Loss
}

type readerKey struct {
	protocol.TopicPartition
	clientID, host string
}

type closedReader struct {
	position
	at time.Duration
}

func (r *pastReaders) keep(positions []position, now time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range positions {
		key := readerKey{p.TopicPartition, p.ClientID, p.Host}
		p.Starts = joinStarts(r.closed[key].Starts, p.Starts...)
		put(&r.closed, key, closedReader{p, now}, maxPastReaders)
	}
}

// resume hands over the position of a connection that has only just closed.
func (r *pastReaders) resume(key readerKey, now time.Duration) (position, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	closed, ok := r.closed[key]
	delete(r.closed, key)
	return closed.position, ok && now-closed.at < reconnectTime
}

func (r *pastReaders) lose(loss Loss) {
	r.mu.Lock()
	defer r.mu.Unlock()
	put(&r.losses, readerKey{loss.TopicPartition, loss.ClientID, loss.Host}, loss, maxLosses)
}

// put makes room by dropping an entry at random.
func put[V any](entries *map[readerKey]V, key readerKey, value V, limit int) {
	if len(key.clientID) > maxClientIDBytes {
		return
	}
	if *entries == nil {
		*entries = map[readerKey]V{}
	}
	for other := range *entries {
		if len(*entries) >= limit {
			delete(*entries, other)
		}
		break
	}
	(*entries)[key] = value
}

func (r *pastReaders) forget(now time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.closed, func(_ readerKey, closed closedReader) bool { return now-closed.at > Memory })
	maps.DeleteFunc(r.losses, func(_ readerKey, loss Loss) bool { return now-loss.Age > Memory })
}

func (r *pastReaders) surveyReaders(now time.Duration) (readers []Reader) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, closed := range r.closed {
		readers = append(readers, closed.reader(now, true))
	}
	return readers
}

func (r *pastReaders) surveyLosses(now time.Duration) (losses []Loss) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, loss := range r.losses {
		loss.Age = now - loss.Age
		losses = append(losses, loss)
	}
	return losses
}
