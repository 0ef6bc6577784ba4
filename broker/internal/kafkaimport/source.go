package kafkaimport

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/magiconair/properties"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

const (
	metadataLogName = metadata.LogTopic + "-0"
	// settle is the way out of whatever Kafka would tidy up by itself.
	settle = "start Kafka on it and stop it cleanly"
)

// source is the directories of one Kafka node.
type source struct {
	dirs        []string
	clusterID   string
	nodeID      int32
	metadataDir string
	// metadataFiles lists the metadata log, which grows at every start of Kafka's.
	metadataFiles []numberedFile
}

func openSource(dirs []string) (*source, error) {
	s := &source{dirs: dirs}
	for i, dir := range dirs {
		clusterID, nodeID, err := readIdentity(dir)
		if err != nil {
			return nil, err
		}
		if i > 0 && (clusterID != s.clusterID || nodeID != s.nodeID) {
			return nil, fmt.Errorf("%s and %s belong to different nodes; only a Kafka of one broker can be imported", dirs[0], dir)
		}
		s.clusterID, s.nodeID = clusterID, nodeID
		path := filepath.Join(dir, metadataLogName)
		if _, err := os.Stat(path); err == nil {
			s.metadataDir = path
		}
	}
	if s.metadataDir == "" {
		return nil, fmt.Errorf("no directory has Kafka's metadata, %s; name its metadata.log.dir and each of its log.dirs", metadataLogName)
	}
	var err error
	if s.metadataFiles, err = listNumbered(s.metadataDir, ".log"); err != nil {
		return nil, err
	}
	return s, s.checkStopped()
}

func readIdentity(dir string) (clusterID string, nodeID int32, err error) {
	path := filepath.Join(dir, "meta.properties")
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", 0, fmt.Errorf("%s is not one of Kafka's log.dirs: there is no %s", dir, path)
	} else if err != nil {
		return "", 0, err
	}
	meta, err := (&properties.Loader{Encoding: properties.ISO_8859_1, DisableExpansion: true}).LoadBytes(content)
	if err != nil {
		return "", 0, fmt.Errorf("%s is damaged: %w", path, err)
	}
	switch version := meta.GetString("version", "0"); version {
	case "0":
		return "", 0, fmt.Errorf("%s is from a Kafka that keeps its topics in ZooKeeper; migrate it to KRaft first", dir)
	case "1":
	default:
		return "", 0, fmt.Errorf("%s has version %q, which this release cannot read", path, version)
	}
	id, err := strconv.ParseUint(meta.GetString("node.id", ""), 10, 31)
	if clusterID = meta.GetString("cluster.id", ""); err != nil || clusterID == "" {
		return "", 0, fmt.Errorf("%s is damaged: it needs a node.id and a cluster.id", path)
	}
	return clusterID, int32(id), nil
}

func (s *source) checkStopped() error {
	for _, dir := range s.dirs {
		lock, err := os.Open(filepath.Join(dir, ".lock"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		locked, err := isLocked(lock)
		if err = errors.Join(err, lock.Close()); err != nil {
			return fmt.Errorf("cannot tell whether Kafka is running on %s: %w", dir, err)
		}
		if locked {
			return fmt.Errorf("a Kafka is running on %s; stop it first", dir)
		}
	}
	return nil
}

// checkUnchanged notices a Kafka that has started since, or whose lock cannot be
// seen from here. Keeping it out would take a write to its directory.
func (s *source) checkUnchanged() error {
	now, err := listNumbered(s.metadataDir, ".log")
	if err != nil {
		return err
	}
	if !slices.Equal(now, s.metadataFiles) {
		return fmt.Errorf("%s has changed, so a Kafka is running on it; stop it first", s.metadataDir)
	}
	return s.checkStopped()
}

// numberedFile is a file whose name begins with an offset in 20 digits.
type numberedFile struct {
	path         string
	offset, size int64
}

// listNumbered returns the files with a suffix, in order of offset.
func listNumbered(dir, suffix string) ([]numberedFile, error) {
	const digits = 20
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []numberedFile
	for _, entry := range entries {
		stem, matches := strings.CutSuffix(entry.Name(), suffix)
		if !matches || len(stem) < digits {
			continue
		}
		offset, err := strconv.ParseUint(stem[:digits], 10, 63)
		if err != nil {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		files = append(files, numberedFile{path, int64(offset), info.Size()})
	}
	return files, nil
}

// from leaves out the segments that end at or before offset.
func from(segments []numberedFile, offset int64) []numberedFile {
	for len(segments) > 1 && segments[1].offset <= offset {
		segments = segments[1:]
	}
	return segments
}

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
