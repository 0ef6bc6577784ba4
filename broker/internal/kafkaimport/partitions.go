package kafkaimport

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// partition is one of Kafka's, and where its files are.
type partition struct {
	storage.ID
	leaderEpoch int32
	dir         string
	// segments leaves out those that DeleteRecords has hidden whole.
	segments  []numberedFile
	sizeBytes int64
	// Kafka shows nothing below startOffset, and had synced all below syncedOffset.
	startOffset, syncedOffset int64
}

// isBlank reports whether the partition has never had a record, and so needs no files.
func (p *partition) isBlank() bool {
	return p.sizeBytes == 0 && p.startOffset <= 0 && p.syncedOffset <= 0 &&
		!slices.ContainsFunc(p.segments, func(s numberedFile) bool { return s.offset > 0 })
}

// findPartitions matches the metadata with the directories. It lists the
// partitions by topic, and each topic's by index.
func (j *job) findPartitions() error {
	byName := map[string]*partition{}
	for id, t := range j.kafka.topics {
		if len(t.partitions) == 0 {
			return fmt.Errorf("the metadata has no partition for topic %s", t.name)
		}
		for index := range int32(len(t.partitions)) {
			p := &partition{ID: storage.ID{TopicPartition: protocol.TopicPartition{Topic: t.name, Partition: index}, TopicID: id}}
			if t.partitions[index] == nil || byName[p.String()] != nil {
				return fmt.Errorf("the metadata does not have partition %s exactly once", p)
			}
			p.leaderEpoch, byName[p.String()] = t.partitions[index].leaderEpoch, p
		}
	}
	for _, dir := range j.KafkaDirs {
		if err := j.searchLogDir(dir, byName); err != nil {
			return err
		}
	}
	j.partitions = slices.SortedFunc(maps.Values(byName), func(a, b *partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	for _, p := range j.partitions {
		if p.dir == "" {
			return fmt.Errorf("no directory has partition %s of topic id %s; name each of Kafka's log.dirs, or %s", p, p.TopicID, settle)
		}
		j.report.Bytes += p.sizeBytes
	}
	j.report.Partitions = len(j.partitions)
	return nil
}

func (j *job) searchLogDir(logDir string, byName map[string]*partition) error {
	starts, badStarts := readOffsets(filepath.Join(logDir, "log-start-offset-checkpoint"))
	synced, badSynced := readOffsets(filepath.Join(logDir, "recovery-point-offset-checkpoint"))
	entries, err := os.ReadDir(logDir)
	if err = errors.Join(badStarts, badSynced, err); err != nil {
		return err
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(logDir, entry.Name())
		p := byName[name]
		if p == nil && (!entry.IsDir() || name == metadataLogName || name == "lost+found" || strings.HasSuffix(name, "-delete")) {
			continue
		}
		if p == nil || !p.owns(path) {
			j.leave("directory %s, which is no partition of any present topic", path)
			continue
		}
		if p.dir != "" {
			return fmt.Errorf("partition %s is in both %s and %s", p, p.dir, path)
		}
		p.dir, p.startOffset, p.syncedOffset = path, starts[p.TopicPartition], synced[p.TopicPartition]
		if err := p.listSegments(); err != nil {
			return err
		}
	}
	return nil
}

// owns reports false for the directory of an earlier topic of the same name.
// Kafka too takes one with no topic id for the present topic's.
func (p *partition) owns(dir string) bool {
	content, err := os.ReadFile(filepath.Join(dir, "partition.metadata"))
	return errors.Is(err, fs.ErrNotExist) || err == nil && (len(content) == 0 || strings.Contains(string(content), p.TopicID.String()))
}

func (p *partition) listSegments() error {
	swaps, err := listNumbered(p.dir, ".swap")
	if err != nil {
		return err
	}
	if len(swaps) > 0 {
		return fmt.Errorf("%s is from a compaction that Kafka did not finish; %s", swaps[0].path, settle)
	}
	segments, err := listNumbered(p.dir, ".log")
	p.segments = from(segments, p.startOffset)
	for _, segment := range p.segments {
		p.sizeBytes += segment.size
	}
	return err
}
