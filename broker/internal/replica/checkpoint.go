package replica

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// checkpointFile has Kafka's name and layout: a line with the version, 0; a
// line with the number of entries; then "topic partition offset" for each.
const checkpointFile = "replication-offset-checkpoint"

type highWatermarks map[protocol.TopicPartition]int64

// checkpoint keeps high watermarks across a restart, so that a replica can show
// committed records before it has heard from the others. Losing it is safe: a
// high watermark that is too low catches up, and none is ever used to truncate.
// A sole replica needs no entry, since all that it holds is committed.
type checkpoint struct {
	path   string
	noSync bool
	logger zerolog.Logger

	mu sync.Mutex
	// saved is what the file holds.
	saved highWatermarks
	// recovering is set until the logs found at start have been given theirs.
	recovering bool
}

func readCheckpoint(options Options) *checkpoint {
	c := &checkpoint{
		path:       filepath.Join(options.Dirs[0], checkpointFile),
		noSync:     options.NoSync,
		logger:     options.Logger,
		recovering: true,
	}
	text, err := os.ReadFile(c.path)
	if err == nil {
		c.saved, err = parseHighWatermarks(string(text))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.logger.Warn().Err(err).Str("file", c.path).Msg("ignoring the saved high watermarks; replication will restore them")
	}
	return c
}

// recover returns the high watermark that a log had in the last run.
func (c *checkpoint) recover(id storage.ID) (highWatermark int64, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	highWatermark, ok = c.saved[id.TopicPartition]
	return highWatermark, ok && c.recovering
}

func (c *checkpoint) recovered() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recovering = false
}

// forget drops the entries of deleted logs at once. The file knows no topic
// ids, so after a crash they would pass for those of a new topic of that name.
func (c *checkpoint) forget(deleted []storage.ID) {
	if len(deleted) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := maps.Clone(c.saved)
	for _, id := range deleted {
		delete(kept, id.TopicPartition)
	}
	c.write(kept)
}

// save lists the partitions under the lock, so that it cannot undo a forget.
func (c *checkpoint) save(partitions func() []*Partition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recovering {
		return
	}
	current := make(highWatermarks)
	for _, partition := range partitions() {
		if log := partition.role.Load().log; log != nil {
			if highWatermark := log.Offsets().HighWatermark; highWatermark > 0 {
				current[partition.id.TopicPartition] = highWatermark
			}
		}
	}
	c.write(current)
}

func (c *checkpoint) write(current highWatermarks) {
	if maps.Equal(current, c.saved) {
		return
	}
	if err := replaceFile(c.path, current.String(), !c.noSync); err != nil {
		c.logger.Warn().Err(err).Msg("cannot save the high watermarks")
		return
	}
	c.saved = current
}

func replaceFile(path, text string, sync bool) error {
	file, err := os.Create(path + ".tmp")
	if err != nil {
		return err
	}
	if _, err = file.WriteString(text); err == nil && sync {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func (h highWatermarks) String() string {
	lines := make([]string, 0, len(h))
	for name, offset := range h {
		lines = append(lines, fmt.Sprintf("%s %d %d\n", name.Topic, name.Partition, offset))
	}
	slices.Sort(lines)
	return fmt.Sprintf("0\n%d\n%s", len(lines), strings.Join(lines, ""))
}

func parseHighWatermarks(text string) (highWatermarks, error) {
	fields := strings.Fields(text)
	if len(fields) < 2 || fields[0] != "0" {
		return nil, errors.New("the file does not begin with version 0 and a count")
	}
	entries := fields[2:]
	if len(entries)%3 != 0 || fields[1] != strconv.Itoa(len(entries)/3) || !strings.HasSuffix(text, "\n") {
		return nil, errors.New("the file does not hold the number of entries that it claims")
	}
	parsed := make(highWatermarks)
	for entry := range slices.Chunk(entries, 3) {
		index, indexErr := strconv.ParseInt(entry[1], 10, 32)
		offset, offsetErr := strconv.ParseInt(entry[2], 10, 64)
		if err := errors.Join(indexErr, offsetErr); err != nil {
			return nil, err
		}
		parsed[protocol.TopicPartition{Topic: entry[0], Partition: int32(index)}] = offset
	}
	return parsed, nil
}
