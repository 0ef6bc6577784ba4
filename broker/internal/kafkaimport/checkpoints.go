package kafkaimport

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/klamm/klamm/protocol"
)

// readOffsets reads one of Kafka's *-offset-checkpoint files, if it is there.
func readOffsets(path string) (map[protocol.TopicPartition]int64, error) {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	offsets, err := parseOffsets(string(content))
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return offsets, nil
}

// parseOffsets reads a version, a count, and for each line a topic, a partition and an offset.
func parseOffsets(text string) (map[protocol.TopicPartition]int64, error) {
	fields := strings.Fields(text)
	if len(fields) == 0 {
		return nil, nil // Kafka creates the file before it has anything to say
	}
	if len(fields)%3 != 2 || fields[0] != "0" || fields[1] != strconv.Itoa(len(fields)/3) {
		return nil, errors.New("expected version 0, a count, and that many partitions")
	}
	offsets := map[protocol.TopicPartition]int64{}
	for line := range slices.Chunk(fields[2:], 3) {
		index, badIndex := strconv.ParseInt(line[1], 10, 32)
		offset, badOffset := strconv.ParseInt(line[2], 10, 64)
		if err := errors.Join(badIndex, badOffset); err != nil {
			return nil, err
		}
		offsets[protocol.TopicPartition{Topic: line[0], Partition: int32(index)}] = offset
	}
	return offsets, nil
}
