package copier

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// sourceLog is a partition of a fake source.
type sourceLog struct {
	batches    []protocol.Batch
	start, end int64
	// trailing is how far the high watermark lies below the end, and open how far the last stable offset lies below that.
	trailing, open int64
	leader, epoch  int32
}

func (l *sourceLog) add(batches ...protocol.Batch) {
	for _, batch := range batches {
		batch = slices.Clone(batch)
		batch.Place(l.end, l.epoch)
		l.batches, l.end = append(l.batches, batch), batch.LastOffset()+1
	}
}

// drop removes the batches that begin at these offsets, as compaction would.
func (l *sourceLog) drop(offsets ...int64) {
	l.batches = slices.DeleteFunc(l.batches, func(b protocol.Batch) bool { return slices.Contains(offsets, b.BaseOffset()) })
}

func (l *sourceLog) truncate(offset int64) {
	l.batches, l.end = slices.DeleteFunc(l.batches, func(b protocol.Batch) bool { return b.BaseOffset() >= offset }), offset
}

func (l *sourceLog) epochEnd(epoch int32) int64 {
	for _, batch := range l.batches {
		if batch.LeaderEpoch() > epoch {
			return batch.BaseOffset()
		}
	}
	return l.end
}

type cachedPartition struct {
	kmsg.FetchRequestTopicPartition
	topicID protocol.UUID
	told    [3]int64
}

// fakeSource is brokers 0 and 1 of a cluster with one topic. The test changes it through rig.change.
type fakeSource struct {
	mu        sync.Mutex
	clusterID string
	topicID   protocol.UUID
	logs      []*sourceLog
	// stale, if set, is what broker 0 believes in place of logs.
	stale            []*sourceLog
	fetchVersion     int16
	noSessions, down bool
	// throttled counts the fetches that are yet to be answered with nothing.
	throttled int
	// perBatch, if set, is how long a fetch takes, which then brings one batch.
	perBatch time.Duration

	conns    []net.Conn
	sessions map[int32]map[int32]*cachedPartition
	// fetches and named count the fetches and the partitions that they named, and sent the bytes of their records.
	fetches, named, sent int
	served               sync.WaitGroup
}

func (s *fakeSource) dial(_ context.Context, _, address string) (net.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down {
		return nil, errors.New("connection refused")
	}
	_, port, _ := net.SplitHostPort(address)
	id, _ := strconv.Atoi(port)
	client, server := net.Pipe()
	s.conns = append(s.conns, server)
	s.served.Go(func() { s.serve(server, int32(id-9000)) })
	return client, nil
}

// crash needs mu.
func (s *fakeSource) crash() {
	for _, conn := range s.conns {
		_ = conn.Close()
	}
	s.conns, s.down = nil, true
}

func (s *fakeSource) serve(conn net.Conn, id int32) {
	defer conn.Close()
	for {
		var size int32
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		frame := make([]byte, size)
		if _, err := io.ReadFull(conn, frame); err != nil {
			return
		}
		key, version := int16(binary.BigEndian.Uint16(frame)), int16(binary.BigEndian.Uint16(frame[2:]))
		request := kmsg.RequestForKey(key)
		request.SetVersion(version)
		body, reply := frame[10+binary.BigEndian.Uint16(frame[8:]):], slices.Concat(make([]byte, 4), frame[4:8])
		if request.IsFlexible() {
			if body = body[1:]; key != kmsg.ApiVersions.Int16() {
				reply = append(reply, 0)
			}
		}
		if request.ReadFrom(body) != nil {
			return
		}
		response := s.answer(request, id)
		if response == nil {
			return
		}
		response.SetVersion(version)
		reply = response.AppendTo(reply)
		binary.BigEndian.PutUint32(reply, uint32(len(reply)-4))
		if _, err := conn.Write(reply); err != nil {
			return
		}
	}
}

func (s *fakeSource) answer(request kmsg.Request, id int32) kmsg.Response {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch request := request.(type) {
	case *kmsg.ApiVersionsRequest:
		return &kmsg.ApiVersionsResponse{ApiKeys: []kmsg.ApiVersionsResponseApiKey{
			{ApiKey: 0, MaxVersion: 9}, {ApiKey: 1, MaxVersion: s.fetchVersion}, {ApiKey: 2, MaxVersion: 6}, {ApiKey: 3, MaxVersion: 11}, {ApiKey: 18, MaxVersion: 3},
		}}
	case *kmsg.MetadataRequest:
		return s.metadata(id)
	case *kmsg.ListOffsetsRequest:
		return s.listOffsets(request, id)
	case *kmsg.FetchRequest:
		return s.fetch(request, id)
	}
	return nil
}

func (s *fakeSource) logsOf(id int32) []*sourceLog {
	if id == 0 && s.stale != nil {
		return s.stale
	}
	return s.logs
}

func (s *fakeSource) metadata(id int32) kmsg.Response {
	topic := kmsg.MetadataResponseTopic{Topic: new("t"), TopicID: s.topicID}
	for i, log := range s.logsOf(id) {
		topic.Partitions = append(topic.Partitions, kmsg.MetadataResponseTopicPartition{Partition: int32(i), Leader: log.leader, LeaderEpoch: log.epoch})
	}
	return &kmsg.MetadataResponse{
		ClusterID: new(s.clusterID), Topics: []kmsg.MetadataResponseTopic{topic},
		Brokers: []kmsg.MetadataResponseBroker{{NodeID: 0, Host: "source", Port: 9000}, {NodeID: 1, Host: "source", Port: 9001}},
	}
}

