package observe

import (
	"sync"
	"time"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// A trail that reaches either bound begins again.
const maxPositions, maxSlots = 20_000, 200_000

// sampledTopics is how many topics that still exist end a search for deleted ones.
const sampledTopics = 32

// Trail is what one connection has fetched.
type Trail struct {
	clientID, host string
	// answered is when its last Fetch ended. Only the connection's own calls use it.
	answered time.Duration

	mu            sync.Mutex
	readCommitted bool
	fetched       time.Duration
	// topics holds positions by partition index, so that a wide Fetch costs one look-up a topic.
	topics           map[topicKey]positions
	positions, slots int
	// imageIndex is that of the metadata in which the topics were last found.
	imageIndex uint64
}

// topicKey names a topic as its Fetch did: by name, or by id.
type topicKey struct {
	name string
	id   protocol.UUID
}

// find returns nil unless the topic exists.
func (k topicKey) find(image *metadata.Image) *metadata.Topic {
	if k.name != "" {
		return image.Topic(k.name)
	}
	return image.TopicByID(k.id)
}

type positions []*position

// of returns nil for a partition that has not been fetched.
func (p positions) of(partition int32) *position {
	if partition < 0 || int(partition) >= len(p) {
		return nil
	}
	return p[partition]
}

// position is a Reader with times, counted from the observer's start, in place of ages.
type position Reader

// put enters a new position in a topic of so many partitions.
func (t *Trail) put(key topicKey, partitions int, p *position) {
	if t.positions == maxPositions || t.topics[key] == nil && t.slots > maxSlots {
		clear(t.topics)
		t.positions, t.slots = 0, 0
	}
	known := t.topics[key]
	if missing := partitions - len(known); missing > 0 {
		known, t.slots = append(known, make(positions, missing)...), t.slots+missing
	}
	known[p.Partition], t.topics[key] = p, known
	t.positions++
}

// dropDeleted forgets topics that the connection has outlasted. Of many it looks at
// a random few, so that a change of metadata costs a wide consumer no more. It needs mu.
func (t *Trail) dropDeleted(image *metadata.Image) {
	t.imageIndex = image.Index()
	left := sampledTopics
	for key := range t.topics {
		if t.dropIfDeleted(key, image) {
			continue
		}
		if left--; left == 0 {
			return
		}
	}
}

// dropIfDeleted needs mu.
func (t *Trail) dropIfDeleted(key topicKey, image *metadata.Image) (deleted bool) {
	if key.find(image) != nil {
		return false
	}
	known := t.topics[key]
	delete(t.topics, key)
	t.slots -= len(known)
	for _, p := range known {
		if p != nil {
			t.positions--
		}
	}
	return true
}

func (t *Trail) snapshot() []position {
	t.mu.Lock()
	defer t.mu.Unlock()
	all := make([]position, 0, t.positions)
	for _, known := range t.topics {
		for _, p := range known {
			if p != nil {
				p.ReadCommitted, p.Fetched = t.readCommitted, t.fetched
				all = append(all, *p)
			}
		}
	}
	return all
}

func (p *position) move(offset int64, now, busy time.Duration) {
	switch {
	case offset > p.Offset:
		p.Step, p.Prior, p.Earlier, p.Advanced = offset-p.Offset, Poll{p.Step, busy}, p.Prior, now
	case offset < p.Offset:
		if p.Rewinds == 0 || offset != p.RewoundTo {
			p.RewoundTo, p.Rewinds, p.FirstRewound = offset, 0, now
		}
		p.First, p.Step, p.Prior, p.Earlier, p.Rewound = min(p.First, offset), 0, Poll{}, Poll{}, now
		p.Rewinds++
	}
	p.Offset = offset
}

func (p position) reader(now time.Duration, closed bool) Reader {
	p.Began, p.Advanced, p.Fetched = now-p.Began, now-p.Advanced, now-p.Fetched
	p.FirstRewound, p.Rewound, p.Closed = now-p.FirstRewound, now-p.Rewound, closed
	return Reader(p)
}
