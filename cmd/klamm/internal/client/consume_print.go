package client

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/cmd/klamm/internal/stream"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
)

// newSelectivePrinter returns what decodes a record, filters it and prints it.
func (c *consumer) newSelectivePrinter(s *session, decoding *decoding) (func(io.Writer, *kgo.Record) error, error) {
	filter, err := newFilter(c.key, c.value)
	if err != nil {
		return nil, err
	}
	layOut, err := newPrinter(c.format, terminal.Is(s.command.OutOrStdout()))
	if err != nil {
		return nil, err
	}
	printJSON := s.newJSONPrinter()
	return func(out io.Writer, record *kgo.Record) error {
		decoded, err := decoding.decode(record)
		switch {
		case err != nil:
			return err
		case !filter.matches(record, decoded):
			decoding.countHidden(decoded)
			return stream.ErrFilteredOut
		case s.json:
			return printJSON(out, record, decoded)
		}
		return layOut(out, decoding.forLayout(record, decoded))
	}, nil
}

// newJSONPrinter asks for a topic's partition count at its first record, since a pattern finds topics as it goes.
func (s *session) newJSONPrinter() func(io.Writer, *kgo.Record, decodedParts) error {
	partitionCounts := map[string]int32{}
	return func(out io.Writer, record *kgo.Record, decoded decodedParts) error {
		if _, known := partitionCounts[record.Topic]; !known {
			ctx, cancel := context.WithTimeout(s.command.Context(), s.timeout)
			defer cancel()
			topic, err := admin.Topic(ctx, s.admin, record.Topic)
			if err != nil {
				return err
			}
			partitionCounts[record.Topic] = int32(len(topic.Partitions))
		}
		return printJSONRecord(out, record, partitionCounts[record.Topic], decoded)
	}
}

// newPrinter returns what lays a record out. A terminal gets the record's bytes
// escaped, and a pipe gets them as they are.
func newPrinter(layout string, escape bool) (func(io.Writer, *kgo.Record) error, error) {
	formatter, err := kgo.NewRecordFormatter(layout)
	if err != nil {
		return nil, fmt.Errorf("--format %q: %w", layout, err)
	}
	var line []byte
	return func(out io.Writer, record *kgo.Record) error {
		if escape {
			record = escaped(*record)
		}
		line = formatter.AppendRecord(line[:0], record)
		_, err := out.Write(line)
		return err
	}, nil
}

func escaped(record kgo.Record) *kgo.Record {
	escape := func(data []byte) []byte { return []byte(terminal.Escape(string(data))) }
	record.Key, record.Value, record.Headers = escape(record.Key), escape(record.Value), slices.Clone(record.Headers)
	for i, header := range record.Headers {
		record.Headers[i] = kgo.RecordHeader{Key: terminal.Escape(header.Key), Value: escape(header.Value)}
	}
	return &record
}