func (s *fakeSource) listOffsets(request *kmsg.ListOffsetsRequest, id int32) kmsg.Response {
	topic := kmsg.ListOffsetsResponseTopic{Topic: "t"}
	for _, asked := range request.Topics[0].Partitions {
		log, offset := s.logsOf(id)[asked.Partition], int64(-1)
		switch at := slices.IndexFunc(log.batches, func(b protocol.Batch) bool { return b.MaxTimestamp() >= asked.Timestamp }); {
		case asked.Timestamp == -2:
			offset = log.start
		case asked.Timestamp == -1:
			offset = log.end
		case at >= 0:
			offset = log.batches[at].BaseOffset()
		}
		topic.Partitions = append(topic.Partitions, kmsg.ListOffsetsResponseTopicPartition{Partition: asked.Partition, Offset: offset})
	}
	return &kmsg.ListOffsetsResponse{Topics: []kmsg.ListOffsetsResponseTopic{topic}}
}

func (s *fakeSource) fetch(request *kmsg.FetchRequest, id int32) kmsg.Response {
	s.fetches++
	if delay := s.perBatch; delay > 0 {
		request.MaxBytes = 0
		s.mu.Unlock()
		time.Sleep(delay) // on the simulated clock
		s.mu.Lock()
	}
	response := &kmsg.FetchResponse{}
	cached := map[int32]*cachedPartition{}
	if request.SessionEpoch > 0 {
		cached, response.SessionID = s.sessions[request.SessionID], request.SessionID
	} else if request.SessionEpoch == 0 && !s.noSessions {
		delete(s.sessions, request.SessionID)
		response.SessionID = int32(s.fetches)
		s.sessions[response.SessionID] = cached
	}
	var order []int32
	for _, topic := range request.Topics {
		for _, asked := range topic.Partitions {
			if s.named++; cached[asked.Partition] == nil {
				cached[asked.Partition] = &cachedPartition{topicID: topic.TopicID, told: [3]int64{-1}}
			}
			cached[asked.Partition].FetchRequestTopicPartition, order = asked, append(order, asked.Partition)
		}
	}
	for _, c := range cached {
		if request.Version > 12 && c.topicID != s.topicID {
			response.ErrorCode = kerr.FetchSessionTopicIDError.Code
			return response
		}
	}
	for _, topic := range request.ForgottenTopics {
		delete(cached, topic.Partitions[0])
	}
	if s.throttled > 0 {
		s.throttled, response.ThrottleMillis = s.throttled-1, 700
		return response
	}
	for index := range int32(len(s.logs)) {
		if cached[index] != nil && !slices.Contains(order, index) {
			order = append(order, index)
		}
	}

	read := func() (parts []kmsg.FetchResponseTopicPartition, bytes int, urgent bool) {
		for _, index := range order {
			part := s.logsOf(id)[index].read(cached[index], id, int(request.MaxBytes)-bytes, bytes == 0)
			parts, bytes = append(parts, part), bytes+len(part.RecordBatches)
			urgent = urgent || bytes > 0 || part.ErrorCode != 0 || part.DivergingEpoch.EndOffset >= 0
		}
		return parts, bytes, urgent
	}
	if _, _, urgent := read(); !urgent {
		s.mu.Unlock()
		time.Sleep(time.Duration(request.MaxWaitMillis) * time.Millisecond) // on the simulated clock
		s.mu.Lock()
	}
	parts, bytes, _ := read()
	s.sent += bytes
	topic := kmsg.FetchResponseTopic{Topic: "t", TopicID: s.topicID}
	for _, part := range parts {
		told := [3]int64{part.HighWatermark, part.LastStableOffset, part.LogStartOffset}
		if c := cached[part.Partition]; c.told != told || len(part.RecordBatches) > 0 || part.ErrorCode != 0 || part.DivergingEpoch.EndOffset >= 0 {
			c.told, topic.Partitions = told, append(topic.Partitions, part)
		}
	}
	response.Topics = []kmsg.FetchResponseTopic{topic}
	return response
}

func (l *sourceLog) read(asked *cachedPartition, id int32, room int, first bool) kmsg.FetchResponseTopicPartition {
	part := kmsg.NewFetchResponseTopicPartition()
	part.Partition, part.HighWatermark = asked.Partition, -1
	switch {
	case l.leader != id || asked.CurrentLeaderEpoch != l.epoch:
		part.ErrorCode = kerr.NotLeaderForPartition.Code
	case asked.FetchOffset < l.start || asked.LastFetchedEpoch > l.epoch:
		part.ErrorCode = kerr.OffsetOutOfRange.Code
	case asked.LastFetchedEpoch >= 0 && l.epochEnd(asked.LastFetchedEpoch) < asked.FetchOffset:
		part.DivergingEpoch.Epoch, part.DivergingEpoch.EndOffset = asked.LastFetchedEpoch, l.epochEnd(asked.LastFetchedEpoch)
	case asked.FetchOffset > l.end:
		part.ErrorCode = kerr.OffsetOutOfRange.Code
	default:
		part.HighWatermark, part.LastStableOffset, part.LogStartOffset = l.end-l.trailing, l.end-l.trailing-l.open, l.start
		for _, batch := range l.batches {
			if batch.LastOffset() < asked.FetchOffset || batch.LastOffset() >= part.HighWatermark {
				continue
			}
			left := max(min(room, int(asked.PartitionMaxBytes))-len(part.RecordBatches), 0)
			if len(batch) > left && (!first || len(part.RecordBatches) > 0) {
				if len(part.RecordBatches) > 0 {
					part.RecordBatches = append(part.RecordBatches, batch[:left]...)
				}
				break
			}
			part.RecordBatches = append(part.RecordBatches, batch...)
		}
	}
	return part
}
