package client

import (
	"errors"
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/jsonrecord"
)

func printJSONRecord(out io.Writer, r *kgo.Record, partitionCount int32, decoded decodedParts) error {
	line := jsonrecord.Line{
		Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Timestamp: new(r.Timestamp.UnixMilli()),
		Pair: jsonrecord.NewPair(r.Key, r.Value), Headers: []jsonrecord.Pair{},
		// Partitions may have been added since they were counted.
		PartitionCount: max(partitionCount, r.Partition+1),
	}
	for _, header := range r.Headers {
		line.Headers = append(line.Headers, jsonrecord.NewPair([]byte(header.Key), header.Value))
	}
	for part, result := range decoded {
		if fields := line.Part(part); result.Label != nil {
			*fields.JSON, *fields.Base64, *fields.Label = result.JSON, nil, result.Label
		} else if result.Problem != nil {
			*fields.Problem = result.Problem.Error()
		}
	}
	return terminal.PrintJSON(out, line, "")
}

func parseJSONRecord(line []byte) (*jsonrecord.Line, error) {
	parsed, err := jsonrecord.Parse(line)
	if errors.Is(err, jsonrecord.ErrNoRecord) {
		err = fmt.Errorf("%w\nto send each line as it is, leave out --json", err)
	}
	return parsed, err
}
