package clients

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

func franzGo(ctx context.Context, j job, emit func(record)) error {
	options, err := franzGoOptions(j)
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()

	switch j.Action {
	case "produce":
		return franzGoProduce(ctx, client, j)
	case "admin":
		return franzGoAdmin(ctx, kadm.NewClient(client), j.Topic, emit)
	}
	for count := 0; j.Count == 0 || count < j.Count; {
		fetches := client.PollRecords(ctx, 1)
		if ctx.Err() != nil {
			return nil
		}
		if err := fetches.Err(); err != nil {
			return err
		}
		for _, r := range fetches.Records() {
			emitted := record{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Key: textOf(r.Key), Value: textOf(r.Value)}
			for _, header := range r.Headers {
				emitted.Headers = append(emitted.Headers, [2]string{header.Key, string(header.Value)})
			}
			emit(emitted)
			count++
		}
	}
	if j.Action == "join" {
		return client.CommitUncommittedOffsets(ctx)
	}
	return nil
}

func franzGoOptions(j job) ([]kgo.Opt, error) {
	security, err := j.tls()
	options := []kgo.Opt{
		kgo.SeedBrokers(j.Bootstrap), kgo.DialTLSConfig(security), kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ProducerBatchCompression(map[string]kgo.CompressionCodec{
			"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
		}[j.Codec]),
	}
	if j.Mechanism != "" {
		options = append(options, kgo.SASL(map[string]sasl.Mechanism{
			"PLAIN":         plain.Auth{User: user, Pass: password}.AsMechanism(),
			"SCRAM-SHA-256": scram.Auth{User: user, Pass: password}.AsSha256Mechanism(),
			"SCRAM-SHA-512": scram.Auth{User: user, Pass: password}.AsSha512Mechanism(),
			"OAUTHBEARER":   oauth.Auth{Token: unsecuredToken()}.AsMechanism(),
		}[j.Mechanism]))
	}
	if j.Transaction != "" {
		options = append(options, kgo.TransactionalID(j.Topic))
	}
	if j.Since != 0 {
		options = append(options, kgo.ConsumeResetOffset(kgo.NewOffset().AfterMilli(j.Since)))
	}
	if j.Action == "join" {
		options = append(options, kgo.ConsumerGroup(j.Group), kgo.DisableAutoCommit(), kgo.HeartbeatInterval(200*time.Millisecond))
	}
	if j.Pattern != "" {
		options = append(options, kgo.ConsumeTopics(j.Pattern), kgo.ConsumeRegex())
	} else if j.Action == "join" || j.Action == "read" {
		options = append(options, kgo.ConsumeTopics(j.Topic))
	}
	return options, err
}

func franzGoProduce(ctx context.Context, client *kgo.Client, j job) error {
	var records []*kgo.Record
	for _, r := range j.Records {
		sent := &kgo.Record{Topic: j.Topic, Key: bytesOf(r.Key), Value: bytesOf(r.Value)}
		for _, header := range r.Headers {
			sent.Headers = append(sent.Headers, kgo.RecordHeader{Key: header[0], Value: []byte(header[1])})
		}
		records = append(records, sent)
	}
	if j.Transaction == "" {
		return client.ProduceSync(ctx, records...).FirstErr()
	}
	return errors.Join(client.BeginTransaction(), client.ProduceSync(ctx, records...).FirstErr(),
		client.EndTransaction(ctx, j.Transaction == "commit"))
}

func franzGoAdmin(ctx context.Context, admin *kadm.Client, topic string, emit func(record)) error {
	if _, err := admin.CreateTopic(ctx, 2, 1, map[string]*string{"retention.ms": new("12345678")}, topic); err != nil {
		return err
	}
	if grown, err := admin.UpdatePartitions(ctx, 3, topic); err != nil || grown.Error() != nil {
		return errors.Join(err, grown.Error())
	}
	partitions, err := untilThree(ctx, func() (int, error) {
		topics, err := admin.ListTopics(ctx, topic)
		return len(topics[topic].Partitions), err
	})
	if err != nil {
		return err
	}
	described, err := admin.DescribeTopicConfigs(ctx, topic)
	if err != nil {
		return err
	}
	for _, config := range described[0].Configs {
		if config.Key == "retention.ms" {
			emit(record{Key: &partitions, Value: config.Value})
		}
	}
	_, err = admin.DeleteTopic(ctx, topic)
	return err
}

// untilThree waits for a topic's third partition: a client's cache may lag, and
// so may Kafka's brokers behind their controller.
func untilThree(ctx context.Context, count func() (int, error)) (string, error) {
	for {
		partitions, err := count()
		if partitions >= 3 || ctx.Err() != nil {
			return strconv.Itoa(partitions), err
		}
		time.Sleep(20 * time.Millisecond)
	}
}
