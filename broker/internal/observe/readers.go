package observe

import (
	"cmp"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/protocol"
)

// maxPositions bounds a trail. One that reaches it begins again.
const maxPositions = 20_000

// Trail is what one connection has fetched.
type Trail struct {
	clientID, host string
	// answered is when its last Fetch ended. Only the connection's own calls use it.
	answered time.Duration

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

// position is a Reader with times, counted from the observer's start, in place of ages.
type position Reader

// NoteFetch takes in the offsets that a consumer asks for. In a session these
// are only the ones that have changed. A connection's calls do not overlap.
func (o *Observer) NoteFetch(call *server.Call, request *kmsg.FetchRequest, image *metadata.Image) *Trail {
	t, now := o.trailOf(call), o.now()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.readCommitted, t.fetched = request.IsolationLevel == 1, now
	for i := range request.Topics {
		topic := &request.Topics[i]
		for j := range topic.Partitions {
			key, offset := fetchKey{topic.Topic, topic.TopicID, topic.Partitions[j].Partition}, topic.Partitions[j].FetchOffset
			if p := t.positions[key]; p != nil {
				p.move(offset, now, now-t.answered)
			} else {
				o.begin(t, key, image, offset)
			}
		}
	}
	return t
}

// NoteAnswer takes in the response to the Fetch that gave the trail.
func (o *Observer) NoteAnswer(t *Trail, response *kmsg.FetchResponse) {
	t.answered = o.now()
	for i := range response.Topics {
		topic := &response.Topics[i]
		for j := range topic.Partitions {
			if topic.Partitions[j].ErrorCode == kerr.OffsetOutOfRange.Code {
				o.noteOutOfRange(t, topic, topic.Partitions[j].Partition)
			}
		}
	}
}

func (o *Observer) noteOutOfRange(t *Trail, topic *kmsg.FetchResponseTopic, index int32) {
	// No lock, since this goroutine alone writes the positions.
	p := cmp.Or(t.positions[fetchKey{topicID: topic.TopicID, partition: index}], t.positions[fetchKey{topic: topic.Topic, partition: index}])
	if p == nil {
		return
	}
	if partition := o.options.Replicas.Partition(p.TopicPartition); partition != nil {
		if log, err := partition.Log(); err == nil && p.Offset >= 0 && p.Offset < log.Offsets().Start {
			o.past.lose(Loss{p.TopicPartition, t.clientID, t.host, p.Offset, log.Offsets().Start, t.answered})
		}
	}
}

func (p *position) move(offset int64, now, busy time.Duration) {
	switch {
	case offset > p.Offset:
		p.Step, p.PriorStep, p.Busy, p.Advanced = offset-p.Offset, p.Step, busy, now
	case offset < p.Offset:
		if p.Rewinds == 0 || offset != p.RewoundTo {
			p.RewoundTo, p.Rewinds, p.FirstRewound = offset, 0, now
		}
		p.First, p.Step, p.PriorStep, p.Rewound = min(p.First, offset), 0, 0, now
		p.Rewinds++
	}
	p.Offset = offset
}

func (o *Observer) trailOf(call *server.Call) *Trail {
	conn := call.Conn
	if t, ok := o.trails.Load(conn); ok {
		return t.(*Trail)
	}
	t := &Trail{clientID: strings.Clone(call.Header.ClientID), host: conn.Session.Host, positions: map[fetchKey]*position{}}
	o.trails.Store(conn, t)
	conn.OnClose(func() { o.endTrail(conn, t) })
	return t
}

func (o *Observer) endTrail(conn *server.Conn, t *Trail) {
	o.past.keep(t.snapshot(), o.now())
	o.trails.Delete(conn)
}

func (o *Observer) begin(t *Trail, key fetchKey, image *metadata.Image, offset int64) {
	topic := image.TopicByID(key.topicID)
	if key.topic != "" {
		if topic = image.Topic(key.topic); topic != nil {
			key.topic = topic.Name
		}
	}
	if topic == nil || key.partition < 0 || int(key.partition) >= len(topic.Partitions) || offset < 0 {
		return
	}
	if len(t.positions) == maxPositions {
		clear(t.positions)
	}
	name, now := protocol.TopicPartition{Topic: topic.Name, Partition: key.partition}, t.fetched
	p, resumed := o.past.resume(readerKey{name, t.clientID, t.host}, now)
	if resumed {
		p.move(offset, now, 0)
	} else {
		p = position{TopicPartition: name, ClientID: t.clientID, Host: t.host, First: offset, Offset: offset, Began: now, Advanced: now, Rewound: now}
	}
	t.positions[key] = &p
}

func (t *Trail) snapshot() []position {
	t.mu.Lock()
	defer t.mu.Unlock()
	positions := make([]position, 0, len(t.positions))
	for _, p := range t.positions {
		p.ReadCommitted, p.Fetched = t.readCommitted, t.fetched
		positions = append(positions, *p)
	}
	return positions
}

func (p position) reader(now time.Duration, closed bool) Reader {
	p.Began, p.Advanced, p.Fetched = now-p.Began, now-p.Advanced, now-p.Fetched
	p.FirstRewound, p.Rewound, p.Closed = now-p.FirstRewound, now-p.Rewound, closed
	return Reader(p)
}

func (o *Observer) surveyReaders() (readers []Reader) {
	for _, t := range o.trails.Range {
		positions := t.(*Trail).snapshot()
		now := o.now()
		for _, p := range positions {
			readers = append(readers, p.reader(now, false))
		}
	}
	return append(readers, o.past.surveyReaders(o.now())...)
}
