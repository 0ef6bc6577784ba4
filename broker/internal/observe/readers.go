package observe

import (
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/protocol"
)

// maxPositions bounds a trail. One that reaches it begins again.
const maxPositions = 20_000

// trail is what one connection has fetched.
type trail struct {
	clientID, host string

	mu            sync.Mutex
	readCommitted bool
	fetched       time.Duration
	positions     map[fetchKey]*position
}

// fetchKey names a partition as its Fetch did: by topic name, or by id.
type fetchKey struct {
	topic     string
	topicID   protocol.UUID
	partition int32
}

type position struct {
	name                     protocol.TopicPartition
	first, offset            int64
	began, advanced, rewound time.Duration
}

// NoteFetch takes in the offsets that a consumer asks for. In a session these
// are only the ones that have changed. It is called on the connection's goroutine.
func (o *Observer) NoteFetch(call *server.Call, request *kmsg.FetchRequest, image *metadata.Image) {
	t, now := o.trailOf(call), time.Duration(o.sampled.Load())
	t.mu.Lock()
	defer t.mu.Unlock()
	t.readCommitted, t.fetched = request.IsolationLevel == 1, now
	for i := range request.Topics {
		topic := &request.Topics[i]
		for j := range topic.Partitions {
			key, offset := fetchKey{topic.Topic, topic.TopicID, topic.Partitions[j].Partition}, topic.Partitions[j].FetchOffset
			switch p := t.positions[key]; {
			case p == nil:
				t.begin(key, image, &position{first: offset, offset: offset, began: now, advanced: now, rewound: now})
			case offset > p.offset:
				p.offset, p.advanced = offset, now
			case offset < p.offset:
				p.offset, p.rewound = offset, now
			}
		}
	}
}

func (o *Observer) trailOf(call *server.Call) *trail {
	conn := call.Conn
	if t, ok := o.trails.Load(conn); ok {
		return t.(*trail)
	}
	t := &trail{clientID: strings.Clone(call.Header.ClientID), host: conn.Session.Host, positions: map[fetchKey]*position{}}
	o.trails.Store(conn, t)
	conn.OnClose(func() { o.trails.Delete(conn) })
	return t
}

func (t *trail) begin(key fetchKey, image *metadata.Image, p *position) {
	topic := image.TopicByID(key.topicID)
	if key.topic != "" {
		if topic = image.Topic(key.topic); topic != nil {
			key.topic = topic.Name
		}
	}
	if topic == nil || key.partition < 0 || int(key.partition) >= len(topic.Partitions) {
		return
	}
	if len(t.positions) == maxPositions {
		clear(t.positions)
	}
	p.name = protocol.TopicPartition{Topic: topic.Name, Partition: key.partition}
	t.positions[key] = p
}

func (o *Observer) surveyReaders() (readers []Reader) {
	now := o.now()
	for _, value := range o.trails.Range {
		t := value.(*trail)
		t.mu.Lock()
		for _, p := range t.positions {
			readers = append(readers, Reader{
				TopicPartition: p.name, ClientID: t.clientID, Host: t.host, ReadCommitted: t.readCommitted,
				First: p.first, Offset: p.offset,
				Began: now - p.began, Advanced: now - p.advanced, Rewound: now - p.rewound, Fetched: now - t.fetched,
			})
		}
		t.mu.Unlock()
	}
	return readers
}
