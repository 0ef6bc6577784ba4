package clients

import (
	"context"
	"errors"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
)

func kafkaGo(ctx context.Context, j job, emit func(record)) error {
	transport := &kafka.Transport{MetadataTTL: 100 * time.Millisecond}
	defer transport.CloseIdleConnections()
	var err error
	if transport.TLS, err = j.tls(); err != nil {
		return err
	}
	switch j.Mechanism {
	case "PLAIN":
		transport.SASL = plain.Mechanism{Username: user, Password: password}
	case "SCRAM-SHA-256":
		transport.SASL, err = scram.Mechanism(scram.SHA256, user, password)
	case "SCRAM-SHA-512":
		transport.SASL, err = scram.Mechanism(scram.SHA512, user, password)
	}
	if err != nil {
		return err
	}

	switch j.Action {
	case "produce":
		return kafkaGoProduce(ctx, transport, j)
	case "admin":
		return kafkaGoAdmin(ctx, &kafka.Client{Addr: kafka.TCP(j.Bootstrap), Transport: transport}, j.Topic, emit)
	default:
		return kafkaGoConsume(ctx, &kafka.Dialer{TLS: transport.TLS, SASLMechanism: transport.SASL}, j, emit)
	}
}

func kafkaGoProduce(ctx context.Context, transport *kafka.Transport, j job) error {
	writer := &kafka.Writer{Addr: kafka.TCP(j.Bootstrap), Topic: j.Topic, Transport: transport, RequiredAcks: kafka.RequireAll, BatchTimeout: 10 * time.Millisecond}
	var messages []kafka.Message
	for _, r := range j.Records {
		message := kafka.Message{Key: bytesOf(r.Key), Value: bytesOf(r.Value)}
		for _, header := range r.Headers {
			message.Headers = append(message.Headers, kafka.Header{Key: header[0], Value: []byte(header[1])})
		}
		messages = append(messages, message)
	}
	return errors.Join(writer.Compression.UnmarshalText([]byte(j.Codec)), writer.WriteMessages(ctx, messages...), writer.Close())
}

func kafkaGoConsume(ctx context.Context, dialer *kafka.Dialer, j job, emit func(record)) error {
	config := kafka.ReaderConfig{Brokers: []string{j.Bootstrap}, Topic: j.Topic, Dialer: dialer, MaxWait: 500 * time.Millisecond, HeartbeatInterval: 200 * time.Millisecond}
	if j.Action == "join" {
		config.GroupID = j.Group
	}
	reader := kafka.NewReader(config)
	defer reader.Close()
	if j.Since != 0 {
		if err := reader.SetOffsetAt(ctx, time.UnixMilli(j.Since)); err != nil {
			return err
		}
	}
	for count := 1; ; count++ {
		message, err := reader.FetchMessage(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		r := record{Topic: message.Topic, Partition: int32(message.Partition), Offset: message.Offset, Key: textOf(message.Key), Value: textOf(message.Value)}
		for _, header := range message.Headers {
			r.Headers = append(r.Headers, [2]string{header.Key, string(header.Value)})
		}
		emit(r)
		if count == j.Count && j.Action == "join" {
			return reader.CommitMessages(ctx, message)
		} else if count == j.Count {
			return nil
		}
	}
}

func kafkaGoAdmin(ctx context.Context, client *kafka.Client, topic string, emit func(record)) error {
	created, err := client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{{
		Topic: topic, NumPartitions: 2, ReplicationFactor: 1, ConfigEntries: []kafka.ConfigEntry{{ConfigName: "retention.ms", ConfigValue: "12345678"}},
	}}})
	if err != nil {
		return err
	}
	grown, err := client.CreatePartitions(ctx, &kafka.CreatePartitionsRequest{Topics: []kafka.TopicPartitionsConfig{{Name: topic, Count: 3}}})
	if err != nil {
		return err
	}
	partitions, err := untilThree(ctx, func() (int, error) {
		metadata, err := client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{topic}})
		if err != nil {
			return 0, err
		}
		return len(metadata.Topics[0].Partitions), nil
	})
	if err != nil {
		return err
	}
	described, err := client.DescribeConfigs(ctx, &kafka.DescribeConfigsRequest{Resources: []kafka.DescribeConfigRequestResource{{
		ResourceType: kafka.ResourceTypeTopic, ResourceName: topic, ConfigNames: []string{"retention.ms"},
	}}})
	if err != nil {
		return err
	}
	for _, entry := range described.Resources[0].ConfigEntries {
		emit(record{Key: &partitions, Value: &entry.ConfigValue})
	}
	deleted, err := client.DeleteTopics(ctx, &kafka.DeleteTopicsRequest{Topics: []string{topic}})
	if err != nil {
		return err
	}
	return errors.Join(created.Errors[topic], grown.Errors[topic], deleted.Errors[topic])
}
