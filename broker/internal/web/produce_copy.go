package web

import (
	"bytes"
	"net/http"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// maxCopies bounds the copies in a batch, each of which takes a Fetch.
const maxCopies = 1000

// recordPlace names a stored record.
type recordPlace struct {
	Topic     string `json:"topic"`
	Partition *int32 `json:"partition"`
	Offset    *int64 `json:"offset"`
	// Timestamp, if given, tells the record from one that has since taken its place, as in a topic that was created again.
	Timestamp *int64 `json:"timestamp"`
}

// original reads the record to copy, with the visitor's rights. Its bytes never pass
// through the client, so neither their size nor their content can change them.
func (c *composer) original(place recordPlace) (*kgo.Record, error) {
	if place.Topic == "" || place.Partition == nil || place.Offset == nil {
		return nil, errorf(http.StatusBadRequest, "copyOf needs a topic, a partition and an offset")
	}
	if c.copies++; c.copies > maxCopies {
		return nil, errorf(http.StatusRequestEntityTooLarge, "a batch copies up to %d records", maxCopies)
	}
	topic, err := c.topic(place.Topic)
	if err == nil {
		err = c.need(kmsg.ACLOperationRead, kmsg.ACLResourceTypeTopic, place.Topic)
	}
	if err != nil {
		return nil, err
	}
	original := &kgo.Record{Topic: place.Topic}
	err = c.readingOf(topic).eachAt(*place.Partition, []int64{*place.Offset}, func(found foundRecord) error {
		if place.Timestamp != nil && *place.Timestamp != found.Timestamp {
			return errorf(http.StatusNotFound, "%s-%d has no record at offset %d with that timestamp; another has taken its place", place.Topic, *place.Partition, *place.Offset)
		}
		original.Key, original.Value = bytes.Clone(found.Key), bytes.Clone(found.Value)
		for _, header := range found.Headers {
			original.Headers = append(original.Headers, kgo.RecordHeader{Key: string(header.Key), Value: bytes.Clone(header.Value)})
		}
		return nil
	})
	return original, err
}
