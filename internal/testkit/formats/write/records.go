package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var (
	longAgo  = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	farAhead = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

// produce writes a batch for each KEY=VALUE, or for a KEY alone a tombstone.
func (s *scribe) produce(client *kgo.Client, topic string, pairs ...string) {
	for _, pair := range pairs {
		key, value, hasValue := strings.Cut(pair, "=")
		record := &kgo.Record{Topic: topic, Key: []byte(key), Timestamp: farAhead}
		if hasValue {
			record.Value = []byte(value)
		}
		check(client.ProduceSync(s.ctx, record).FirstErr())
	}
}

// writeOrders writes five records from an offset on, a second apart, one in each codec.
func (s *scribe) writeOrders(offset int) {
	for _, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		check(s.newClient(kgo.DisableIdempotentWrite(), kgo.ProducerBatchCompression(codec)).ProduceSync(s.ctx, &kgo.Record{
			Topic: "orders", Key: fmt.Append(nil, offset), Value: []byte(strings.Repeat("order", 40)),
			Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("v")}}, Timestamp: longAgo.Add(time.Duration(offset) * time.Second),
		}).FirstErr())
		offset++
	}
}

func (s *scribe) writeFirstRecords() {
	s.createTopic("orders", 2, map[string]*string{"internal.segment.bytes": new("500"), "index.interval.bytes": new("1")})
	s.writeOrders(0)

	s.createTopic("retries", 1, nil)
	s.produce(s.newClient(), "retries", "a=1", "b=2", "c=3")

	// A segment holds one batch, so the last write leaves the others to the cleaner.
	s.createTopic("latest", 1, map[string]*string{"internal.segment.bytes": new("100"), "min.cleanable.dirty.ratio": new("0")})
	s.produce(s.newClient(kgo.DisableIdempotentWrite()), "latest", "a=1", "b=1", "c=1", "a=2", "b", "d=1")
	s.configure(kmsg.ConfigResourceTypeTopic, "latest", "cleanup.policy", "compact")
	s.await(func() bool {
		reader := s.newClient(kgo.ConsumeTopics("latest"))
		defer reader.Close()
		records := reader.PollFetches(s.ctx).Records()
		return len(records) > 0 && records[0].Offset == 2
	})
}

// writeLaterRecords writes in another leader epoch, and past the checkpoints.
func (s *scribe) writeLaterRecords() {
	s.writeOrders(5)
	var start kadm.Offsets
	start.AddOffset("orders", 0, 1, -1)
	check(must(s.admin.DeleteRecords(s.ctx, start))["orders"][0].Err)
	s.produce(s.newClient(), "retries", "d=4", "e=5")
}
