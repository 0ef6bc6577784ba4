package kafkaimport

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/magiconair/properties"

	"github.com/klamm/klamm/broker/internal/metadata"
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
