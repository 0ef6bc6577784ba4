package sharefetch

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

const (
	// postPatience bounds the attempts at one run of dead letters, and postAttempt each.
	postPatience, postAttempt = time.Minute, 10 * time.Second
	postBackoff               = 200 * time.Millisecond
	produceVersion            = 9

	// fieldOverhead is more than a batch spends on framing a record, or one of its headers.
	fieldOverhead = 32
)

// letterbox batches dead letters for one partition of their topic.
type letterbox struct {
	options  *Options
	name     protocol.TopicPartition
	maxBytes int
	batch    protocol.Builder
	filled   bool
}

// letterbox returns the way to a dead-letter topic, which it creates if it may.
func (s *Service) letterbox(ctx context.Context, name string, source int32) (*letterbox, error) {
	settings := s.options.Settings()
	if prefix := setting.ErrorsDeadLetterQueueTopicNamePrefix.Get(settings); !strings.HasPrefix(name, prefix) {
		return nil, fmt.Errorf("the dead-letter topic %q does not start with %q; see errors.deadletterqueue.topic.name.prefix", name, prefix)
	}
	image := s.options.Metadata.Image()
	if image.Topic(name) == nil && setting.ErrorsDeadLetterQueueAutoCreateTopicsEnable.Get(settings) {
		topic := controller.AutomaticTopic(name, settings, image)
		topic.Configs = []kmsg.CreateTopicsRequestTopicConfig{
			{Name: setting.TopicErrorsDeadLetterQueueGroupEnable.Name, Value: new("true")}, {Name: setting.TopicMessageTimestampType.Name, Value: new("CreateTime")},
		}
		request := kmsg.NewPtrCreateTopicsRequest()
		request.Version, request.Topics = request.MaxVersion(), []kmsg.CreateTopicsRequestTopic{topic}
		if _, err := s.options.Forwarder.Ask(ctx, request); err != nil {
			return nil, fmt.Errorf("creating the dead-letter topic %q: %w", name, err)
		}
		image = s.options.Metadata.Image()
	}
	topic, own := image.Topic(name), settings.Topic(image.Configs(kmsg.ConfigResourceTypeTopic, name))
	if topic == nil || !setting.TopicErrorsDeadLetterQueueGroupEnable.Get(own) {
		return nil, fmt.Errorf("there is no topic %q with %s=true", name, setting.TopicErrorsDeadLetterQueueGroupEnable)
	}
	return &letterbox{
		options: &s.options, maxBytes: setting.TopicMaxMessageBytes.Get(own),
		name: protocol.TopicPartition{Topic: name, Partition: source % int32(len(topic.Partitions))},
	}, nil
}

// add copies a letter in. One that is too large for the topic goes without its key and value.
func (b *letterbox) add(ctx context.Context, letter protocol.Record) error {
	size := fieldOverhead + len(letter.Key) + len(letter.Value)
	for _, header := range letter.Headers {
		size += fieldOverhead + len(header.Key) + len(header.Value)
	}
	if b.batch.Size()+size > b.maxBytes {
		if err := b.flush(ctx); err != nil {
			return err
		}
	}
	if protocol.BatchHeaderSize+size > b.maxBytes {
		letter.Key, letter.Value = nil, nil
	}
	b.batch.Add(letter)
	b.filled = true
	return nil
}

// flush returns nil once the letters have committed.
func (b *letterbox) flush(ctx context.Context) error {
	if !b.filled {
		return nil
	}
	b.filled = false
	for batch := b.batch.Finish(); ; {
		err := b.produce(ctx, batch)
		if code, ok := errors.AsType[*kerr.Error](err); err == nil || ok && !code.Retriable {
			return err
		}
		select {
		case <-time.After(postBackoff):
		case <-ctx.Done():
			return err
		}
	}
}

func (b *letterbox) produce(ctx context.Context, batch protocol.Batch) error {
	ctx, cancel := context.WithTimeout(ctx, postAttempt)
	defer cancel()
	topic := b.options.Metadata.Image().Topic(b.name.Topic)
	if topic == nil || int(b.name.Partition) >= len(topic.Partitions) {
		return protocol.Errorf(kerr.InvalidTopicException, "the dead-letter topic %q has been deleted", b.name.Topic)
	}
	leader := topic.Partitions[b.name.Partition].Leader
	if leader == b.options.NodeID {
		hosted, err := b.options.Replicas.Lookup(topic.ID, b.name.Partition)
		if err != nil {
			return err
		}
		written, err := hosted.Append(replica.Write{Batch: batch, AcksAll: true, LeaderEpoch: replica.AnyEpoch})
		if err != nil {
			return err
		}
		return hosted.AwaitCommit(ctx, written)
	}

	request := kmsg.NewPtrProduceRequest()
	request.Version, request.Acks, request.TimeoutMillis = produceVersion, -1, int32(postAttempt.Milliseconds())
	request.Topics = []kmsg.ProduceRequestTopic{{Topic: b.name.Topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: b.name.Partition, Records: batch}}}}
	response, err := b.options.Peers.Request(ctx, leader, request)
	if err != nil {
		return err
	}
	if topics := response.(*kmsg.ProduceResponse).Topics; len(topics) == 1 && len(topics[0].Partitions) == 1 {
		return kerr.ErrorForCode(topics[0].Partitions[0].ErrorCode)
	}
	return fmt.Errorf("broker %d did not answer for %s", leader, b.name)
}
