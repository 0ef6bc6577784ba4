package clients

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"
)

func saramaDriver(ctx context.Context, j job, emit func(record)) error {
	config, err := saramaConfig(j)
	if err != nil {
		return err
	}
	client, err := sarama.NewClient([]string{j.Bootstrap}, config)
	if err != nil {
		return err
	}
	defer client.Close()

	switch j.Action {
	case "produce":
		return saramaProduce(client, j)
	case "read":
		return saramaRead(ctx, client, j, emit)
	case "join":
		return saramaJoin(ctx, client, j, emit)
	default:
		return saramaAdmin(ctx, client, j.Topic, emit)
	}
}

func saramaConfig(j job) (*sarama.Config, error) {
	config := sarama.NewConfig()
	config.Producer.Return.Successes = true
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Enable = false
	config.Consumer.Group.Heartbeat.Interval = 200 * time.Millisecond
	if j.Transaction != "" {
		config.Producer.Transaction.ID = j.Topic
		config.Producer.Idempotent, config.Producer.RequiredAcks, config.Net.MaxOpenRequests = true, sarama.WaitForAll, 1
	}
	login := &config.Net.SASL
	login.Enable, login.Mechanism, login.User, login.Password = j.Mechanism != "", sarama.SASLMechanism(j.Mechanism), user, password
	login.TokenProvider = saramaToken{}
	login.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient {
		return &saramaScram{hash: map[string]scram.HashGeneratorFcn{"SCRAM-SHA-256": scram.SHA256, "SCRAM-SHA-512": scram.SHA512}[j.Mechanism]}
	}
	security, err := j.tls()
	config.Net.TLS.Enable, config.Net.TLS.Config = security != nil, security
	return config, errors.Join(err, config.Producer.Compression.UnmarshalText([]byte(j.Codec)))
}

type saramaToken struct{}

func (saramaToken) Token() (*sarama.AccessToken, error) {
	return &sarama.AccessToken{Token: unsecuredToken()}, nil
}

type saramaScram struct {
	*scram.ClientConversation
	hash scram.HashGeneratorFcn
}

func (s *saramaScram) Begin(user, password, identity string) error {
	client, err := s.hash.NewClient(user, password, identity)
	if err == nil {
		s.ClientConversation = client.NewConversation()
	}
	return err
}

func saramaProduce(client sarama.Client, j job) error {
	producer, err := sarama.NewSyncProducerFromClient(client)
	if err != nil {
		return err
	}
	defer producer.Close()
	var messages []*sarama.ProducerMessage
	for _, r := range j.Records {
		message := &sarama.ProducerMessage{Topic: j.Topic, Key: sarama.ByteEncoder(bytesOf(r.Key)), Value: sarama.ByteEncoder(bytesOf(r.Value))}
		for _, header := range r.Headers {
			message.Headers = append(message.Headers, sarama.RecordHeader{Key: []byte(header[0]), Value: []byte(header[1])})
		}
		messages = append(messages, message)
	}
	switch j.Transaction {
	case "commit":
		return errors.Join(producer.BeginTxn(), producer.SendMessages(messages), producer.CommitTxn())
	case "abort":
		return errors.Join(producer.BeginTxn(), producer.SendMessages(messages), producer.AbortTxn())
	default:
		return producer.SendMessages(messages)
	}
}

func saramaRecord(message *sarama.ConsumerMessage) record {
	r := record{Topic: message.Topic, Partition: message.Partition, Offset: message.Offset, Key: textOf(message.Key), Value: textOf(message.Value)}
	for _, header := range message.Headers {
		r.Headers = append(r.Headers, [2]string{string(header.Key), string(header.Value)})
	}
	return r
}

func saramaRead(ctx context.Context, client sarama.Client, j job, emit func(record)) error {
	offset, err := client.GetOffset(j.Topic, 0, j.Since)
	if err != nil {
		return err
	}
	consumer, err := sarama.NewConsumerFromClient(client)
	if err != nil {
		return err
	}
	partition, err := consumer.ConsumePartition(j.Topic, 0, offset)
	if err != nil {
		return err
	}
	for range j.Count {
		select {
		case message := <-partition.Messages():
			emit(saramaRecord(message))
		case <-ctx.Done():
		}
	}
	return partition.Close()
}

func saramaJoin(ctx context.Context, client sarama.Client, j job, emit func(record)) error {
	group, err := sarama.NewConsumerGroupFromClient(j.Group, client)
	if err != nil {
		return err
	}
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	handler := &saramaMember{remaining: j.Count, emit: emit, finish: finish}
	for err == nil && ctx.Err() == nil {
		err = group.Consume(ctx, []string{j.Topic}, handler)
	}
	return errors.Join(err, group.Close())
}

type saramaMember struct {
	mutex     sync.Mutex
	remaining int
	emit      func(record)
	finish    func()
}

func (*saramaMember) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (*saramaMember) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (m *saramaMember) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		m.mutex.Lock()
		m.emit(saramaRecord(message))
		m.remaining--
		last := m.remaining == 0
		m.mutex.Unlock()
		if last {
			session.MarkMessage(message, "")
			session.Commit()
			m.finish()
			break
		}
	}
	return nil
}

func saramaAdmin(ctx context.Context, client sarama.Client, topic string, emit func(record)) error {
	admin, err := sarama.NewClusterAdminFromClient(client)
	if err != nil {
		return err
	}
	detail := &sarama.TopicDetail{NumPartitions: 2, ReplicationFactor: 1, ConfigEntries: map[string]*string{"retention.ms": new("12345678")}}
	if err := errors.Join(admin.CreateTopic(topic, detail, false), admin.CreatePartitions(topic, 3, nil, false)); err != nil {
		return err
	}
	var topics map[string]sarama.TopicDetail
	partitions, err := untilThree(ctx, func() (int, error) {
		topics, err = admin.ListTopics()
		return int(topics[topic].NumPartitions), err
	})
	emit(record{Key: &partitions, Value: topics[topic].ConfigEntries["retention.ms"]})
	return errors.Join(err, admin.DeleteTopic(topic))
}
