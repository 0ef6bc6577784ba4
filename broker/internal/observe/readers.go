package observe

import (
	"cmp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/protocol"
)

// NoteFetch takes in the offsets that a consumer asks for. In a session these
// are only the ones that have changed. A connection's calls do not overlap.
func (o *Observer) NoteFetch(call *server.Call, request *kmsg.FetchRequest, image *metadata.Image) *Trail {
	t, now := o.trailOf(call), o.now()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.readCommitted, t.fetched = request.IsolationLevel == 1, now
	if t.imageIndex != image.Index() {
		t.dropDeleted(image)
	}
	for i := range request.Topics {
		topic := &request.Topics[i]
		key := topicKey{topic.Topic, topic.TopicID}
		known := t.topics[key]
		for j := range topic.Partitions {
			asked := &topic.Partitions[j]
			if p := known.of(asked.Partition); p != nil {
				if asked.FetchOffset < p.Offset {
					p.noteStart(key.find(image), asked.FetchOffset)
				}
				p.move(asked.FetchOffset, now, now-t.answered)
			} else {
				o.begin(t, key, asked.Partition, image, asked.FetchOffset)
				known = t.topics[key]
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
			switch topic.Partitions[j].ErrorCode {
			case kerr.OffsetOutOfRange.Code:
				o.noteOutOfRange(t, topic, topic.Partitions[j].Partition)
			case kerr.UnknownTopicOrPartition.Code, kerr.UnknownTopicID.Code, kerr.InconsistentTopicID.Code:
				t.mu.Lock()
				t.dropIfDeleted(topicKey{topic.Topic, topic.TopicID}, o.Image())
				t.mu.Unlock()
			}
		}
	}
}

func (o *Observer) noteOutOfRange(t *Trail, topic *kmsg.FetchResponseTopic, index int32) {
	// No lock, since this goroutine alone writes the positions.
	p := cmp.Or(t.topics[topicKey{id: topic.TopicID}].of(index), t.topics[topicKey{name: topic.Topic}].of(index))
	if p == nil {
		return
	}
	if partition := o.options.Replicas.Partition(p.TopicPartition); partition != nil {
		if log, err := partition.Log(); err == nil && p.Offset >= 0 && p.Offset < log.Offsets().Start {
			o.past.lose(Loss{p.TopicPartition, t.clientID, t.host, p.Offset, log.Offsets().Start, t.answered})
		}
	}
}

func (o *Observer) trailOf(call *server.Call) *Trail {
	conn := call.Conn
	if t, ok := o.trails.Load(conn); ok {
		return t.(*Trail)
	}
	t := &Trail{clientID: strings.Clone(call.Header.ClientID), host: conn.Session.Host, topics: map[topicKey]positions{}}
	o.trails.Store(conn, t)
	conn.OnClose(func() { o.endTrail(conn, t) })
	return t
}

func (o *Observer) endTrail(conn *server.Conn, t *Trail) {
	o.past.keep(t.snapshot(), o.now())
	o.trails.Delete(conn)
}

func (o *Observer) begin(t *Trail, key topicKey, partition int32, image *metadata.Image, offset int64) {
	topic := key.find(image)
	if topic == nil || partition < 0 || int(partition) >= len(topic.Partitions) || offset < 0 {
		return
	}
	if key.name != "" {
		key.name = topic.Name // the request's copy may alias its frame
	}
	name, now := protocol.TopicPartition{Topic: topic.Name, Partition: partition}, t.fetched
	p, resumed := o.past.resume(readerKey{name, t.clientID, t.host}, now)
	if resumed {
		p.move(offset, now, 0)
	} else {
		p = position{TopicPartition: name, ClientID: t.clientID, Host: t.host, First: offset, Offset: offset, Began: now, Advanced: now, Rewound: now, Starts: p.Starts}
	}
	p.noteStart(topic, offset)
	t.put(key, len(topic.Partitions), &p)
}

func (p *position) noteStart(topic *metadata.Topic, offset int64) {
	if topic != nil {
		p.Starts = joinStarts(p.Starts, FetchStart{time.Now(), offset, topic.ID})
	}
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
