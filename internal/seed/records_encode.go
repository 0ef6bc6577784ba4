package seed

import (
	"cmp"
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/internal/jsonrecord"
	"github.com/klamm/klamm/internal/registryclient"
	"github.com/klamm/klamm/protocol"
)

// noTimestamp leaves a record's to the time when it is loaded.
const noTimestamp = -1

// topicRecords are a topic's records as they go into its log.
type topicRecords struct {
	topic
	maxBatchBytes int
	// byPartition has an entry for each partition.
	byPartition [][]protocol.Record
}

// topicEncoder encodes the records of one topic.
type topicEncoder struct {
	*Plan
	topic    topic
	encoders map[registryclient.Label]*registryclient.Encoder
	// implied holds the subjects that are named after the topic, where the file declares them.
	implied map[registryclient.Part]string
}

// encode places every record the same way each time, since a later apply must find it again:
// as it asks, or by its key as Java's producer does, or else in turn.
func (p *Plan) encode(ctx context.Context, t topic, partitions int32) (topicRecords, error) {
	goal := p.targets[t.name]
	e := topicEncoder{p, t, map[registryclient.Label]*registryclient.Encoder{}, map[registryclient.Part]string{}}
	for _, part := range parts {
		if subject := t.name + "-" + string(part); p.file.declares(subject) {
			e.implied[part] = subject
		}
		if own := t.encodings[part]; own.subject != "" || own.message != "" {
			if cmp.Or(own.subject, e.implied[part]) == "" {
				return topicRecords{}, own.errorf("%sMessage needs a schema: declare the subject %s-%[1]s, or name one with %[1]sSchema", part, t.name)
			}
			if _, err := e.encoder(ctx, e.label(part, nil)); err != nil {
				return topicRecords{}, own.errorf("%w", err)
			}
		}
	}
	placed := topicRecords{t, goal.maxBatchBytes(), make([][]protocol.Record, partitions)}
	byKey, turn := kgo.StickyKeyPartitioner(nil).ForTopic(t.name), int32(0)
	var found mistakes
	for _, declared := range t.records {
		encoded, err := e.record(ctx, declared)
		if found.add(err); found.full() {
			break
		} else if err != nil {
			continue
		}
		stored := protocol.Record{Timestamp: *cmp.Or(declared.Timestamp, new(int64(noTimestamp))), Key: encoded.Key, Value: encoded.Value}
		for _, header := range encoded.Headers {
			stored.Headers = append(stored.Headers, protocol.Header{Key: []byte(header.Key), Value: header.Value})
		}
		var alone protocol.Builder
		alone.Add(stored)
		partition := declared.Partition
		switch {
		case partition >= partitions:
			found.add(declared.errorf("the record names partition %d, and topic %s has %s", partition, t.name, count(int(partitions), "partition")))
			continue
		case alone.Size() > placed.maxBatchBytes:
			found.add(declared.errorf("the record takes %d bytes, and max.message.bytes of topic %s is %d", alone.Size(), t.name, placed.maxBatchBytes))
		case encoded.Key == nil && strings.Contains(goal.settings["cleanup.policy"], "compact"):
			found.add(declared.errorf("the record has no key, and topic %s is compacted", t.name))
		case partition != jsonrecord.AnyPartition:
		case encoded.Key != nil:
			partition = int32(byKey.Partition(encoded, int(partitions)))
		default:
			partition, turn = turn, (turn+1)%partitions
		}
		if len(found) == 0 {
			placed.byPartition[partition] = append(placed.byPartition[partition], stored)
		}
	}
	return placed, found.err()
}

// label prefers the topic's schema to the one that a line of consume --decode names.
func (e topicEncoder) label(part registryclient.Part, ofLine *registryclient.Label) (label registryclient.Label) {
	if ofLine != nil {
		label = registryclient.Label{Subject: ofLine.Subject, Message: ofLine.Message}
	}
	own := e.topic.encodings[part]
	return registryclient.Label{Subject: cmp.Or(own.subject, e.implied[part], label.Subject), Message: cmp.Or(own.message, label.Message)}
}

func (e topicEncoder) record(ctx context.Context, declared record) (*kgo.Record, error) {
	encoded := declared.Record()
	for _, part := range parts {
		given := declared.Part(part)
		label := e.label(part, *given.Label)
		if label.Subject == "" && *given.Label != nil {
			return nil, declared.errorf("the line's %sSchema names no subject", part)
		}
		// A null stays one, and bytes are sent as they are.
		if label.Subject == "" || *part.Of(encoded) == nil || *given.Base64 != nil {
			continue
		}
		encoder, err := e.encoder(ctx, label)
		if err != nil {
			return nil, declared.errorf("%w", err)
		}
		if *part.Of(encoded), err = declared.forSchema(part); err != nil {
			return nil, err
		}
		if err := encoder.Encode(encoded, part); err != nil {
			return nil, declared.errorf("the record's %s does not fit %s: %s", part, label.Subject, err.Error())
		}
	}
	return encoded, nil
}

// encoder is for the last schema that the file gives a subject, or else for the registry's latest.
func (e topicEncoder) encoder(ctx context.Context, label registryclient.Label) (encoder *registryclient.Encoder, err error) {
	if known := e.encoders[label]; known != nil {
		return known, nil
	}
	if own := e.latest[label.Subject]; own != nil {
		encoder, err = own.Encoder(registryclient.Version{Subject: label.Subject}, own.id, label.Message)
	} else if _, err = e.reachRegistry(); err == nil {
		encoder, err = e.registry.NewEncoders().For(ctx, label)
	}
	e.encoders[label] = encoder
	return encoder, err
}
