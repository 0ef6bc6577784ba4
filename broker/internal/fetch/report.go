package fetch

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// firstStorageErrorVersion is the first Fetch whose clients know KAFKA_STORAGE_ERROR.
const firstStorageErrorVersion = 6

// report turns the outcomes of the last read into a response, which takes over
// their records, and leaves active only the entries that have more to tell.
func (s *session) report(client Client, request *Request) []kmsg.FetchResponseTopic {
	var topics topicList
	if slices.ContainsFunc(s.active, (*entry).refused) {
		slices.SortStableFunc(s.active, func(a, b *entry) int { return a.rank() - b.rank() })
	}
	s.active = slices.DeleteFunc(s.active, func(e *entry) (idle bool) {
		unfinished := e.unfinished(request.bound())
		if e.hasNews() || !request.incremental() {
			topics.add(e.key, e.reply(client, request))
		}
		if e.fetched.Records != nil && request.incremental() {
			s.sendToBack(e)
		}
		e.partition, e.fetched, e.err = nil, replica.Fetched{}, nil
		e.active, e.current = unfinished, false
		return !unfinished
	})
	return topics.topics
}

// refused reports whether the entry names what does not exist or may not be read.
func (e *entry) refused() bool {
	return e.err != nil && e.partition == nil && !errors.Is(e.err, kerr.NotLeaderForPartition) && !errors.Is(e.err, kerr.InconsistentTopicID)
}

// rank gives Kafka's order: what was read, then unknown ids, then other refusals.
func (e *entry) rank() int {
	switch {
	case !e.refused():
		return 0
	case errors.Is(e.err, kerr.UnknownTopicID):
		return 1
	}
	return 2
}

// hasNews reports whether an incremental response must mention the entry.
func (e *entry) hasNews() bool {
	fetched := &e.fetched
	return e.err != nil || fetched.Records != nil || fetched.Diverged || fetched.PreferredReplica >= 0 ||
		fetched.Offsets.HighWatermark != e.toldHighWatermark || fetched.Offsets.Start != e.toldStartOffset
}

// unfinished reports whether the same question could get an answer that
// matters, though the partition stays as it is.
func (e *entry) unfinished(bound storage.Bound) bool {
	fetched := &e.fetched
	limit := fetched.Offsets.End
	switch bound {
	case storage.ToHighWatermark:
		limit = fetched.Offsets.HighWatermark
	case storage.ToLastStable:
		limit = fetched.Offsets.LastStable
	case storage.ToEnd:
	}
	return e.err != nil || e.offset < limit || fetched.Diverged || fetched.PreferredReplica >= 0 || fetched.OutOfSync
}

func (e *entry) reply(client Client, request *Request) kmsg.FetchResponseTopicPartition {
	reply := Refusal(e.key.Partition, e.err, request.Version)
	fetched := &e.fetched
	if e.err != nil {
		if !e.refused() {
			reply.AbortedTransactions = nil
		}
		if e.session.follower && errors.Is(e.err, kerr.OffsetOutOfRange) {
			// This saves the follower a ListOffsets to learn where to start over.
			reply.LogStartOffset = fetched.Offsets.Start
		}
		e.toldHighWatermark, e.toldStartOffset = -1, -1
		return reply
	}

	reply.HighWatermark, reply.LastStableOffset, reply.LogStartOffset = fetched.Offsets.HighWatermark, fetched.Offsets.LastStable, fetched.Offsets.Start
	reply.PreferredReadReplica = fetched.PreferredReplica
	e.toldHighWatermark, e.knownHighWatermark, e.toldStartOffset = reply.HighWatermark, reply.HighWatermark, reply.LogStartOffset
	if fetched.Diverged {
		reply.DivergingEpoch.Epoch, reply.DivergingEpoch.EndOffset = fetched.Divergence.Epoch, fetched.Divergence.EndOffset
	}
	nothingFits := fetched.Filled && fetched.Records == nil
	if request.bound() != storage.ToLastStable || nothingFits || fetched.Diverged || fetched.PreferredReplica >= 0 {
		reply.AbortedTransactions = nil
	}
	for _, aborted := range fetched.Aborted {
		reply.AbortedTransactions = append(reply.AbortedTransactions,
			kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: aborted.ProducerID, FirstOffset: aborted.FirstOffset})
	}
	if fetched.Records != nil {
		if !e.session.follower {
			e.partition.CountConsumed(fetched.Records.Len())
		}
		reply.RecordBatches = client.Attach(fetched.Records)
	}
	if fetched.MustSync {
		replica.AskToSync(&reply)
	}
	return reply
}

// Refusal returns a partition's part of a response that carries only err. Its
// records are empty and not null, which librdkafka and Sarama cannot parse.
func Refusal(partition int32, err error, version int16) kmsg.FetchResponseTopicPartition {
	reply := kmsg.NewFetchResponseTopicPartition()
	reply.Partition, reply.ErrorCode, reply.HighWatermark = partition, errorCode(err, version), -1
	reply.AbortedTransactions = []kmsg.FetchResponseTopicPartitionAbortedTransaction{}
	reply.RecordBatches = []byte{}
	return reply
}

func errorCode(err error, version int16) int16 {
	code := protocol.ErrorCode(err)
	if code == kerr.KafkaStorageError.Code && version < firstStorageErrorVersion {
		return kerr.NotLeaderForPartition.Code
	}
	return code
}

// topicList gathers partitions under their topics. Each topic appears once,
// since Sarama keeps only the last block of a topic.
type topicList struct {
	topics []kmsg.FetchResponseTopic
	// index is built only when there are too many topics to search.
	index map[Key]int
}

const searchableTopics = 8

func (l *topicList) add(key Key, reply kmsg.FetchResponseTopicPartition) {
	key = key.topic()
	at := l.find(key)
	if at < 0 {
		at = len(l.topics)
		l.topics = append(l.topics, kmsg.FetchResponseTopic{Topic: key.Topic, TopicID: key.TopicID})
		if at >= searchableTopics {
			if l.index == nil {
				l.index = make(map[Key]int)
			}
			l.index[key] = at
		}
	}
	l.topics[at].Partitions = append(l.topics[at].Partitions, reply)
}

func (l *topicList) find(key Key) int {
	if at, ok := l.index[key]; ok {
		return at
	}
	for at := range min(len(l.topics), searchableTopics) {
		if topic := &l.topics[at]; topic.Topic == key.Topic && topic.TopicID == key.TopicID {
			return at
		}
	}
	return -1
}
